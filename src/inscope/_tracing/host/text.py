"""Strings made from values. The text of a tensor is made once the graph has run."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any

from inscope._context import PLAIN, speaks_for_program
from inscope._state import origins
from inscope._tracing.core import ops
from inscope._tracing.host import pure, variable_text
from inscope._tracing.libraries import rewriting
from inscope._tracing.regions import branches
from inscope._values import choices, parts
from inscope._values.standins import Choice, Deferred, Dynamic, is_stand_in

_UNKNOWN = "<a tensor's value>"


def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A pure function that gives text."""
    with variable_text.is_wanted.holding(True):
        return pure.call_giving(str, function, args, kwargs)


def _users_method(value: Any, name: str) -> Any:
    found = origins.lookup(type(value), name)
    if is_stand_in(value) or origins.origin_of(found) is not origins.Origin.USER:
        return None
    is_generated = hasattr(found, "__wrapped__") or rewriting.is_generated(found)
    return None if is_generated else ops.special(value, name)


def _is_label(value: Any) -> bool:
    return type(value) is Choice and all(type(o) in PLAIN for o in value.options.values())


def to_repr(value: Any) -> Any:
    method = _users_method(value, "__repr__")
    return ops.call(method) if method else call(repr, value)


def to_str(*args: Any, **kwargs: Any) -> Any:
    if len(args) != 1 or kwargs:
        return call(str, *args, **kwargs)
    value = branches.resolve(args[0])
    if _is_label(value):
        return choices.mapped(value, str)
    if type(value) is Dynamic and value.kind is str:
        return value
    if method := _users_method(value, "__str__"):
        return ops.call(method)
    is_default = origins.lookup(type(value), "__str__") is object.__str__
    return to_repr(value) if is_default and _users_method(value, "__repr__") else call(str, value)


def formatted(value: Any, spec: Any = "") -> Any:
    if method := _users_method(value, "__format__"):
        return ops.call(method, spec)
    is_default = origins.lookup(type(value), "__format__") is object.__format__
    is_default &= not parts.is_tensor_like(value)
    if type(spec) is str and not spec and (is_default or _is_label(choices.narrow(value))):
        return to_str(value)
    return call(builtins.format, value, spec)


def field(value: Any, conversion: str | None, spec: Any) -> Any:
    """One field of an f-string."""
    if conversion is not None:
        value = {"s": to_str, "r": to_repr}.get(conversion, lambda v: call(ascii, v))(value)
    return formatted(value, spec)


def join(*pieces: Any) -> Any:
    labels = [piece for piece in pieces if type(piece) is not str]
    if len(labels) == 1 and _is_label(labels[0]):
        return choices.mapped(
            labels[0], lambda o: "".join(o if p is labels[0] else p for p in pieces)
        )
    return call(joined, "", pieces) if labels else "".join(pieces)


@speaks_for_program
def joined(separator: Any, pieces: Any) -> Any:
    return separator.join(pieces)


def sketch(value: Any) -> Any:
    """Text for a message that an op holds, with a mark in place of each tensor's value."""
    if type(value) is not Deferred or value.kind is not str:
        return value
    if value.function is joined and type(value.args[1]) is tuple:
        pieces = map(sketch, value.args[1])
        return value.args[0].join(p if type(p) is str else _UNKNOWN for p in pieces)
    return _UNKNOWN
