"""Running a Python function rewritten, as a copy that shares its cells and globals."""

from __future__ import annotations

import operator
import types
from collections.abc import Callable
from typing import Any

from inscope._context import Node, TraceLocal, current, refuse
from inscope._rewrite import RewriteError
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing.containers import mappings
from inscope._tracing.core import ops, switch, unwatched
from inscope._tracing.reads import lifting

_copies: TraceLocal[dict[int, tuple[tuple[Any, ...], types.FunctionType]]] = TraceLocal(dict)
"""By the id of an old function, what its copy was made from, and the copy."""


@unwatched.always
def rewritten(function: Any) -> Callable[..., Any]:
    """A function with the same cells and globals, rewritten code, and defaults that are lifted."""
    source, made = _copies.get().get(id(function), ((), None))
    if made is not None and all(map(operator.is_, source, _source_of(function))):
        return made
    try:
        code = code_for(function)
    except RewriteError as error:
        reason = f"`{function.__qualname__}` cannot be rewritten: {error}."
        refuse("no-source", reason)
    defaults, keyword_defaults = guard(function)
    if code is function.__code__ and defaults is function.__defaults__ and not keyword_defaults:
        return function  # type: ignore[no-any-return]
    made = with_code(function, code)
    made.__defaults__, made.__kwdefaults__ = defaults, keyword_defaults
    current().lend(made, function)
    if not keyword_defaults and current().paths.find(function) is not None:
        _copies.get()[id(function)] = _source_of(function), made
    return made


def _source_of(function: types.FunctionType) -> tuple[Any, ...]:
    return function, function.__code__, function.__defaults__, function.__kwdefaults__


def with_code(function: types.FunctionType, code: types.CodeType) -> types.FunctionType:
    made = types.FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    made.__kwdefaults__, made.__qualname__ = function.__kwdefaults__, function.__qualname__
    made.__dict__, made.__module__ = function.__dict__, function.__module__
    made.__doc__, made.__annotations__ = function.__doc__, function.__annotations__
    return made


@unwatched.always
def code_for(function: types.FunctionType) -> types.CodeType:
    """The rewritten code of a function, whose own may be swapped out. Raises `RewriteError`."""
    code = original_code(function)
    return switch.rewriter.rewrite(
        function if code is function.__code__ else with_code(function, code)
    )


def original_code(function: types.FunctionType) -> types.CodeType:
    return original_codes.get(function, function.__code__)


def is_generated(function: Callable[..., Any]) -> bool:
    """Whether `dataclasses` or `namedtuple` wrote this method, so that it has no source."""
    code = function.__code__
    is_method = function.__name__.startswith("__") and code.co_argcount > 0
    return bool(is_method and code.co_filename == "<string>" and code.co_varnames[0] in _SELVES)


_SELVES = ("self", "_cls", "__dataclass_self__")


def guard(function: Callable[..., Any]) -> tuple[Any, dict[str, Any] | None]:
    """Gives paths to an old function's cells, guards its code, and lifts its defaults."""
    trace = current()
    if trace.journal.birth(function) or origins.origin_of(function) is not Origin.USER:
        return function.__defaults__, function.__kwdefaults__
    if trace.paths.find(function) is None and _has_new_cells(function):
        return function.__defaults__, function.__kwdefaults__
    node = trace.paths.find(function) or trace.paths.fixed(function)
    _guard_code(node)
    for index, cell in enumerate(function.__closure__ or ()):
        label = function.__code__.co_freevars[index]
        found = trace.paths.node("{0}.__closure__[{1}]", node, index, example=cell, label=label)
        trace.paths.register(cell, found)
    defaults = function.__defaults__ and _part(node, "__defaults__")
    keyword_defaults = function.__kwdefaults__ and mappings.certain(_part(node, "__kwdefaults__"))
    return defaults, keyword_defaults


def _has_new_cells(function: Callable[..., Any]) -> bool:
    return any(current().journal.birth(cell) for cell in function.__closure__ or ())


def _guard_code(node: Node) -> None:
    paths, function = current().paths, node.example
    code = original_code(function)
    label = f"the code of {node.label}"
    paths.guard("{0}.__code__ is {1} or {2}({0}) is {1}", node, code, _swapped_out, label=label)
    paths.guard("{0}.__globals__ is {1}", node, function.__globals__, label=label)


def _part(node: Node, name: str) -> Any:
    value = getattr(node.example, name)
    label = f"the defaults of {node.label}"
    return lifting.lift(current().paths.node(f"{{0}}.{name}", node, example=value, label=label))


original_codes: dict[Any, types.CodeType] = {}
"""The code of each function that runs rewritten in place for the length of a trace."""
_swapped_out = original_codes.get  # One object, so that equal guards are found to be equal.


def parts_of_partial(function: Any) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    node = current().paths.find(function)
    if node is None:
        return function.func, function.args, function.keywords
    target, args, keywords = (lifting.lift_attribute(node, n) for n in ("func", "args", "keywords"))
    return target, args, mappings.certain(keywords)


def rewritten_even_if_library(function: Callable[..., Any]) -> Callable[..., Any]:
    is_python = type(function) is types.FunctionType
    if is_python and origins.module_of(function).partition(".")[0] in origins.KERAS_PACKAGES:
        return rewritten(function)
    return ops.callee(function)
