"""The one way back into the interpreter, for the parts of the tracer that lie below it.

A rule for one kind of value often needs Python's semantics for another: `defaultdict` calls its
factory, and `len` of a list adds stand-ins. It asks here, and so imports nothing from above.
A *test* is a bool, or a `Dynamic` one.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from inscope._context import current, speaks_for_program
from inscope._tracing.core import unwatched
from inscope._tracing.core.kinds import Kind
from inscope._values import arithmetic
from inscope._values.standins import Dynamic

Test = bool | Dynamic


class Interpreter(Protocol):
    """What `operators` supplies, for the length of a trace."""

    def kind_of(self, value: object) -> Kind: ...
    def callee(self, function: Any) -> Callable[..., Any]: ...
    def getattr(self, owner: Any, name: str) -> Any: ...
    def special(self, value: Any, name: str) -> Any: ...
    def unary(self, name: str, operand: Any) -> Any: ...
    def binary(self, name: str, left: Any, right: Any) -> Any: ...
    def test(self, value: Any) -> Any: ...
    def in_(self, item: Any, container: Any) -> Any: ...
    def iterate(self, iterable: Any) -> Iterator[Any]: ...
    def entries_of(self, iterable: Any) -> Sequence[Any]: ...
    def call_pure(self, function: Any, /, *args: Any, **kwargs: Any) -> Any: ...
    def call_library(self, function: Any, /, *args: Any, **kwargs: Any) -> Any: ...
    def run_unrewritten(self, function: Any, /, *args: Any, **kwargs: Any) -> Any: ...
    def absorb(self, value: Any) -> Any: ...


def kind_of(value: object) -> Kind:
    return current().interpreter.kind_of(value)


def callee(function: Any) -> Callable[..., Any]:
    """What is called in place of `function`."""
    return current().interpreter.callee(function)


@speaks_for_program
def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Even within `closed.call` it is watched, since `function` may be the program's."""
    if sys.gettrace() is None:
        return unwatched.watched(callee(function), *args, **kwargs)
    return callee(function)(*args, **kwargs)


def get_attribute(owner: Any, name: str) -> Any:
    return current().interpreter.getattr(owner, name)


def special(value: Any, name: str) -> Any:
    """A special method that is written in Python, bound to `value`; else None."""
    return current().interpreter.special(value, name)


def binary(name: str, left: Any, right: Any) -> Any:
    """The function of that name in `operator`."""
    return current().interpreter.binary(name, left, right)


def truth(value: Any) -> Any:
    """The test that `if value` makes."""
    return current().interpreter.test(value)


def negate(test: Test) -> Test:
    return (not test) if isinstance(test, bool) else arithmetic.negation(test)


def contains(container: Any, item: Any) -> Any:
    return current().interpreter.in_(item, container)


def iterate(iterable: Any) -> Iterator[Any]:
    return current().interpreter.iterate(iterable)


def entries_of(iterable: Any) -> Sequence[Any]:
    """All the items of an iterable, as entries of a list."""
    return current().interpreter.entries_of(iterable)


def call_pure(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Calls a function that depends only on its arguments, as soon as those are known."""
    return current().interpreter.call_pure(function, *args, **kwargs)


def call_library(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Calls a library's function, with arguments that it can read."""
    return current().interpreter.call_library(function, *args, **kwargs)


def run_unrewritten(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Calls code that is not rewritten, with the arguments as they are."""
    return current().interpreter.run_unrewritten(function, *args, **kwargs)


def absorb(value: Any) -> Any:
    """What code that is not rewritten has returned, as the program sees it."""
    return current().interpreter.absorb(value)
