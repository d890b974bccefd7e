"""The same verbs for asyncio. Cancelling a task cancels its verb."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from . import _reading
from ._call import Call, Ended, Pending, Updates, start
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
    Synced,
    View,
    _choice,
)

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

__all__ = [
    "Watch",
    "add",
    "approve",
    "bundle",
    "compare",
    "diff",
    "export",
    "get",
    "inspect",
    "keygen",
    "load",
    "mirror",
    "publish",
    "sync",
    "verify",
    "watch",
    "watch_mirror",
]

_T = TypeVar("_T")


class Watch(Updates[_T]):
    """As `npamp_sdk.Watch`, for `async for` and `async with`. A cancelled wait loses no update."""

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> _T:
        try:
            with self._asking() as call:
                return await _wait(call)
        except Ended:
            raise StopAsyncIteration from None

    async def aclose(self) -> None:
        """As `close`, for `contextlib.aclosing`."""
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()


async def get(
    origin: StrPath, *, source: str | None = None, **options: Unpack[FetchOptions]
) -> Document:
    """As `npamp_sdk.get`."""
    return await _result(start("get", _reading.document, options, origin=origin, source=source))


async def bundle(
    origin: StrPath,
    *,
    source: str | None = None,
    keep_external: bool = False,
    **options: Unpack[FetchOptions],
) -> View:
    """As `npamp_sdk.bundle`."""
    return await _result(
        start(
            "bundle",
            _reading.view,
            options,
            origin=origin,
            source=source,
            keep_external=keep_external,
        )
    )


async def mirror(origin: StrPath, dir: StrPath, **options: Unpack[MirrorOptions]) -> Folder:
    """As `npamp_sdk.mirror`."""
    return await _result(start("mirror", _reading.folder, options, origin=origin, dir=dir))


def watch(
    origin: StrPath,
    *,
    source: str | None = None,
    poll: Seconds | None = None,
    **options: Unpack[FetchOptions],
) -> Watch[Document]:
    """As `npamp_sdk.watch`."""
    return Watch(
        start("watch", _reading.document, options, origin=origin, source=source, poll=poll)
    )


def watch_mirror(
    origin: StrPath, dir: StrPath, *, poll: Seconds | None = None, **options: Unpack[MirrorOptions]
) -> Watch[Folder]:
    """As `npamp_sdk.watch_mirror`."""
    return Watch(start("watch_mirror", _reading.folder, options, origin=origin, dir=dir, poll=poll))


async def verify(path: StrPath, **options: Unpack[VerifyOptions]) -> Folder:
    """As `npamp_sdk.verify`."""
    return await _result(start("verify", _reading.folder, options, path=path))


async def inspect(origin: StrPath, **options: Unpack[OriginOptions]) -> dict[str, Any]:
    """As `npamp_sdk.inspect`."""
    return await _result(start("inspect", _reading.claims, options, origin=origin))


async def add(name: str, origin: StrPath, **options: Unpack[AddOptions]) -> Approved:
    """As `npamp_sdk.add`."""
    return await _result(start("add", _reading.approved, options, name=name, origin=origin))


async def load(name: str, **options: Unpack[ProjectOptions]) -> Pin:
    """As `npamp_sdk.load`."""
    return await _result(start("load", _reading.pin, options, name=name))


async def sync(
    *, offline: bool = False, allow_command: bool = False, **options: Unpack[ProjectOptions]
) -> list[Synced]:
    """As `npamp_sdk.sync`."""
    return await _result(
        start("sync", _reading.all_synced, options, offline=offline, allow_command=allow_command)
    )


async def diff(
    *names: str, allow_command: bool = False, **options: Unpack[ProjectOptions]
) -> Changes:
    """As `npamp_sdk.diff`."""
    return await _result(
        start("diff", _reading.changes, options, names=names, allow_command=allow_command)
    )


async def compare(old: StrPath, new: StrPath, **options: Unpack[FolderOptions]) -> Changes:
    """As `npamp_sdk.compare`."""
    return await _result(start("compare", _reading.changes, options, old=old, new=new))


async def approve(*choices: str | Candidate, **options: Unpack[ProjectOptions]) -> list[Approved]:
    """As `npamp_sdk.approve`."""
    return await _result(
        start("approve", _reading.all_approved, options, choices=map(_choice, choices))
    )


async def keygen(
    alg: Literal["ed25519", "ml-dsa-87"], out: StrPath, *, passphrase: str | bytes | None = None
) -> KeyPair:
    """As `npamp_sdk.keygen`."""
    return await _result(
        start("keygen", _reading.key_pair, {}, alg=alg, out=out, passphrase=passphrase)
    )


async def publish(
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
) -> Published:
    """As `npamp_sdk.publish`."""
    return await _result(
        start(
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
    )


async def export(
    dir: StrPath,
    out: StrPath,
    *,
    prune: bool = False,
    force: bool = False,
    **options: Unpack[FolderOptions],
) -> Exported:
    """As `npamp_sdk.export`."""
    return await _result(
        start("export", _reading.exported, options, dir=dir, out=out, prune=prune, force=force)
    )


async def _result(call: Call[_T]) -> _T:
    try:
        return await _wait(call)
    finally:
        call.native.close()


async def _wait(call: Call[_T]) -> _T:
    loop = asyncio.get_running_loop()
    descriptor = call.native.fileno()
    readable = asyncio.Event()
    loop.add_reader(descriptor, readable.set)
    try:
        while True:
            try:
                return call.take()
            except Pending:
                readable.clear()
            await readable.wait()
    finally:
        loop.remove_reader(descriptor)
