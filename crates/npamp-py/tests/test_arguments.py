"""An argument of the wrong kind is refused, and never taken for something else."""

import asyncio
from datetime import datetime, timezone
from pathlib import Path

import pytest

import npamp_sdk as npamp


@pytest.fixture(params=["blocking", "aio"])
def call(request):
    if request.param == "aio":
        return lambda verb, *args, **named: asyncio.run(getattr(npamp.aio, verb)(*args, **named))
    return lambda verb, *args, **named: getattr(npamp, verb)(*args, **named)


@pytest.mark.parametrize("expires", [3600, 90.0, True])
def test_a_number_is_no_expiry(tides, call, expires):
    release = Path("tides/agents.json.release.json").read_bytes()
    with pytest.raises(TypeError, match="expires must be a datetime or a timedelta"):
        call("publish", "tides", name="tides", key="ed.key.pem", expires=expires)
    assert Path("tides/agents.json.release.json").read_bytes() == release


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("threshold", True),
        ("max_size", True),
        ("timeout", True),
        ("timeout", datetime(1970, 1, 2, tzinfo=timezone.utc)),
    ],
)
def test_a_flag_or_a_date_is_no_number(tides, name, value):
    with pytest.raises(TypeError, match=name):
        npamp.get("site", **tides.policy, **{name: value})


def test_a_keyword_that_only_the_native_part_has_is_unknown(tides, call):
    npamp.add("tides", "site")
    for verb, arguments, name, value in [
        ("diff", [], "names", ["tides"]),
        ("approve", [], "choices", ["tides"]),
        ("get", ["site"], "origin_is_path", True),
    ]:
        with pytest.raises(TypeError, match=f"unexpected keyword argument '{name}'"):
            call(verb, *arguments, **{name: value})


def test_approve_makes_no_name_of_another_object(tides, call):
    npamp.add("None", "site")
    tides.change()
    report = npamp.diff()
    for choice in [None, report, report.candidates]:
        with pytest.raises(TypeError, match="each value in choices"):
            call("approve", choice)
    assert b"again" not in npamp.load("None").main


def test_an_empty_source_file_is_a_usage_error(tides):
    with pytest.raises(npamp.UsageError, match="source_files"):
        npamp.verify("tides", source_files={"tides": ""})
    assert npamp.verify("tides", source_files={"tides": Path("tides/openapi.yaml")}).documents


def test_a_passphrase_that_cannot_be_encoded_is_not_shown():
    with pytest.raises(npamp.UsageError, match="passphrase") as raised:
        npamp.keygen("ed25519", "new", passphrase="sesame\ud800")
    assert "sesame" not in repr(raised.value) and raised.value.__context__ is None
    assert not Path("new.key.pem").exists()
