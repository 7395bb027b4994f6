"""What stands in for a function that is not rewritten: a handler of its own, or its rule's."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from typing import Any

from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing.calls import builtin_calls, listed, standard_calls, tensorflow_calls
from inscope._tracing.calls.listed import Rule
from inscope._tracing.core import refusals
from inscope._tracing.host import effects, pure, readings, seeded, text
from inscope._tracing.libraries import crossing

_BY_RULE: dict[Rule, Callable[..., Any]] = {
    Rule.PURE: pure.call,
    Rule.TEXT: text.call,
    Rule.INSPECTS: pure.inspect_now,
    Rule.FILLS: pure.fill,
    Rule.SEEDED: seeded.make,
    Rule.DRAWS: seeded.draw,
    Rule.REPLAYED: effects.call,
    Rule.READ: readings.read,
    Rule.TRUSTED: crossing.call,
}


def is_rewritten(function: Callable[..., Any]) -> bool:
    return listed.rule_of(function) is Rule.REWRITTEN


def special_handler(function: Callable[..., Any]) -> Callable[..., Any] | None:
    """What stands in for a function that must see the trace's values as the program does."""
    return _special_handlers().get(id(function)) or tensorflow_calls.handler(function)


@functools.cache
def _special_handlers() -> dict[int, Callable[..., Any]]:
    handlers = {id(function): checked(handler) for function, handler in own_handlers().items()}
    return handlers | {id(f): handler for f, handler in builtin_calls.READING_THE_FRAME.items()}


def own_handlers() -> dict[Any, Callable[..., Any]]:
    return builtin_calls.by_function() | standard_calls.by_function()


def checked(handler: Callable[..., Any]) -> Callable[..., Any]:
    """Calls a handler from a frame of ours.

    Arguments that it does not take are then a fault of ours, and so a refusal. Called from the
    program's own frame, it would raise a `TypeError` that looks like the program's.
    """
    return lambda *args, **kwargs: handler(*args, **kwargs)


def handler(function: Callable[..., Any], listed_as: object = None) -> Callable[..., Any]:
    """The handler of a function's rule. A class method is `listed_as` its unbound form."""
    rule = listed.rule_of(listed_as or function)
    if rule is Rule.REFUSED and _origin_of_code(function) in (Origin.LIBRARY, Origin.OURS):
        return functools.partial(crossing.call, function)
    return functools.partial(_BY_RULE.get(rule, refusals.refuse_call), function)


def _origin_of_code(function: Any) -> Origin:
    """Every function in C has the same class, so it goes by its own class or module."""
    if type(function) in (types.MethodDescriptorType, types.WrapperDescriptorType):
        return origins.origin_of(function.__objclass__)
    if not issubclass(type(function), (types.BuiltinFunctionType, types.MethodWrapperType)):
        return origins.origin_of(function)
    if module := getattr(function, "__module__", None):
        return origins.module_origin(module)
    return origins.origin_of(function.__self__)
