"""The user's functions that a library may call run rewritten in place, for one trace."""

from __future__ import annotations

import dataclasses
import functools
import types
from collections.abc import Callable
from typing import Any

from inscope._context import MISSING, current, speaks_for_program
from inscope._rewrite import RewriteError
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._state.slots import Cell, ClassAttribute
from inscope._tracing.core import switch
from inscope._tracing.libraries import rewriting, stubs
from inscope._tracing.reads import access, lifting

_BINDERS = (staticmethod, classmethod)


@dataclasses.dataclass
class Swaps:
    """The functions whose code one trace has replaced. They act as before for other threads."""

    waiting: dict[int, list[Any]] = dataclasses.field(default_factory=dict)
    """By rewritten code, the functions to guard if a library turns out to call them."""
    swapped: list[Any] = dataclasses.field(default_factory=list)
    seen: set[Any] = dataclasses.field(default_factory=set)
    visited: dict[int, Any] = dataclasses.field(default_factory=dict)

    def activate(self, value: Any, even_its_class: bool = True) -> None:
        """Prepares the user's functions that a library can reach from `value`.

        This only saves time: the frame watcher catches any function that is not found here.
        """
        cls = type(value)
        if id(value) in self.visited or not (even_its_class or callable(value)):
            return
        self.visited[id(value)] = value
        if cls is types.FunctionType:
            if origins.origin_of(value) is Origin.USER:
                self.prepare(value)
                return
            cells = (Cell(cell).get() for cell in value.__closure__ or ())
            inner = [vars(value).get("__wrapped__"), *cells]
        elif issubclass(cls, type):
            bases = [base for base in value.__mro__ if origins.origin_of(base) is Origin.USER]
            inner = [member for base in bases for member in _functions_in(base)]
        elif cls is types.MethodType:
            inner = [value.__func__]
        elif cls is functools.partial:
            inner = [value.func, *value.args, *value.keywords.values()]
        else:
            inner = [cls]
        for part in inner:
            self.activate(part, even_its_class=False)

    def prepare(self, function: Any) -> None:
        """Has a function run rewritten, whoever calls it."""
        code = function.__code__
        if function in self.seen or function in rewriting.original_codes:
            return
        if switch.is_rewritten(code) or not stubs.suits(code):
            self.add(function)
        else:
            self._swap(
                function, stubs.stub_for(code, functools.partial(self._enter, function, code))
            )

    @speaks_for_program
    def _enter(self, function: Any, code: types.CodeType, /, *args: Any, **kwargs: Any) -> Any:
        """Takes the call from a stub."""
        if switch.is_tracing() and self.add(function):
            return function(*args, **kwargs)
        return rewriting.with_code(function, code)(*args, **kwargs)

    def _swap(self, function: Callable[..., Any], code: types.CodeType) -> None:
        if function not in rewriting.original_codes:
            self.swapped.append(function)
            rewriting.original_codes[function] = function.__code__
        function.__code__ = code

    def guard_callback(self, code: types.CodeType, owner: Any) -> None:
        self._guard_callers(code)
        for base in type(owner).__mro__:
            if origins.origin_of(base) is Origin.USER:
                found = access.read(ClassAttribute(base, code.co_name))
                if found is not MISSING:
                    current().paths.pin_identity(found)
                    return

    def add(self, function: Any) -> bool:
        if function in self.seen:
            return switch.is_rewritten(function.__code__)
        self.seen.add(function)
        try:
            code = rewriting.code_for(function)
        except RewriteError:
            return False
        if code is not function.__code__:
            self._swap(function, code)
        self.waiting.setdefault(id(code), []).append(function)
        return True

    def _guard_callers(self, code: types.CodeType) -> None:
        for function in self.waiting.pop(id(code), ()):
            defaults, keywords = rewriting.guard(function)
            if defaults is not function.__defaults__ or keywords:
                # The frame has the real defaults, not the lifted ones.
                for value in (*(defaults or ()), *(keywords or {}).values()):
                    lifting.pin_lifted(value)

    def restore(self) -> None:
        while self.swapped:
            function = self.swapped[-1]
            function.__code__ = rewriting.original_codes.get(function, function.__code__)
            rewriting.original_codes.pop(function, None)
            self.swapped.pop()


def takes_calls_from_stubs(code: types.CodeType) -> bool:
    return code is Swaps._enter.__code__


def caller_of(frame: types.FrameType) -> types.FrameType | None:
    """The frame that called a function, be it through a stub."""
    caller = frame.f_back
    if caller is None or not takes_calls_from_stubs(caller.f_code):
        return caller
    return caller.f_back and caller.f_back.f_back


def _functions_in(cls: type) -> list[Any]:
    found = []
    for member in vars(cls).values():
        if type(member) is property:
            found += [member.fget, member.fset]
        else:
            found.append(
                getattr(member, "__func__", member) if type(member) in _BINDERS else member
            )
    return [member for member in found if type(member) is types.FunctionType]
