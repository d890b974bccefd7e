"""Each verb, started. `_blocking` and `aio` add the two ways to wait for it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal

from . import _reading
from ._call import Call, start
from ._options import (
    AddOptions,
    FetchOptions,
    FolderOptions,
    MirrorOptions,
    OriginOptions,
    ProjectOptions,
    PublishOptions,
    Seconds,
    StrPath,
    VerifyOptions,
)
from .reports import (
    Approved,
    Candidate,
    Changes,
    Document,
    Exported,
    Folder,
    KeyPair,
    Pin,
    Published,
    Status,
    Synced,
    View,
    _choice,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack


def get(
    origin: StrPath, *, source: str | None = None, **options: Unpack[FetchOptions]
) -> Call[Document]:
    """Fetches and verifies the main document, or the source with the id `source`.

    `origin` is an `https://` URL, a locator or a folder. Without `trust` or `trust_identity`, no
    author is checked. A release older than one seen before raises `NotTrusted`.
    """
    return start("get", _reading.document, options, origin=origin, source=source)


def bundle(
    origin: StrPath,
    *,
    source: str | None = None,
    keep_external: bool = False,
    **options: Unpack[FetchOptions],
) -> Call[View]:
    """As `get`, with the verified files that an OpenAPI description refers to resolved into it.

    A reference to something unverified raises `NotTrusted`, unless `keep_external` leaves it.
    """
    return start(
        "bundle", _reading.view, options, origin=origin, source=source, keep_external=keep_external
    )


def mirror(origin: StrPath, dir: StrPath, **options: Unpack[MirrorOptions]) -> Call[Folder]:
    """Makes `dir` hold the main document, its sources and its tree, once all of them verify."""
    return start("mirror", _reading.folder, options, origin=origin, dir=dir)


def watch(
    origin: StrPath,
    *,
    source: str | None = None,
    poll: Seconds | None = None,
    **options: Unpack[FetchOptions],
) -> Call[Document]:
    """As `get`, now and after each change. A web host is asked each `poll`, by default a minute."""
    return start("watch", _reading.document, options, origin=origin, source=source, poll=poll)


def watch_mirror(
    origin: StrPath, dir: StrPath, *, poll: Seconds | None = None, **options: Unpack[MirrorOptions]
) -> Call[Folder]:
    """As `mirror`, now and after each change. `dir` changes only after an update is asked for.

    A wait that is interrupted has still asked.
    """
    return start("watch_mirror", _reading.folder, options, origin=origin, dir=dir, poll=poll)


def verify(path: StrPath, **options: Unpack[VerifyOptions]) -> Call[Folder]:
    """Verifies a document with all that a loader would read. It is offline, so it sees no rollback."""
    return start("verify", _reading.folder, options, path=path)


def inspect(origin: StrPath, **options: Unpack[OriginOptions]) -> Call[dict[str, Any]]:
    """What the proofs claim, as `npamp inspect --json` has it. Anyone can make such claims."""
    return start("inspect", _reading.claims, options, origin=origin)


def add(name: str, origin: StrPath, **options: Unpack[AddOptions]) -> Call[Approved]:
    """Verifies what `origin` offers now, and approves it as the pin `name`. It can start a project."""
    return start("add", _reading.approved, options, name=name, origin=origin)


def load(name: str, **options: Unpack[ProjectOptions]) -> Call[Pin]:
    """Reads a pin, offline. It raises `NotTrusted` unless each file is as `npamp.lock` says."""
    return start("load", _reading.pin, options, name=name)


def sync(
    *names: str,
    offline: bool = False,
    allow_command: bool = False,
    **options: Unpack[ProjectOptions],
) -> Call[list[Synced]]:
    """Makes these pins, or all, match the lock, and fetches only what is missing or altered.

    It raises `Changed` if an origin no longer has those octets. With `offline` it only checks, and
    raises `NotTrusted`. `allow_command` allows the commands, variables, outside paths and private
    addresses that `npamp.toml` has now.
    """
    return start(
        "sync",
        _reading.all_synced,
        options,
        names=names,
        offline=offline,
        allow_command=allow_command,
    )


def status(**options: Unpack[ProjectOptions]) -> Call[Status]:
    """Checks each pin of the project, and of those below it, offline. A wrong pin is its result, not an error."""
    return start("status", _reading.status, options)


def remove(*names: str, **options: Unpack[ProjectOptions]) -> Call[list[Approved]]:
    """Takes these pins out of `npamp.toml`, the lock and `pinned/`."""
    return start("remove", _reading.all_approved, options, names=names)


def diff(
    *names: str,
    base: str | None = None,
    allow_command: bool = False,
    **options: Unpack[ProjectOptions],
) -> Call[Changes]:
    """Compares these pins, or all, with what is offered now, and keeps that for `approve`.

    With `base`, it compares the pins as git has them at that commit with those here, offline.
    Changes are its result, not an error. If a pin fails, its error has the `changes` of the others.
    """
    if base is not None:
        return start("diff_base", _reading.changes, options, names=names, base=base)
    return start("diff", _reading.changes, options, names=names, allow_command=allow_command)


def review(
    names: Iterable[str], allow_command: bool, options: ProjectOptions
) -> Call[_reading.Reviewed]:
    """The first step of `update`."""
    return start("diff", _reading.reviewed, options, names=names, allow_command=allow_command)


def chosen(changes: Changes, ask: Callable[[Candidate], bool]) -> list[Candidate]:
    """The second."""
    return [each for each in changes.candidates if each.is_renewal or (each.changes and ask(each))]


def compare(old: StrPath, new: StrPath, **options: Unpack[FolderOptions]) -> Call[Changes]:
    """Compares two documents, or two folders, where they lie. It verifies neither."""
    return start("compare", _reading.changes, options, old=old, new=new)


def approve(
    *choices: str | Candidate,
    only: str | Iterable[str] = (),
    replace: bool = False,
    **options: Unpack[ProjectOptions],
) -> Call[list[Approved]]:
    """Installs exactly what `diff` showed for each candidate, `NAME` or `NAME@DIGEST`. It never fetches.

    Of an MCP server, `only` takes just those items, and `replace` drops the forms that the diff did not find.
    """
    chosen = map(_choice, choices)
    return start(
        "approve", _reading.all_approved, options, choices=chosen, only=only, replace=replace
    )


def keygen(
    alg: Literal["ed25519", "ml-dsa-87"], out: StrPath, *, passphrase: str | bytes | None = None
) -> Call[KeyPair]:
    """Writes `OUT.key.pem`, encrypted if there is a `passphrase`, and `OUT.pub.pem`. It replaces neither."""
    return start("keygen", _reading.key_pair, {}, alg=alg, out=out, passphrase=passphrase)


def publish(
    dir: StrPath,
    *,
    name: str,
    key: StrPath | Iterable[StrPath],
    passphrase: str | bytes | None = None,
    expires: datetime | timedelta | None = None,
    serial: int | None = None,
    strict: bool = False,
    upload: str | None = None,
    **options: Unpack[PublishOptions],
) -> Call[Published]:
    """Signs a release of the folder with each `key`, which is a file or `env:VARIABLE`.

    It expires in 90 days, and its serial is the Unix time, unless they are given. `strict` makes
    each warning a failure. `upload` is an `s3://bucket/prefix` to copy the release to.
    """
    return start(
        "publish",
        _reading.published,
        options,
        dir=dir,
        name=name,
        key=key,
        passphrase=passphrase,
        expires=expires,
        serial=serial,
        strict=strict,
        upload=upload,
    )


def export(
    dir: StrPath,
    out: StrPath,
    *,
    prune: bool = False,
    force: bool = False,
    **options: Unpack[FolderOptions],
) -> Call[Exported]:
    """Checks a folder, and writes it into `out` for a web host. `prune` removes earlier objects.

    `force` replaces another export, files that no export wrote, and in a folder a later release.
    """
    return start("export", _reading.exported, options, dir=dir, out=out, prune=prune, force=force)
