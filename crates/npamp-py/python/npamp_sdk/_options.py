"""The groups of keywords that verbs share. Where `None` is allowed, it leaves one out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Literal, TypeAlias, TypedDict

StrPath: TypeAlias = str | os.PathLike[str]
Seconds: TypeAlias = float | timedelta


class Trust(TypedDict, total=False):
    """What a document must prove. With no key and no identity, no author is checked.

    To do without a check, leave its keyword out: `None` is an error, like any empty value.
    """

    trust: StrPath | Iterable[StrPath]
    """Public keys, each as its file, its handle or `env:VARIABLE`. An ECDSA key checks an OMS signature."""
    trust_cert: StrPath
    """A file of root certificates, one of which must be behind the folder's OMS signature."""
    release: str
    """The name of a release that must be current."""
    threshold: int | None
    """How many of the keys must sign. By default all."""
    trust_identity: str
    """The Sigstore identity that must have signed."""
    trust_issuer: str
    """The URL of that identity's issuer."""
    sigstore_root: StrPath
    """A `trusted_root.json` to use in place of the built-in one."""


class _Local(TypedDict, total=False):
    home: StrPath | None
    """The folder for state. By default the command's, which `NPAMP_HOME` sets."""
    timeout: Seconds | None
    """The longest that a transfer, or a wait for a lock, may take. By default ten minutes."""


class _Format(TypedDict, total=False):
    mapping: str | None
    """The document format, such as `openapi`. By default the origin tells."""
    max_size: int | None
    """The most octets in one document and its proofs. By default 128 MiB."""
    within: StrPath | None
    """A folder above a local document's own, any file of which its references may reach."""


class _Reaching(_Local, total=False):
    identity: StrPath | None
    """The private key that proves this end of an association. By default the installation's."""
    passphrase: str | bytes | None
    """That of `identity`, if it is encrypted."""
    min_profile: Literal["standard", "high", "sovereign"] | None
    """The lowest security profile to accept."""


class OriginOptions(_Format, _Reaching, total=False):
    """How an origin is reached and read."""

    allow_origin: str | Iterable[str] | None
    """Further origins for a web document's sources and references."""
    header: str | Iterable[str] | None
    """Each is `NAME=VARIABLE`: a header for the URL's origin alone, with that variable's value."""
    tls_ca: StrPath
    """A file of the CAs that the origin's certificate must be from."""
    any_peer: bool
    """Accepts any server if the locator names no peer."""


class FetchOptions(Trust, OriginOptions, total=False):
    """The keywords of a verb that fetches and verifies."""


class _Covering(TypedDict, total=False):
    keep_external: bool
    """Accepts sources and references that nothing covers, which a loader may then read unverified."""


class MirrorOptions(FetchOptions, _Covering, total=False):
    """The keywords of a verb that fetches a document with all that it refers to."""


class FolderOptions(_Format, _Local, total=False):
    """How a local folder is read."""

    source_files: Mapping[str, StrPath] | None
    """By source id, a file to use without searching."""


class PublishOptions(FolderOptions, _Covering, total=False):
    """The keywords of `publish`."""

    with_restricted: bool
    """Uploads the sources that are only for allowed peers too. The bucket must not be public."""


class VerifyOptions(Trust, FolderOptions, _Covering, total=False):
    """The keywords of `verify`."""

    valid_for: Seconds | None
    """Fails if the release or a key binding ends within this time."""


class ProjectOptions(_Reaching, total=False):
    """The keywords of a verb on pins. A pin's policy comes from the project's files alone."""

    project: StrPath | None
    """The folder from which to look upwards for `npamp.toml`. By default the current one."""


class AddOptions(MirrorOptions, ProjectOptions, total=False):
    """The keywords of `add`."""

    into: StrPath | Iterable[StrPath]
    """Where to keep the pin in place of `pinned/NAME`, such as `.claude/skills/NAME`, from `project`."""
    keep_query: bool
    """Writes the URL's query to `npamp.toml`, though it could be a token."""
    ignore: str | Iterable[str]
    """JSON pointers to values, such as a clock, that are no change by themselves."""


KEYWORDS = AddOptions.__optional_keys__ | {
    "allow_command",
    "expires",
    "force",
    "serial",
    "source",
    "strict",
}
"""Those that a next step may name by the command's flag."""
