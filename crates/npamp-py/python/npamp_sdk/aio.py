"""The same verbs for asyncio. Cancelling a task cancels its verb."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from . import _verbs
from ._call import INHERITED, Call, Ended, Pending, Updates, pause
from ._options import ProjectOptions
from .reports import Approved, Candidate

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
    "remove",
    "status",
    "sync",
    "update",
    "verify",
    "watch",
    "watch_mirror",
]

_P = ParamSpec("_P")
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


async def _wait(call: Call[_T]) -> _T:
    descriptor = call.native.fileno()
    while True:
        with suppress(Pending):
            return call.take()
        await _readable(descriptor)


async def _readable(descriptor: int) -> None:
    loop = asyncio.get_running_loop()
    readable = asyncio.Event()
    try:
        loop.add_reader(descriptor, readable.set)
    except NotImplementedError:
        # The loop that Windows has by default cannot watch a socket.
        await asyncio.to_thread(pause, descriptor)
        return
    try:
        await readable.wait()
    finally:
        loop.remove_reader(descriptor)


def _awaiting(verb: Callable[_P, Call[_T]]) -> Callable[_P, Coroutine[Any, Any, _T]]:
    @wraps(verb, assigned=INHERITED)
    async def run(*arguments: _P.args, **keywords: _P.kwargs) -> _T:
        call = verb(*arguments, **keywords)
        try:
            return await _wait(call)
        finally:
            call.native.close()

    return run


def _watching(verb: Callable[_P, Call[_T]]) -> Callable[_P, Watch[_T]]:
    @wraps(verb, assigned=INHERITED)
    def watch(*arguments: _P.args, **keywords: _P.kwargs) -> Watch[_T]:
        return Watch(verb(*arguments, **keywords))

    return watch


get = _awaiting(_verbs.get)
bundle = _awaiting(_verbs.bundle)
mirror = _awaiting(_verbs.mirror)
watch = _watching(_verbs.watch)
watch_mirror = _watching(_verbs.watch_mirror)
verify = _awaiting(_verbs.verify)
inspect = _awaiting(_verbs.inspect)
add = _awaiting(_verbs.add)
load = _awaiting(_verbs.load)
sync = _awaiting(_verbs.sync)
status = _awaiting(_verbs.status)
remove = _awaiting(_verbs.remove)
diff = _awaiting(_verbs.diff)
compare = _awaiting(_verbs.compare)
approve = _awaiting(_verbs.approve)
keygen = _awaiting(_verbs.keygen)
publish = _awaiting(_verbs.publish)
export = _awaiting(_verbs.export)


async def update(
    *names: str,
    ask: Callable[[Candidate], bool],
    allow_command: bool = False,
    **options: Unpack[ProjectOptions],
) -> list[Approved]:
    """As `npamp_sdk.update`."""
    changes, failure = await _awaiting(_verbs.review)(names, allow_command, options)
    approved = await approve(*_verbs.chosen(changes, ask), **options)
    if failure:
        raise failure
    return approved
