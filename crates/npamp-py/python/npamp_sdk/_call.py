"""Starting a verb on its own thread, and waiting for what it posts."""

from __future__ import annotations

import logging
import os
import selectors
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from . import _native
from .errors import Error, UsageError, _from_failure

T = TypeVar("T")

_LOGGER = logging.getLogger("npamp_sdk")
# A signal that reaches another thread does not end the main thread's wait.
_LONGEST_PAUSE_SECONDS = 0.1
# Windows has no `poll`, and elsewhere `select` fails for a descriptor above 1023.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Pending(Exception):
    """The verb has nothing yet. Its descriptor becomes readable when it has."""


class Ended(Exception):
    """The verb has nothing more."""


def pause(descriptor: int) -> None:
    """Returns once the descriptor is readable, or a moment has passed."""
    with _Selector() as selector:
        selector.register(descriptor, selectors.EVENT_READ)
        selector.select(_LONGEST_PAUSE_SECONDS)


class Call(Generic[T]):
    """A running verb, whose reports `read` gives their type."""

    def __init__(self, native: _native.Call, read: Callable[[Any], T]) -> None:
        self.native = native
        self._read = read

    def take(self) -> T:
        """Logs what the verb has said, and gives its next report without waiting."""
        while (message := self.native.take()) is not None:
            kind, content = message
            if kind == "report":
                return self._read(content)
            if kind == "failure":
                raise _from_failure(content)
            if kind == "end":
                raise Ended
            _LOGGER.log(content["level"], "%s", content["text"])
        raise Pending

    def wait(self) -> T:
        """Gives the next report. Meanwhile the GIL is free, and signal handlers run."""
        descriptor = self.native.fileno()
        while True:
            with suppress(Pending):
                return self.take()
            pause(descriptor)

    def result(self) -> T:
        """Gives the only report, and cancels the verb if the wait is interrupted."""
        try:
            return self.wait()
        finally:
            self.native.close()


class Updates(Generic[T]):
    """What the two kinds of watch have in common."""

    def __init__(self, call: Call[T]) -> None:
        self._call: Call[T] | None = call
        self._waiting = threading.Lock()

    def close(self) -> None:
        """Ends the watch, and with it any wait for an update. Any thread may call this."""
        call, self._call = self._call, None
        if call is not None:
            # The descriptor closes with the last reference, which a waiter may hold.
            call.native.cancel()

    @contextmanager
    def _asking(self) -> Iterator[Call[T]]:
        call = self._call
        if call is None:
            raise Ended
        if not self._waiting.acquire(blocking=False):
            raise RuntimeError("something else is already waiting for this watch")
        try:
            call.native.ask()
            yield call
        except (Ended, Error):
            self.close()
            raise
        finally:
            self._waiting.release()


def start(
    verb: str, read: Callable[[Any], T], options: Mapping[str, object], /, **named: object
) -> Call[T]:
    """Starts a verb. The native part checks each argument, and refuses one that it does not know."""
    if "origin" in named:
        named["origin_is_path"] = isinstance(named["origin"], os.PathLike)
    if (expires := named.get("expires")) is not None:
        named["expires"] = _unix_time(expires)
    if overridden := options.keys() & named.keys():
        raise TypeError(f"{verb}() got an unexpected keyword argument '{min(overridden)}'")
    arguments = {**options, **named}
    if isinstance(passphrase := arguments.get("passphrase"), str):
        arguments["passphrase"] = _encoded(passphrase)
    plain = {name: _plain(value) for name, value in arguments.items()}
    return Call(_native.Call(verb, plain, _LOGGER.getEffectiveLevel()), read)


def _unix_time(expires: object) -> float:
    """A number is refused, since it could be a date, seconds or days."""
    if isinstance(expires, timedelta):
        return time.time() + expires.total_seconds()
    if isinstance(expires, datetime):
        return expires.timestamp()
    raise TypeError("expires must be a datetime or a timedelta")


def _encoded(passphrase: str) -> bytes:
    """As the command would get it. A `UnicodeEncodeError` holds the text, so none may escape."""
    with suppress(UnicodeEncodeError):
        return os.fsencode(passphrase)
    raise UsageError("passphrase cannot be encoded in this locale; give it as bytes")


def _plain(value: object) -> object:
    """Runs whatever Python code it takes to read an argument, so that the native part runs none."""
    if value is None or isinstance(value, (str, bytes, int, float)):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [_plain(item) for item in value]
    return value


# What a public verb takes from its declaration. Its module stays its own, since pickle looks it up there.
INHERITED = ("__name__", "__qualname__", "__doc__", "__annotations__")
