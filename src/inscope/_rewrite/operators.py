"""The operators that rewritten code calls, each doing only what Python does.

This class is the protocol between the rewriter and the tracer, and it is what rewritten code runs
on when no trace is active.

A *block* is a run of statements moved into a function of no arguments. It shares the locals of
the original function through cells, and returns a *signal* that says how it ended: `None` (it
fell through), `Jump.BREAK`, `Jump.CONTINUE`, or `(value,)` for a `return`.

A *name* is a function `lambda: x`. Its code and closure tell which cell or global `x` is.

A *scope* is a pair `(lambda: (a, b), lambda: (c,))` that is never called. The closures hold the
cells of the locals that a statement may bind or delete: first those that may be read afterwards
(or on a later trip of the loop), then those that cannot be.
"""

from __future__ import annotations

import builtins
import contextlib
import enum
import functools
import operator
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

Block = Callable[[], Any]
Name = Callable[[], Any]
Scope = tuple[Callable[[], Any], Callable[[], Any]]


class Jump(enum.Enum):
    BREAK = enum.auto()
    CONTINUE = enum.auto()


CONVERSIONS: dict[str, Callable[[Any], str]] = {"s": str, "r": repr, "a": ascii}


class Operators:
    BREAK, CONTINUE = Jump.BREAK, Jump.CONTINUE

    # Names

    def enter(self, locals_: Name, *packs: Any) -> None:
        """Starts every function: a closure over all its locals, then its `*args` and `**kwargs`."""

    def load_global(self, name: str, *attributes: str) -> Any:
        """Reads a global or a builtin of the calling frame, and then each attribute in turn."""
        return global_of(sys._getframe(1), name, *attributes)

    def load(self, name: Name) -> Any:
        """Reads what may be a variable of an enclosing function, and else is a global."""
        return name()

    def bound_local(self, value: Any, name: str) -> Any:
        """Follows the read of a local that a block may bind, and that every path has bound."""
        return value

    def local(self, name: Name) -> Any:
        """Reads a local that may be unbound, or that an inner function may bind."""
        try:
            return name()
        except NameError:
            raise unbound_local(name.__code__.co_freevars[0]) from None

    def store(self, name: Name, value: Any) -> Any:
        """Binds a name that the user declared `global` or `nonlocal`, and returns the value."""
        if name.__closure__:
            name.__closure__[0].cell_contents = value
        else:
            name.__globals__[name.__code__.co_names[0]] = value
        return value

    def delete(self, name: Name) -> None:
        """Unbinds a name that the user declared `global` or `nonlocal`."""
        name()
        if name.__closure__:
            del name.__closure__[0].cell_contents
        else:
            del name.__globals__[name.__code__.co_names[0]]

    def imported(self, here: Name, module: str, level: int, name: str, value: Any) -> Any:
        """Follows `from module import name`, whose result `value` is then bound again."""
        return value

    # Objects

    def new(self, value: Any) -> Any:
        """Receives each list, dict, set, function and generator expression as it is made."""
        return value

    def callee(self, function: Any) -> Any:
        """`f(x)` becomes `callee(f)(x)`."""
        return function

    def getattr(self, owner: Any, name: str) -> Any:
        return builtins.getattr(owner, name)

    def setattr(self, value: Any, owner: Any, name: str) -> None:
        builtins.setattr(owner, name, value)

    def delattr(self, owner: Any, name: str) -> None:
        builtins.delattr(owner, name)

    def getitem(self, owner: Any, key: Any) -> Any:
        return owner[key]

    def setitem(self, value: Any, owner: Any, key: Any) -> None:
        owner[key] = value

    def delitem(self, owner: Any, key: Any) -> None:
        del owner[key]

    def slice(self, start: Any, stop: Any, step: Any) -> Any:
        return builtins.slice(start, stop, step)

    # Expressions

    def unary(self, name: str, operand: Any) -> Any:
        """`name` is `neg`, `pos` or `invert`."""
        return builtins.getattr(operator, name)(operand)

    def binary(self, name: str, left: Any, right: Any) -> Any:
        """`name` is a function of `operator`: `add`, `iadd`, `and_`, `lt`, `eq` and so on."""
        return builtins.getattr(operator, name)(left, right)

    def is_(self, left: Any, right: Any) -> Any:
        return left is right

    def in_(self, item: Any, container: Any) -> Any:
        return item in container

    def not_(self, value: Any) -> Any:
        return not value

    def test(self, value: Any) -> Any:
        """The truth of an operand of `and` or `or` whose value is only tested."""
        return bool(value)

    def and_(self, left: Any, right: Block, scope: Scope | None) -> Any:
        return left and right()

    def or_(self, left: Any, right: Block, scope: Scope | None) -> Any:
        return left or right()

    def format(self, value: Any, conversion: str | None, spec: Any) -> Any:
        """One field of an f-string. `conversion` is a key of `CONVERSIONS`."""
        return builtins.format(CONVERSIONS[conversion](value) if conversion else value, spec)

    def join(self, *parts: Any) -> Any:
        return "".join(parts)

    def spread(self, iterable: Any) -> Iterable[Any]:
        """The operand of `*` in a call or a set."""
        return iterable  # type: ignore[no-any-return]

    def splice(self, iterable: Any) -> Iterable[Any]:
        """The operand of `*` in a list, a tuple, `zip` or `map_structure`: it is not counted."""
        return iterable  # type: ignore[no-any-return]

    def mapping(self, mapping: Any) -> Any:
        """The operand of `**` in a call or a display."""
        return mapping

    def unpack(self, iterable: Any, count: int, star: int | None) -> Iterable[Any]:
        """What Python unpacks into `count` targets, the one at index `star` being starred."""
        return iterable  # type: ignore[no-any-return]

    def generator(self, lazy: Callable[[Any], Any], listed: Callable[[Any], Any], over: Any) -> Any:
        """A generator expression that is an argument of a call. `over` is its first iterable.

        `lazy(over)` is the generator, and `listed(over)` the same as a list comprehension.
        """
        return lazy(iter(over))

    # Control flow

    def if_(self, test: Any, body: Block, orelse: Block | None, scope: Scope | None) -> Any:
        """An `if` statement, or a conditional expression, whose blocks return its value."""
        if test:
            return body()
        return orelse() if orelse else None

    def then(self, signal: Any, rest: Block, scope: Scope | None) -> Any:
        """Runs the statements after one that may have jumped."""
        return rest() if signal is None else signal

    def for_(
        self, iterable: Any, body: Callable[[Any], Any], orelse: Block | None, scope: Scope | None
    ) -> Any:
        for item in iterable:
            signal = body(item)
            if signal is not None and signal is not Jump.CONTINUE:
                return None if signal is Jump.BREAK else signal
        return orelse() if orelse else None

    def while_(self, test: Block, body: Block, orelse: Block | None, scope: Scope | None) -> Any:
        while test():
            signal = body()
            if signal is not None and signal is not Jump.CONTINUE:
                return None if signal is Jump.BREAK else signal
        return orelse() if orelse else None

    def result(self, signal: Any) -> Any:
        """Turns the signal of a function's body into its result, in the function's own frame."""
        return None if signal is None else signal[0]

    def trying(self, caught: Block | None, has_finally: bool, recovers: bool) -> Any:
        """A context manager around the code whose exceptions a `try` statement would see.

        `caught()` gives a tuple of what the handlers name, `BaseException` for a bare one.
        `recovers` is False if each of them always ends by raising.
        """
        return contextlib.nullcontext()

    def manager(self, manager: Any) -> Any:
        """`with m` becomes `with manager(m)`."""
        return manager

    # Control flow that stays native, because it holds a `yield`

    def truth(self, value: Any) -> bool:
        return bool(value)

    def iterate(self, iterable: Any) -> Iterator[Any]:
        return iter(iterable)  # type: ignore[no-any-return]

    def is_driven(self) -> bool:
        """Starts a generator. If true, it gives its items to `sink()` and yields none."""
        return False

    def sink(self) -> Callable[[Any], Any]:
        raise RuntimeError("No generator is driven.")

    def jumped(self, signal: Any) -> bool:
        """Whether a `finally` block ended in a jump, which then replaces any exception."""
        return signal is not None


def global_of(frame: types.FrameType, name: str, *attributes: str) -> Any:
    for namespace in (frame.f_globals, frame.f_builtins):
        try:
            value = namespace[name]
        except KeyError:
            continue
        return functools.reduce(getattr, attributes, value)
    raise undefined(name)


def undefined(name: str) -> NameError:
    return NameError(f"name {name!r} is not defined", name=name)


def unbound_local(name: str) -> UnboundLocalError:
    return UnboundLocalError(
        f"cannot access local variable {name!r} where it is not associated with a value"
    )
