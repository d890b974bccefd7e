"""What the verbs return."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from . import _native
from ._call import start

__all__ = [
    "Approved",
    "Candidate",
    "Change",
    "Changes",
    "Document",
    "Exported",
    "Folder",
    "KeyPair",
    "Pin",
    "PinStatus",
    "Published",
    "References",
    "Release",
    "Status",
    "Stored",
    "Synced",
    "View",
]


@dataclass(frozen=True)
class Release:
    """A release's name, serial and expiry."""

    name: str
    serial: int
    expires: datetime


@dataclass(frozen=True)
class Document:
    """A document that met the policy. As text, it is one line that says what was checked."""

    octets: bytes = field(repr=False)
    """The document, exactly."""
    doc_id: str
    source: str | None
    """Its id, unless it is the main document."""
    media_type: str
    sha256: str
    """In hexadecimal."""
    checked: Literal["release", "signature", "digest", "tls", "git", "nothing"]
    """The most that vouches for it. Only the first two say who wrote it."""
    vouched_by: tuple[str, ...]
    """The handles of the trusted keys that stand behind it."""
    release: Release | None
    """The release that met the policy."""
    valid_until: datetime | None
    details: Mapping[str, Any] = field(repr=False, hash=False)
    """What `--json` says of it, with each signer and proof."""
    _summary: str = field(repr=False)

    def json(self) -> Any:
        """Parses the octets as JSON. For an OpenAPI description in YAML, use `bundle`."""
        return json.loads(self.octets)

    def __str__(self) -> str:
        return self._summary


@dataclass(frozen=True)
class View:
    """One JSON document with the verified references resolved into it. No proof covers it."""

    octets: bytes = field(repr=False)
    document: Document
    """The verified document that it starts from."""
    external: tuple[str, ...]
    """With `keep_external`, the references that remain, which nothing verified."""

    def json(self) -> dict[str, Any]:
        """Parses the view."""
        parsed: dict[str, Any] = json.loads(self.octets)
        return parsed


@dataclass(frozen=True)
class Stored:
    """A verified document and its file. `verify` gives paths relative to the folder."""

    document: Document
    file: Path
    entry: Path
    """The file to give a loader: the copy from which relative references resolve."""


@dataclass(frozen=True)
class References:
    """What was established of the files that references reach."""

    checked: bool
    files: int


@dataclass(frozen=True)
class Folder:
    """The verified documents of a folder."""

    documents: tuple[Stored, ...]
    """The main document comes first."""
    references: References | None
    """`None` if nothing says that there are any."""


@dataclass(frozen=True)
class Pin:
    """A pin's approved documents, which were checked against the lock as they were read."""

    main: bytes = field(repr=False)
    sources: Mapping[str, bytes] = field(repr=False, hash=False)
    """By id."""
    mapping: str
    digest: str
    """Names its documents and policy exactly."""
    dir: Path
    """Its folder. What lies there may have changed since."""
    entry: Path
    """The file in that folder to give a loader."""
    _pinned: _native.Pinned = field(repr=False, compare=False)

    def json(self) -> Any:
        """Parses the main document as JSON. For an OpenAPI description in YAML, use `openapi`."""
        return json.loads(self.main)

    def openapi(self, source: str | None = None, *, keep_external: bool = False) -> dict[str, Any]:
        """The OpenAPI description, with the pinned files that it refers to resolved into it.

        For an agents.json that is its only source, or the one with the id `source`. No file is
        read again. A reference to something that is not pinned raises `NotTrusted`, unless
        `keep_external` leaves it for whoever reads the result to fetch unverified.
        """
        arguments = {"pinned": self._pinned, "source": source, "keep_external": keep_external}
        parsed: dict[str, Any] = start("openapi", json.loads, arguments).result()
        return parsed


@dataclass(frozen=True)
class Approved:
    """A pin that was added, approved or removed."""

    pin: str
    dir: Path
    digest: str | None
    """`None` if it was removed."""
    entry: Path | None
    """The file to give a loader, or `None` if it was removed."""
    summary: str = field(default="", repr=False, compare=False)
    """For a pin that was just added: its scripts, hosts and hidden text. It is safe for a terminal."""


@dataclass(frozen=True)
class Synced:
    """A pin whose folder matches the lock."""

    pin: str
    mended: tuple[str, ...]
    """What was wrong with its folder."""


@dataclass(frozen=True)
class PinStatus:
    """One pin, as this machine has it."""

    project: Path
    """Its project's folder, from the folder that was asked about."""
    pin: str
    origin: str | None
    digest: str | None
    commit: str | None
    """The commit that it was approved from."""
    into: tuple[str, ...]
    """The places that it is kept in, unless that is `pinned/NAME`."""
    release: str | None
    serial: int | None
    signers: tuple[str, ...]
    """As the lock has them."""
    valid_until: datetime | None
    state: Literal["ok", "expired", "undeclared", "unapproved", "revoked", "altered"]
    fault: str | None
    """Why an agent may not read it, in the last three states."""
    withheld: tuple[tuple[str, datetime], ...]
    """Each item that a guard of this machine has withheld lately, such as `tool:search`, and when."""


@dataclass(frozen=True)
class Status:
    """Every pin of a project, and of those below it. It is true if nothing is wrong."""

    ok: bool
    pins: tuple[PinStatus, ...]
    faults: tuple[str, ...]
    """What is wrong with a project itself."""

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True)
class Change:
    """One difference. Its text is the publisher's, with nothing escaped."""

    pin: str | None
    file: str
    pointer: str
    label: str
    """The tool or operation."""
    class_: Literal[
        "unreadable",
        "execution",
        "destination",
        "instruction",
        "capability",
        "removal",
        "other",
        "format",
    ]
    old: Any
    new: Any


@dataclass(frozen=True)
class Commits:
    """The way from an approved commit to the one that is offered."""

    approved: str
    offered: str
    descends: bool
    """Whether the second is known to descend from the first."""
    between: tuple[str, ...]
    """Each commit after the first, as its short id and its subject, the latest first."""


@dataclass(frozen=True)
class Candidate:
    """What a pin's origin offers now. As text it is `NAME@DIGEST`, which `approve` takes."""

    pin: str
    digest: str
    changes: int
    is_renewal: bool
    """Whether it has no changes, but approving it would bring the lock up to date."""
    text: str = field(repr=False)
    """Its own changes, as `Changes.text` has those of all."""
    commits: Commits | None = None
    """For a pin from git, if another commit is approved."""

    def __str__(self) -> str:
        return f"{self.pin}@{self.digest}"


def _choice(choice: str | Candidate) -> str:
    """Anything but a candidate stays as it is, for the native part to check."""
    return str(choice) if isinstance(choice, Candidate) else choice


@dataclass(frozen=True)
class Changes:
    """What differs. It is true if anything does, and as text it is safe for a terminal."""

    changes: tuple[Change, ...]
    """The gravest class comes first."""
    candidates: tuple[Candidate, ...]
    text: str = field(repr=False)
    markdown: str = field(repr=False)
    html: str = field(repr=False)
    summary: str = field(repr=False)
    """The first lines of `text`, of which there are at most 60."""

    def __bool__(self) -> bool:
        return bool(self.changes)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class KeyPair:
    """The files of a new key."""

    handle: str
    private_file: Path
    public_file: Path


@dataclass(frozen=True)
class Published:
    """A release that was signed and written."""

    file: Path
    release: Release
    valid_until: datetime
    """When consumers start to refuse it: its expiry, or the end of a key binding if that is sooner."""
    trust: tuple[str, ...]
    """The handles for consumers to trust."""
    add_command: str
    """The command by which a consumer pins it, with `URL` in the place of its origin."""
    documents: Mapping[str, str] = field(hash=False)
    """The SHA-256 of each document, by its file in the folder."""
    tree_files: int
    """How many files its references reach, with the documents; 0 if there are no references."""


@dataclass(frozen=True)
class Exported:
    """A folder that was written for a web host."""

    index: Path
    """The file that is best uploaded last."""
    release: Release | None
    """The release that it offers. Nothing checked who signed it."""
    objects: int
    new_objects: int
    pruned: int
