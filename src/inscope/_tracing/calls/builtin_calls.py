"""The built-ins and standard functions that look inside their arguments, or call back."""

from __future__ import annotations

import bisect
import collections
import copy
import functools
import heapq
import operator
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from inscope._context import MISSING, current
from inscope._state import handlers, origins
from inscope._state.handlers import Handler
from inscope._state.origins import Origin
from inscope._tracing.calls import iterable_calls
from inscope._tracing.containers import copies, list_methods, mappings, pinning
from inscope._tracing.core import ops, prelude, refusals
from inscope._tracing.host import pure, text
from inscope._tracing.objects import (
    attributes,
    comparisons,
    expressions,
    subscripts,
)
from inscope._tracing.reads import access
from inscope._tracing.regions import branches
from inscope._values import choices, parts, scalars
from inscope._values.standins import ARITHMETIC, COMPARISONS, Choice

_REORDERING = (
    bisect.insort_left,
    bisect.insort_right,
    heapq.heappush,
    heapq.heappop,
    heapq.heapify,
    heapq.heapreplace,
    heapq.heappushpop,
)


def _class_of(value: Any) -> type:
    return ops.kind_of(value).python_type(value)


def _type(*args: Any) -> Any:
    if len(args) != 1:
        refusals.refuse_call(type)
    return choices.mapped(args[0], _class_of)


def _test(holds: Callable[..., bool]) -> Callable[..., Any]:
    def test(value: Any, *args: Any) -> Any:
        value = choices.narrow(value)
        if type(value) is Choice:
            return choices.where(value, lambda option: holds(option, *args))
        return holds(value, *args)

    return test


def _is_instance(value: Any, classes: Any) -> bool:
    cls = _class_of(value)
    if cls is type(value) or parts.is_tensor(value):
        return bool(refusals.as_python(isinstance, value, classes))
    return bool(refusals.as_python(issubclass, cls, classes))


def _getattr(owner: Any, name: Any, default: Any = MISSING) -> Any:
    name = pinning.pinned(name)
    if default is MISSING:
        return attributes.get(owner, name)
    try:
        with handlers.handling(Handler(lambda: AttributeError, False)):
            return attributes.get(owner, name, default)
    except AttributeError as error:
        refusals.refuse_if_internal(error)
        return default


@branches.on_each_option
def _hasattr(owner: Any, name: Any) -> Any:
    absent = object()
    return _test(lambda found: found is not absent)(_getattr(owner, name, absent))


def _vars(*owner: Any) -> Any:
    return attributes.get(owner[0], "__dict__") if owner else refusals.refuse_call(vars)


def _globals() -> Any:
    return access.globals_of(sys._getframe(1).f_globals)


def _id(value: Any) -> int:
    # Keras tells its losses apart by their ids, which in a loop are one for all the trips.
    is_librarys = (
        origins.module_origin(sys._getframe(1).f_globals.get("__name__")) is Origin.LIBRARY
    )
    if parts.belongs_to_graph(value) and not (is_librarys and len(current().journal.regions) == 1):
        refusals.refuse_call(id)
    current().paths.pin_identity(value)
    return id(value)


def _hash(value: Any) -> Any:
    method = attributes.special(value, "__hash__")
    return (
        ops.call(method)
        if method and not parts.belongs_to_graph(value)
        else hash(mappings.as_key(value))
    )


def _to_number(kind: Any) -> Callable[..., Any]:
    @branches.on_each_option
    def convert(*args: Any, **kwargs: Any) -> Any:
        is_object = len(args) == 1 and not (
            parts.belongs_to_graph(args[0]) or parts.is_dense(args[0])
        )
        if is_object and (method := attributes.special(args[0], f"__{kind.__name__}__")):
            return ops.call(method)
        return pure.call(kind, *args, **kwargs)

    return convert


@branches.on_each_option
def _round(value: Any, *digits: Any) -> Any:
    method = None if parts.belongs_to_graph(value) else attributes.special(value, "__round__")
    return ops.call(method, *digits) if method else pure.call(round, value, *digits)


def _made(function: Any) -> Callable[..., Any]:
    return lambda *args, **kwargs: current().made(function(*args, **kwargs))


def _operators() -> dict[Any, Callable[..., Any]]:
    names = [*ARITHMETIC, *COMPARISONS, *(f"i{name.rstrip('_')}" for name in ARITHMETIC)]
    return {
        **{getattr(operator, n): functools.partial(expressions.binary, n) for n in names},
        **{
            getattr(operator, n): functools.partial(expressions.unary, n)
            for n in ("neg", "pos", "invert", "abs")
        },
        abs: functools.partial(expressions.unary, "abs"),
        operator.getitem: subscripts.get_item,
        operator.setitem: subscripts.set_item,
        operator.contains: comparisons.contains,
        operator.is_: comparisons.identical,
        operator.truth: expressions.truth,
        operator.not_: lambda value: ops.negate(expressions.truth(value)),
        operator.itemgetter: iterable_calls.prelude_call(prelude.item_getter),
        operator.attrgetter: iterable_calls.prelude_call(prelude.attribute_getter),
        pow: lambda a, b, *m: pure.call(pow, a, b, *m) if m else expressions.binary("pow", a, b),
        divmod: lambda a, b: (
            expressions.binary("floordiv", a, b),
            expressions.binary("mod", a, b),
        ),
    }


def by_function() -> dict[Any, Callable[..., Any]]:
    return {
        **_operators(),
        **iterable_calls.by_function(),
        **{
            cls: _made(cls)
            for cls in (
                functools.partial,
                types.MethodType,
                types.MappingProxyType,
                property,
                staticmethod,
                classmethod,
            )
        },
        **{function: list_methods.on_a_copy(function) for function in _REORDERING},
        super: super,
        slice: slice,
        len: expressions.length,
        type: _type,
        isinstance: _test(_is_instance),
        callable: _test(callable),
        np.isscalar: _test(lambda value: np.isscalar(scalars.sample_of(value))),
        getattr: _getattr,
        hasattr: _hasattr,
        setattr: lambda owner, name, value: attributes.store(owner, pinning.pinned(name), value),
        delattr: lambda owner, name: attributes.store(owner, pinning.pinned(name), MISSING),
        vars: _vars,
        globals: _globals,
        id: _id,
        hash: _hash,
        bool: lambda value=False: expressions.truth(value),
        int: _to_number(int),
        float: _to_number(float),
        round: _round,
        str: text.to_str,
        repr: text.to_repr,
        format: text.formatted,
        vars(collections)["_count_elements"]: iterable_calls.prelude_call(prelude.count_elements),
        copy.copy: branches.on_each_option(copies.shallow),
        copy.deepcopy: branches.on_each_option(copies.deep),
    }
