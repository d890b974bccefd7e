import shutil
from pathlib import Path

import pytest

import npamp_sdk as npamp

REFERRING = """openapi: 3.1.0
info: {{title: T, version: "1"}}
paths: {{}}
components: {{schemas: {{A: {{$ref: "{}"}}}}}}
"""


def write_description(reference):
    Path("api").mkdir()
    Path("api/openapi.yaml").write_text(REFERRING.format(reference))
    Path("api/a.yaml").write_text("description: the approved text\n")


def test_a_change_reaches_load_only_once_it_is_approved(tides):
    added = npamp.add("tides", "site", **tides.policy)
    pin = npamp.load("tides")
    assert (pin.digest, pin.dir, pin.mapping) == (added.digest, added.dir, "agents-json")
    assert pin.main == Path("tides/agents.json").read_bytes()
    assert pin.sources == {"tides": Path("tides/openapi.yaml").read_bytes()}
    assert not npamp.diff()

    tides.change()
    report = npamp.diff("tides")
    [change] = report.changes
    assert (change.pin, change.class_) == ("tides", "instruction")
    assert "again" in change.new and "again" not in change.old and "again" in str(report)
    assert npamp.load("tides") == pin
    assert [change.class_ for change in npamp.compare(pin.dir, "tides").changes] == ["instruction"]

    [approved] = npamp.approve(*report.candidates)
    assert approved.digest == report.candidates[0].digest
    assert b"again" in npamp.load("tides").main


def test_sync_mends_a_pin_while_its_origin_has_the_octets(tides):
    main = npamp.add("tides", "site", **tides.policy).dir / "agents.json"
    main.write_text("{}")
    with pytest.raises(npamp.NotTrusted, match="agents.json"):
        npamp.sync(offline=True)
    assert npamp.sync()[0].mended
    npamp.load("tides")

    main.unlink()
    tides.change()
    with pytest.raises(npamp.Changed):
        npamp.sync()


def test_the_project_is_found_from_where_it_is_asked_for(tides):
    Path("app/deep").mkdir(parents=True)
    npamp.add("tides", "site", project="app")
    assert npamp.load("tides", project=Path("app/deep")).json()["flows"]
    with pytest.raises(npamp.LocalError, match="npamp.toml"):
        npamp.load("tides")


def test_openapi_is_the_only_source_or_the_named_one(tides, data):
    npamp.add("tides", "site")
    pin = npamp.load("tides")
    assert pin.openapi() == pin.openapi("tides")
    assert list(pin.openapi()["paths"]) == ["/harbours/{harbour}/next-tide"]

    npamp.add("alpaca", shutil.copytree(data / "agents-json/alpaca", "alpaca"))
    pin = npamp.load("alpaca")
    assert len({pin.openapi(source)["info"]["title"] for source in pin.sources}) == 2
    for source in [None, "nonesuch"]:
        with pytest.raises(npamp.UsageError, match="alpacatrading"):
            pin.openapi(source)


def test_openapi_is_made_of_the_octets_that_load_checked():
    write_description("a.yaml")
    npamp.add("api", "api")
    pin = npamp.load("api")
    (pin.dir / "a.yaml").write_text("description: another text\n")
    assert "the approved text" in str(pin.openapi())


@pytest.mark.parametrize("reference", ["https://other.example/a.yaml", "../a.yaml", "absent.yaml"])
def test_openapi_refuses_a_reference_to_something_not_pinned(reference):
    write_description(reference)
    Path("a.yaml").write_text("type: string\n")
    with pytest.raises(npamp.NotTrusted, match="keep_external="):
        npamp.add("api", "api")
    npamp.add("api", "api", keep_external=True)
    pin = npamp.load("api")
    with pytest.raises(npamp.NotTrusted, match="keep_external="):
        pin.openapi()
    assert pin.openapi(keep_external=True)["components"]["schemas"]["A"] == {"$ref": reference}


def test_within_lets_references_reach_a_folder_above():
    write_description("../a.yaml")
    Path("a.yaml").write_text("type: string\n")
    with pytest.raises(npamp.NotTrusted, match="within"):
        npamp.add("api", "api")
    npamp.add("api", "api", within=".")
    pin = npamp.load("api")
    assert (pin.dir / "a.yaml").read_text() == "type: string\n"
    assert pin.openapi()["components"]["schemas"]["A"] == {"type": "string"}
