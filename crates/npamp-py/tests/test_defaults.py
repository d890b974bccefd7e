import json
import logging
from datetime import timedelta
from pathlib import Path

import pytest

import npamp_sdk as npamp


def test_each_verb_refuses_what_is_uncovered_until_that_is_accepted(tides):
    Path("tides/openapi.yaml").unlink()
    publish = {"name": "tides", "key": "ed.key.pem"}
    with pytest.raises(npamp.LocalError, match="keep_external"):
        npamp.publish("tides", **publish)
    published = npamp.publish("tides", **publish, keep_external=True)
    assert published.trust == (tides.keys.handle,)
    assert published.valid_until == published.release.expires
    assert published.add_command.endswith("--release tides --keep-external")

    def watch(**options):
        with npamp.watch_mirror("tides", "watched", **options) as updates:
            return next(updates)

    for verb in [
        lambda **options: npamp.verify("tides", **options),
        lambda **options: npamp.mirror("tides", "copy", **options),
        lambda **options: npamp.add("tides", "tides", **options),
        watch,
    ]:
        with pytest.raises(npamp.NotTrusted, match="keep_external"):
            verb(**tides.policy)
        verb(**tides.policy, keep_external=True)


def test_verify_needs_a_proof_that_lasts(tides):
    npamp.verify("tides", **tides.policy, valid_for=timedelta(days=89))
    with pytest.raises(npamp.NotTrusted, match="refuse these documents from"):
        npamp.verify("tides", **tides.policy, valid_for=timedelta(days=91))
    Path("tides/agents.json.release.json").unlink()
    with pytest.raises(npamp.NotTrusted, match="no release and no signature"):
        npamp.verify("tides")


def test_export_replaces_an_edit_only_by_force(tides):
    Path("site/openapi.yaml").write_text("an edit")
    with pytest.raises(npamp.LocalError, match="would be lost"):
        npamp.export("tides", "site")
    npamp.export("tides", "site", force=True)
    assert Path("site/openapi.yaml").read_bytes() == Path("tides/openapi.yaml").read_bytes()


def test_add_writes_a_query_only_on_request_and_a_headers_value_never(host, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    url = host.url + "?v=1"
    with pytest.raises(npamp.LocalError, match="keep_query"):
        npamp.add("tides", url)
    with pytest.raises(npamp.LocalError, match="Authorization"):
        npamp.add("tides", url, keep_query=True, header="Authorization=MY_TOKEN")
    monkeypatch.setenv("MY_TOKEN", "Bearer made-up-secret")
    approved = npamp.add("tides", url, keep_query=True, header="Authorization=MY_TOKEN")
    assert "made-up" not in Path("npamp.toml").read_text() + caplog.text

    assert approved.entry == npamp.load("tides").entry
    source = json.loads(approved.entry.read_text())["sources"][0]["path"]
    assert (approved.entry.parent / source).read_bytes() == Path("tides/openapi.yaml").read_bytes()
