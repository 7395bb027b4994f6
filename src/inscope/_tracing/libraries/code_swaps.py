"""The user's functions that a library may call run rewritten in place, for one trace."""

from __future__ import annotations

import dataclasses
import functools
import types
from typing import Any

from inscope._context import MISSING, current
from inscope._rewrite import RewriteError
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._state.slots import ClassAttribute
from inscope._tracing.core import switch
from inscope._tracing.libraries import rewriting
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

    def activate(self, value: Any, depth: int = 3) -> None:
        """Rewrites in place the user's functions that a library can reach from `value`."""
        cls = type(value)
        if id(value) in self.visited or not depth or not (callable(value) or depth == 3):
            return
        self.visited[id(value)] = value
        if cls is types.FunctionType:
            if origins.origin_of(value) is Origin.USER:
                self.add(value)
                return
            inner = [vars(value).get("__wrapped__")]
        elif issubclass(cls, type):
            bases = [base for base in value.__mro__ if origins.origin_of(base) is Origin.USER]
            inner, depth = [member for base in bases for member in _functions_in(base)], depth + 1
        elif cls is types.MethodType:
            inner = [value.__func__]
        else:
            inner = [value.func] if cls is functools.partial else [cls]
        for part in inner:
            self.activate(part, depth - 1)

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
            code = switch.rewriter.rewrite(function)
        except RewriteError:
            return False
        if code is not function.__code__:
            self.swapped.append(function)
            rewriting.original_codes[function] = function.__code__
            function.__code__ = code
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
