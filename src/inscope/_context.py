"""The current trace, and what it reads from the host as plain data: nodes and guards."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import operator
import sys
import threading
import types
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

from inscope.errors import CompileError, Frame, Site

if TYPE_CHECKING:
    from inscope._tracing.core.trace import Trace


T = TypeVar("T")
_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Missing:
    def __repr__(self) -> str:
        return "<missing>"


MISSING: Any = _Missing()
"""The value of a slot that is empty: an absent key or attribute, or an unbound name."""

PLAIN: frozenset[type] = frozenset(
    {int, float, bool, complex, str, bytes, type(None), range, type(...)}
)
"""Immutable types that hold no other object."""


class _PerThread(threading.local):
    trace: Trace | None = None
    falling_back = False
    host: Any = None


thread = _PerThread()

current: Callable[[], Trace] = functools.partial(getattr, thread, "trace")
"""Gives the trace that this thread is recording. Code that may run outside one asks `thread`.

It has no frame, which the frame watcher would have to look at.
"""


_makers: dict[str, Callable[[], Any]] = {}


class Locals:
    """What each module keeps for the length of one trace."""

    def __getattr__(self, key: str) -> Any:
        if key not in _makers:
            raise AttributeError(key)
        return vars(self).setdefault(key, _makers[key]())


class TraceLocal(Generic[T]):
    """A module's variable that has a value of its own in each trace, made when first read."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._key = f"local_{id(self)}"
        _makers[self._key] = make
        # Like `current`, it has no frame.
        self.get: Callable[[], T] = functools.partial(
            operator.attrgetter(f"trace.locals.{self._key}"), thread
        )

    def of(self, trace: Trace) -> T:
        return getattr(trace.locals, self._key)  # type: ignore[no-any-return]

    def set(self, value: T) -> None:
        setattr(current().locals, self._key, value)

    @contextlib.contextmanager
    def holding(self, value: T) -> Iterator[None]:
        """Sets the variable for the length of a block."""
        previous = self.get()
        self.set(value)
        try:
            yield
        finally:
            self.set(previous)


class Abort(BaseException):
    """Unwinds a trace. It is no `Exception`, so that the traced program does not catch it."""


def refuse(kind: str, reason: str, site: Site | None = None, remedy: str | None = None) -> NoReturn:
    """Gives up on the trace. The refusal sticks to it, whatever catches the exception."""
    trace = thread.trace
    if trace is None:
        raise CompileError(kind, "a callback", reason, site, remedy)
    if trace.refusal is None:
        trace.refusal = CompileError(
            kind, trace.name, reason + trace.context(), trace.site_to_blame(site), remedy
        )
        trace.refusal.frames = Frame.of_stack(sys._getframe())
    raise Abort


speaking_for_program: set[types.CodeType] = set()


def speaks_for_program(function: _Function) -> _Function:
    """Marks a function of ours that only lets Python, or a library, do what the program asked.

    An exception that arises in it is the program's own. Any other that our code does not `raise`
    itself is a fault of ours, and so a refusal.
    """
    speaking_for_program.add(function.__code__)
    return function


@dataclasses.dataclass(eq=False)
class Node:
    """An expression that the generated entry evaluates on each call.

    `template` is always our own text. Whatever comes from the user is among `operands`, and
    reaches generated code as data.
    """

    template: str
    operands: tuple[Any, ...]
    example: Any
    label: str
    name: str
    key: int
    """Equal for the same expression in every trace of one function."""
    lifted: Any = None
    """What the traced program sees in place of `example`, as a tuple of one, once it is read."""
    is_argument: bool = False
    spec: Any = None


@dataclasses.dataclass(eq=False)
class Guard:
    """A condition on nodes that must hold for the trace to be used again."""

    template: str
    operands: tuple[Any, ...]
    label: Any
    on_quantity: bool


class History:
    """The values that each path had in earlier traces of one function."""

    LIMIT = 100_000

    def __init__(self) -> None:
        self._seen: dict[Hashable, set[Hashable]] = {}

    def values(self, key: Hashable, value: Hashable, enough: int) -> set[Hashable]:
        """Adds `value`, and returns the distinct values so far, up to a few more than `enough`."""
        if len(self._seen) > self.LIMIT:
            self._seen.clear()
        seen = self._seen.setdefault(key, set())
        if len(seen) < enough + 8:
            seen.add(value)
        return seen | {value}

    def varies(self, key: Hashable, value: Hashable, enough: int) -> bool:
        return len(self.values(key, value, enough)) >= enough
