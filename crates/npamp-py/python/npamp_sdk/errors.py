"""One exception for each exit status of the command."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, ClassVar

from ._options import KEYWORDS

if TYPE_CHECKING:
    from .reports import Changes

__all__ = [
    "CarriageError",
    "Changed",
    "ConnectError",
    "Error",
    "LocalError",
    "NotTrusted",
    "UsageError",
]


class Error(Exception):
    """A verb failed. Whatever it would have replaced stays as it was."""

    exit_status: ClassVar[int] = 1
    """The command's status for the same failure."""
    next_step: str | None = None
    """What to do about it, which is also the message's last line."""
    code: str | None = None
    """The protocol's name for it, such as `DigestMismatch`, if there is one."""
    changes: Changes | None = None
    """If a pin of a diff failed, the changes of the other pins."""


class LocalError(Error):
    """A file, key or project of this machine cannot be used."""


class UsageError(Error, ValueError):
    """An argument has a value that cannot be."""

    exit_status = 2


class ConnectError(Error):
    """The origin was not reached, or is not the one named."""

    exit_status = 3


class CarriageError(Error):
    """The origin was reached, but delivered nothing whole."""

    exit_status = 4


class NotTrusted(Error):
    """The documents do not meet the policy, or are not those that were approved."""

    exit_status = 5


class Changed(Error):
    """An origin no longer has the octets that were approved."""

    exit_status = 6


_BY_STATUS = {kind.exit_status: kind for kind in Error.__subclasses__()}


def _from_failure(failure: dict[str, Any]) -> Error:
    message, step = failure["message"], failure["next_step"]
    if step is not None:
        step = re.sub(r"`[^`]*`|--([a-z-]+)(?: [A-Z]+\b)?", _as_keyword, step)
        message += f"\n  next: {step}"
    error = _BY_STATUS.get(failure["exit_status"], Error)(message)
    error.next_step = step
    error.code = failure["code"]
    return error


def _as_keyword(found: re.Match[str]) -> str:
    """The steps name the command's flags. One that is part of a quoted command stays."""
    keyword = (found[1] or "").replace("-", "_")
    return f"{keyword}=" if keyword in KEYWORDS else found[0]
