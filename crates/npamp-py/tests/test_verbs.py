import asyncio
import hashlib
import inspect
import json
import logging
import os
import pickle
import re
import shutil
import socket
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from conftest import CHECKOUT

import npamp_sdk as npamp


def test_get_gives_the_exact_octets_from_each_kind_of_origin(tides, host, locator):
    octets = Path("tides/agents.json").read_bytes()
    for origin in ["tides", Path("site"), host.url, locator]:
        document = npamp.get(origin, **tides.policy, source=None)
        assert document.octets == octets
        assert document.json() == json.loads(octets)
        assert document.sha256 == hashlib.sha256(octets).hexdigest()
        assert (document.checked, document.vouched_by) == ("release", (tides.keys.handle,))
        assert (document.release.name, document.release.serial) == ("tides", 1)
        assert document.valid_until > datetime.now(timezone.utc) + timedelta(days=89)
        assert 'checked release "tides" serial 1' in str(document)
        source = npamp.get(origin, **tides.policy, source="tides")
        assert (source.source, source.octets) == ("tides", Path("tides/openapi.yaml").read_bytes())
    assert pickle.loads(pickle.dumps(document)) == document


def test_mirror_verify_bundle_and_inspect(tides):
    copy = npamp.mirror("site", Path("copy"), **tides.policy)
    files = [Path("agents.json"), Path("sources/tides.yaml")]
    assert [stored.file for stored in copy.documents] == [Path.cwd() / "copy" / f for f in files]
    assert [stored.file for stored in npamp.verify("copy", **tides.policy).documents] == files
    view = npamp.bundle("copy", source="tides", **tides.policy)
    assert (view.json()["openapi"], view.document.checked) == ("3.1.0", "release")
    assert npamp.inspect("site")["release"]["signers"][0]["key"] == tides.keys.handle

    Path("copy/sources/tides.yaml").write_text("openapi: 3.1.0\n")
    with pytest.raises(npamp.NotTrusted):
        npamp.verify("copy", **tides.policy)


def test_a_rollback_is_refused_by_the_history_in_home(tides):
    shutil.copytree("site", "old")
    tides.change()
    npamp.get("site", **tides.policy)
    with pytest.raises(npamp.NotTrusted):
        npamp.get("old", **tides.policy)
    assert npamp.get("old", **tides.policy, home=Path("other")).release.serial == 1


def test_trust_is_one_key_or_several(tides, monkeypatch):
    monkeypatch.setenv("KEY", Path("ed.pub.pem").read_text())
    one = ["ed.pub.pem", Path("ed.pub.pem"), tides.keys.handle, "env:KEY"]
    for trust in [*one, ["ed.pub.pem"], {tides.keys.handle}, Path().glob("ed.pub.*")]:
        assert npamp.get("site", trust=trust).vouched_by == (tides.keys.handle,)

    both = ["ed.pub.pem", npamp.keygen("ml-dsa-87", "ml").public_file]
    with pytest.raises(npamp.NotTrusted):
        npamp.get("site", trust=both)
    assert npamp.get("site", trust=both, threshold=1).checked == "release"


VERBS_THAT_TRUST = {
    "get": lambda **options: npamp.get("site", **options),
    "bundle": lambda **options: npamp.bundle("site", source="tides", **options),
    "mirror": lambda **options: npamp.mirror("site", "copy", **options),
    "watch": lambda **options: next(npamp.watch("site", **options)),
    "watch_mirror": lambda **options: next(npamp.watch_mirror("site", "copy", **options)),
    "verify": lambda **options: npamp.verify("tides", **options),
    "add": lambda **options: npamp.add("tides", "site", **options),
    "aio.get": lambda **options: asyncio.run(npamp.aio.get("site", **options)),
}


@pytest.mark.parametrize("verb", VERBS_THAT_TRUST.values(), ids=VERBS_THAT_TRUST)
def test_an_empty_or_misspelt_check_fails_closed(tides, verb):
    for trust in [[], "", (), [""], ["ed.pub.pem", ""], Path().glob("none*"), b""]:
        with pytest.raises(npamp.UsageError, match="empty"):
            verb(trust=trust)
    for options in [
        {"release": "tides"},
        {"release": ""},
        {"trust_identity": "", "trust_issuer": ""},
    ]:
        with pytest.raises(npamp.UsageError):
            verb(**options)
    for options in [{"trusted": "ed.pub.pem"}, {"trust": False}, {"trust": [None]}, {"trust": {}}]:
        with pytest.raises(TypeError, match="trust"):
            verb(**options)
    assert not Path("copy").exists() and not Path("npamp.toml").exists()
    verb(**tides.policy)


CHECKS = ["trust", "release", "trust_identity", "trust_issuer", "sigstore_root", "tls_ca"]


@pytest.mark.parametrize("verb", VERBS_THAT_TRUST)
def test_a_check_from_a_variable_that_is_not_set_fails_closed(tides, verb):
    for check in CHECKS:
        if (verb, check) == ("verify", "tls_ca"):
            continue
        with pytest.raises(npamp.UsageError, match=f"{check} is given"):
            VERBS_THAT_TRUST[verb](**{check: os.environ.get("NPAMP_ABSENT")})
    assert not Path("copy").exists() and not Path("npamp.toml").exists()


@pytest.mark.parametrize(
    "options",
    [
        {"timeout": 0},
        {"timeout": float("nan")},
        {"timeout": timedelta.max},
        {"mapping": "nonesuch"},
        {"min_profile": "low"},
        {"allow_origin": "https://cdn.example/path"},
        {"trust": "ed.pub.pem", "threshold": 0},
    ],
    ids=str,
)
def test_a_value_that_cannot_be_is_a_usage_error(tides, options):
    with pytest.raises(npamp.UsageError):
        npamp.get("site", **options)


def test_each_declared_keyword_is_taken(tides):
    npamp.add("tides", "site")
    for verb, arguments, options in [
        (npamp.get, ["site"], npamp.FetchOptions),
        (npamp.inspect, ["site"], npamp.OriginOptions),
        (npamp.verify, ["tides"], npamp.VerifyOptions),
        (npamp.export, ["tides", "site"], npamp.FolderOptions),
        (npamp.load, ["tides"], npamp.ProjectOptions),
        (npamp.add, ["other", "site"], npamp.AddOptions),
    ]:
        verb(*arguments, **dict.fromkeys(options.__optional_keys__.difference(CHECKS)))


def test_a_private_key_in_place_of_a_name_is_not_shown(tides):
    secret = Path("ed.key.pem").read_text()
    with pytest.raises(npamp.UsageError) as raised:
        npamp.publish("tides", name="tides", key=secret)
    assert secret.splitlines()[1] not in str(raised.value)


def test_each_failure_has_its_class_and_survives_pickling(tides, host):
    def failure(origin, **options):
        with pytest.raises(npamp.Error) as raised:
            npamp.get(origin, **options)
        error = pickle.loads(pickle.dumps(raised.value))
        assert (str(error), vars(error)) == (str(raised.value), vars(raised.value))
        assert str(error).endswith(f"\n  next: {error.next_step}")
        return error

    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        errors = [
            failure("site", trust="absent.pem"),
            failure("site", release="tides"),
            failure(f"http://127.0.0.1:{unheard.getsockname()[1]}/", timeout=20),
            failure(host.url, max_size=10),
            failure("site", trust="ed.pub.pem", release="other"),
        ]
    kinds = [
        npamp.LocalError,
        npamp.UsageError,
        npamp.ConnectError,
        npamp.CarriageError,
        npamp.NotTrusted,
    ]
    assert [type(error) for error in errors] == kinds
    assert [error.exit_status for error in errors] == [1, 2, 3, 4, 5]
    assert "trust=" in errors[1].next_step and "max_size=" in errors[3].next_step

    for file in [Path("site/agents.json"), *Path("site/npamp/sha256").iterdir()]:
        file.write_bytes(file.read_bytes().upper())
    assert failure(host.url, **tides.policy).code == "DigestMismatch"


def test_warnings_go_to_logging_and_nowhere_else(tides, caplog, capfd):
    assert npamp.get("site").checked == "digest"
    [record] = caplog.records
    assert (record.name, record.levelno) == ("npamp_sdk", logging.WARNING)
    assert "no signature was checked" in record.getMessage()
    assert capfd.readouterr() == ("", "")


def test_publish_takes_its_terms(tides, monkeypatch):
    keys = npamp.keygen("ed25519", Path("locked"), passphrase="sésame")
    assert "ENCRYPTED" in keys.private_file.read_text()
    for passphrase in [None, "wrong"]:
        with pytest.raises(npamp.LocalError, match="passphrase"):
            npamp.publish("tides", name="tides", key=keys.private_file, passphrase=passphrase)
    with pytest.raises(npamp.UsageError):
        npamp.keygen("ed25519", "open", passphrase="")

    monkeypatch.setenv("KEY", Path("ed.key.pem").read_text())
    expires = datetime.now(timezone.utc).replace(microsecond=0) + timedelta(days=3)
    both = [keys.private_file, "env:KEY"]
    published = npamp.publish(
        "tides", name="tides", key=both, passphrase="sésame".encode(), serial=7, expires=expires
    )
    assert published.release == npamp.Release("tides", 7, expires)
    assert list(published.documents) == ["agents.json", "openapi.yaml"]
    exported = npamp.export("tides", "site", prune=True)
    assert exported.index == Path.cwd() / "site/npamp/index.json"
    assert exported.release == published.release
    assert len(npamp.get("site", trust=[keys.handle, "ed.pub.pem"]).vouched_by) == 2

    life = npamp.publish("tides", name="tides", key="ed.key.pem", expires=timedelta(days=3))
    assert timedelta(0) <= life.release.expires - expires < timedelta(hours=1)


def test_strict_signs_nothing_after_a_warning(tides):
    main = Path("tides/agents.json")
    main.write_text(main.read_text().replace("getNextTide", "nonesuch"))
    with pytest.raises(npamp.LocalError, match="warning"):
        npamp.publish("tides", name="tides", key="ed.key.pem", strict=True)
    npamp.publish("tides", name="tides", key="ed.key.pem")


def test_a_sigstore_identity_is_a_policy(data):
    shutil.copy(data / "sigstore/a.txt", "a.txt")
    shutil.copy(data / "sigstore/happy-path-v0.3/bundle.sigstore.json", "a.txt.sigstore.json")
    beacon = (
        "extremely-dangerous-public-oidc-beacon/.github/workflows/extremely-dangerous-oidc-beacon"
    )
    identity = f"https://github.com/sigstore-conformance/{beacon}.yml@refs/heads/main"
    issuer = "https://token.actions.githubusercontent.com"
    [stored] = npamp.verify("a.txt", trust_identity=identity, trust_issuer=issuer).documents
    assert stored.document.details["identity"] == {"name": identity, "issuer": issuer}

    other_root = data / "sigstore/intoto-with-custom-trust-root/trusted_root.json"
    for wrong in [{"trust_identity": "another"}, {"sigstore_root": other_root}]:
        with pytest.raises(npamp.NotTrusted):
            npamp.verify("a.txt", **{"trust_identity": identity, "trust_issuer": issuer, **wrong})


def test_a_bucket_is_no_folder(tides, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT", "no scheme")
    with pytest.raises(npamp.UsageError, match="AWS_ENDPOINT"):
        npamp.export("tides", "s3://docs/api")
    assert not Path("s3:").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has such names")
def test_a_path_need_not_be_utf_8(tides):
    name = os.fsdecode(b"\xff")
    copy = npamp.mirror("site", name, **tides.policy)
    assert copy.documents[0].file == Path.cwd() / name / "agents.json"
    assert npamp.get(name, **tides.policy).checked == "release"


def test_aio_has_the_same_verbs():
    verbs = [name for name in npamp.__all__ if inspect.isfunction(getattr(npamp, name))]
    assert sorted(verbs) == sorted(set(npamp.aio.__all__) - {"Watch"})
    for name in verbs:
        blocking, twin = getattr(npamp, name), getattr(npamp.aio, name)
        assert inspect.signature(blocking) == inspect.signature(twin)
        assert blocking.__doc__ and twin.__doc__


def test_each_async_verb_works(tides):
    async def main(aio=npamp.aio):
        keys = await aio.keygen("ed25519", "new")
        policy = {"trust": keys.handle, "release": "tides"}
        await aio.publish("tides", name="tides", key=keys.private_file, serial=2)
        tides.serial = 2
        await aio.export("tides", "site")
        assert (await aio.inspect("site"))["release"]["name"] == "tides"
        assert (await aio.get("site", source="tides", **policy)).source == "tides"
        assert (await aio.bundle("site", source="tides", **policy)).json()["paths"]
        await aio.mirror("site", "copy", **policy)
        assert len((await aio.verify("copy", **policy)).documents) == 2
        assert not await aio.compare("copy", "copy")
        async with aio.watch_mirror("site", "watched", **policy) as watch:
            assert (await anext(watch)).documents[0].file.is_file()
        await aio.add("tides", "tides")
        tides.change()
        await aio.approve(*(await aio.diff("tides")).candidates)
        assert await aio.sync(offline=True) == [npamp.Synced("tides", ())]
        assert b"again" in (await aio.load("tides")).main

    asyncio.run(main())


def test_the_readmes_example_works(tides):
    npamp.keygen("ml-dsa-87", "ml")
    npamp.publish("tides", name="tides", key=["ed.key.pem", "ml.key.pem"])
    npamp.export("tides", "site")
    [example] = re.findall(r"```python\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)  # noqa: S102
    assert names["document"].checked == "release" and names["description"]["paths"]
