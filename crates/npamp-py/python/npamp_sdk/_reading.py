"""Giving the native part's plain reports their types."""

from __future__ import annotations

import json
import logging
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from . import reports
from .errors import Error, _from_failure

Plain: TypeAlias = dict[str, Any]

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def document(plain: Plain) -> reports.Document:
    details = json.loads(plain["details"])
    release, until = details["release"], details["valid_until"]
    return reports.Document(
        octets=plain["octets"],
        doc_id=details["doc_id"],
        source=details["source"],
        media_type=details["media_type"],
        sha256=plain["sha256"],
        checked=details["checked"],
        vouched_by=tuple(details["vouched_by"]),
        release=None if release is None else _release(release),
        valid_until=None if until is None else _time(until),
        details=details,
        _summary=plain["summary"],
    )


def view(plain: Plain) -> reports.View:
    return reports.View(plain["octets"], document(plain["document"]), tuple(plain["external"]))


def folder(plain: Plain) -> reports.Folder:
    documents = tuple(
        reports.Stored(document(each["document"]), Path(each["file"]), Path(each["entry"]))
        for each in plain["documents"]
    )
    references = json.loads(plain["details"])
    return reports.Folder(
        documents, None if references is None else reports.References(**references)
    )


def claims(text: str) -> Plain:
    parsed: Plain = json.loads(text)
    return parsed


def pin(plain: Plain) -> reports.Pin:
    return reports.Pin(
        main=plain["main"],
        sources=dict(plain["sources"]),
        mapping=plain["mapping"],
        digest=plain["digest"],
        dir=Path(plain["dir"]),
        entry=Path(plain["entry"]),
        _pinned=plain["pinned"],
    )


def approved(plain: Plain) -> reports.Approved:
    entry = None if plain["entry"] is None else Path(plain["entry"])
    return reports.Approved(
        plain["pin"], Path(plain["dir"]), plain["digest"], entry, plain["summary"]
    )


def all_approved(pins: list[Plain]) -> list[reports.Approved]:
    return [approved(each) for each in pins]


def all_synced(plain: Plain) -> list[reports.Synced]:
    if failure := _first_failure(plain):
        raise failure
    return [reports.Synced(each["pin"], tuple(each["mended"])) for each in plain["pins"]]


class Reviewed(NamedTuple):
    changes: reports.Changes
    failure: Error | None


def reviewed(plain: Plain) -> Reviewed:
    details = json.loads(plain["details"])
    offers = zip(details.get("candidates", ()), plain["texts"], strict=True)
    found = reports.Changes(
        changes=tuple(_change(each) for each in details["changes"]),
        candidates=tuple(_candidate(each, text) for each, text in offers),
        text=plain["text"],
        markdown=plain["markdown"],
        html=plain["html"],
        summary=plain["summary"],
    )
    if failure := _first_failure(plain):
        failure.changes = found
    return Reviewed(found, failure)


def changes(plain: Plain) -> reports.Changes:
    found, failure = reviewed(plain)
    if failure:
        raise failure
    return found


def status(plain: Plain) -> reports.Status:
    details = json.loads(plain["details"])
    pins = map(_pin_status, details["pins"], plain["projects"])
    return reports.Status(details["ok"], tuple(pins), tuple(details["faults"]))


def key_pair(plain: Plain) -> reports.KeyPair:
    return reports.KeyPair(plain["handle"], Path(plain["private_file"]), Path(plain["public_file"]))


def published(plain: Plain) -> reports.Published:
    details = json.loads(plain["details"])
    return reports.Published(
        file=Path(plain["file"]),
        release=_release(details),
        valid_until=_time(details["valid_until"]),
        trust=tuple(details["trust"]),
        add_command=details["add"],
        documents={each["file"]: each["sha256"] for each in details["documents"]},
        tree_files=details["tree_files"],
    )


def exported(plain: Plain) -> reports.Exported:
    release = plain["release"]
    return reports.Exported(
        index=Path(plain["index"]),
        release=None if release is None else _release(release),
        objects=plain["objects"],
        new_objects=plain["new_objects"],
        pruned=plain["pruned"],
    )


def _first_failure(plain: Plain) -> Error | None:
    """The others are logged."""
    errors = [_from_failure(failure) for failure in plain["failures"]]
    for error in errors[1:]:
        logging.getLogger("npamp_sdk").warning("%s", error)
    return errors[0] if errors else None


def _pin_status(details: Plain, project: str) -> reports.PinStatus:
    until = details["valid_until"]
    typed: Plain = {
        "project": Path(project),
        "into": tuple(details["into"]),
        "signers": tuple(details["signers"]),
        "valid_until": None if until is None else _time(until),
        "withheld": tuple((each["item"], _time(each["at"])) for each in details["withheld"]),
    }
    return reports.PinStatus(**details | typed)


def _candidate(details: Plain, text: str) -> reports.Candidate:
    way = details.pop("commits", None)
    commits = way and reports.Commits(
        way["from"], way["to"], way["descends"], tuple(way["between"])
    )
    return reports.Candidate(**details, text=text, commits=commits)


def _change(plain: Plain) -> reports.Change:
    return reports.Change(
        pin=plain["pin"],
        file=plain["file"],
        pointer=plain["pointer"],
        label=plain["label"],
        class_=plain["class"],
        old=plain["old"],
        new=plain["new"],
    )


def _release(plain: Plain) -> reports.Release:
    return reports.Release(plain["name"], plain["serial"], _time(plain["expires"]))


def _time(time: str | int) -> datetime:
    """From RFC 3339 or Unix time."""
    if isinstance(time, int):
        return _EPOCH + timedelta(seconds=time)
    # Python 3.10 does not read the Z.
    return datetime.fromisoformat(time.replace("Z", "+00:00"))
