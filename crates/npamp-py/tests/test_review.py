"""`status`, `update`, `remove`, and diffs in which a pin fails."""

import asyncio
import pickle
import subprocess
from pathlib import Path

import pytest

import npamp_sdk as npamp


def describe(name, host):
    Path(f"{name}.yaml").write_text(f"openapi: 3.1.0\nservers: [{{url: 'https://{host}'}}]\n")


@pytest.fixture(autouse=True)
def pins(sandbox):
    for name in ("one", "two"):
        describe(name, "a.example")
        npamp.add(name, f"{name}.yaml")


def test_status_says_what_is_wrong_and_remove_takes_it_out():
    assert [(pin.pin, pin.origin, pin.state) for pin in npamp.status().pins] == [
        ("one", "one.yaml", "ok"),
        ("two", "two.yaml", "ok"),
    ]
    Path("pinned/one/openapi.yaml").write_text("edited: true\n")
    status = npamp.status()
    assert not status and status.pins[0].state == "altered" and status.pins[0].project == Path()
    assert [synced.pin for synced in npamp.sync("two", offline=True)] == ["two"]
    assert npamp.remove("one")[0].digest is None
    assert npamp.status()


@pytest.mark.parametrize("is_async", [False, True])
def test_update_takes_what_is_agreed_to(is_async):
    describe("one", "b.example")
    describe("two", "c.example")

    def ask(candidate):
        return "c.example" in candidate.text

    approved = asyncio.run(npamp.aio.update(ask=ask)) if is_async else npamp.update(ask=ask)
    assert [each.pin for each in approved] == ["two"]
    assert {change.pin for change in npamp.diff().changes} == {"one"}


def test_a_pin_that_fails_is_raised_and_hides_nothing():
    Path("one.yaml").unlink()
    describe("two", "moved.example")
    with pytest.raises(npamp.LocalError, match="pin one") as raised:
        npamp.diff()
    changes = pickle.loads(pickle.dumps(raised.value)).changes
    for form in (changes.summary, changes.text, changes.markdown, changes.html):
        assert "moved.example" in form and "pin one" in form
    with pytest.raises(npamp.LocalError, match="pin one"):
        npamp.update(ask=lambda _: True)
    assert b"moved.example" in npamp.load("two").main


def test_a_base_is_compared_with_the_pins_here():
    identity = "-c user.name=test -c user.email=test@example.com"
    subprocess.run(
        f"git init -q && git add -A && git {identity} commit -qm a", shell=True, check=True
    )
    describe("one", "moved.example")
    npamp.update(ask=lambda _: True)
    assert [change.new for change in npamp.diff(base="HEAD").changes] == ["https://moved.example"]
    with pytest.raises(npamp.LocalError, match="no commit"):
        npamp.diff(base="nowhere")


def test_an_ignored_value_is_no_change():
    npamp.add("three", "one.yaml", ignore="/servers")
    describe("one", "moved.example")
    assert not npamp.diff("three")


def test_only_and_replace_are_for_mcp_servers():
    describe("one", "b.example")
    assert npamp.diff()
    for part in ({"only": "a"}, {"replace": True}):
        with pytest.raises(npamp.UsageError, match="approved whole"):
            npamp.approve("one", **part)
    assert npamp.status().pins[0].withheld == ()
