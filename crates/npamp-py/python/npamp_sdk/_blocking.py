"""The verbs that block their caller."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from . import _verbs
from ._call import INHERITED, Call, Ended, Updates
from ._options import ProjectOptions
from .reports import Approved, Candidate

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Watch(Updates[_T]):
    """An iterator of each update that verified. Close it, or use it in a `with` statement.

    A failure that waiting may mend is logged, and the watch goes on. Any other is raised, and ends
    it. A wait that is interrupted loses no update.
    """

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> _T:
        try:
            with self._asking() as call:
                return call.wait()
        except Ended:
            raise StopIteration from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _blocking(verb: Callable[_P, Call[_T]]) -> Callable[_P, _T]:
    @wraps(verb, assigned=INHERITED)
    def run(*arguments: _P.args, **keywords: _P.kwargs) -> _T:
        return verb(*arguments, **keywords).result()

    return run


def _watching(verb: Callable[_P, Call[_T]]) -> Callable[_P, Watch[_T]]:
    @wraps(verb, assigned=INHERITED)
    def watch(*arguments: _P.args, **keywords: _P.kwargs) -> Watch[_T]:
        return Watch(verb(*arguments, **keywords))

    return watch


get = _blocking(_verbs.get)
bundle = _blocking(_verbs.bundle)
mirror = _blocking(_verbs.mirror)
watch = _watching(_verbs.watch)
watch_mirror = _watching(_verbs.watch_mirror)
verify = _blocking(_verbs.verify)
inspect = _blocking(_verbs.inspect)
add = _blocking(_verbs.add)
load = _blocking(_verbs.load)
sync = _blocking(_verbs.sync)
status = _blocking(_verbs.status)
remove = _blocking(_verbs.remove)
diff = _blocking(_verbs.diff)
compare = _blocking(_verbs.compare)
approve = _blocking(_verbs.approve)
keygen = _blocking(_verbs.keygen)
publish = _blocking(_verbs.publish)
export = _blocking(_verbs.export)


def update(
    *names: str,
    ask: Callable[[Candidate], bool],
    allow_command: bool = False,
    **options: Unpack[ProjectOptions],
) -> list[Approved]:
    """Compares these pins, or all, and approves each changed one that `ask` agrees to.

    A renewal of the same documents is taken without a question. A pin's failure is raised once
    the others are done.
    """
    changes, failure = _verbs.review(names, allow_command, options).result()
    approved = approve(*_verbs.chosen(changes, ask), **options)
    if failure:
        raise failure
    return approved
