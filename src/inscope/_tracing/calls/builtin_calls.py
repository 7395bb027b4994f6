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
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from inscope._context import MISSING, PLAIN, current
from inscope._state import handlers, origins
from inscope._state.handlers import Handler
from inscope._state.origins import Origin
from inscope._tracing.calls import iterable_calls, standard_calls
from inscope._tracing.containers import copies, list_methods, mappings, pinning
from inscope._tracing.core import ops, prelude, refusals, sites
from inscope._tracing.host import pure, text
from inscope._tracing.objects import (
    attributes,
    comparisons,
    expressions,
    proxies,
    subscripts,
)
from inscope._tracing.reads import access, variable_inputs
from inscope._tracing.regions import branches
from inscope._values import choices, parts, scalars
from inscope._values.standins import ARITHMETIC, COMPARISONS, Choice, Deferred, is_stand_in

_BUILT_IN = frozenset(map(id, (*PLAIN, list, tuple, dict)))
_REORDERING = (
    heapq.heappush,
    heapq.heappop,
    heapq.heapify,
    heapq.heapreplace,
    heapq.heappushpop,
)


def _class_of(value: Any) -> type:
    return ops.kind_of(value).python_type(value)


def _type(*args: Any) -> Any:
    if len(args) == 1:
        variable_inputs.reveal(args[0])
        return choices.mapped(args[0], _class_of)
    name, bases, namespace = pinning.pinned(args)
    frame = sites.user_frame()
    module = {"__module__": frame.f_globals.get("__name__") if frame else None}
    return current().made(refusals.as_python(type, name, bases, module | namespace))


def _test(holds: Callable[..., bool]) -> Callable[..., Any]:
    def test(value: Any, *args: Any) -> Any:
        value = choices.narrow(value)
        if type(value) is Choice:
            return choices.where(value, lambda option: holds(option, *args))
        return holds(value, *args)

    return test


def _is_instance(value: Any, classes: Any) -> bool:
    if id(type(value)) in _BUILT_IN:
        return bool(refusals.as_python(isinstance, value, classes))
    cls = _class_of(value)
    is_proxy = issubclass(cls, (*weakref.ProxyTypes, *proxies.WRAPPERS))
    if is_proxy or origins.is_users_callable(origins.lookup(cls, "__getattribute__")):
        # Python asks the object for its class, if its type is no match.
        matches = refusals.as_python(issubclass, cls, classes)
        return bool(matches or issubclass(attributes.get(value, "__class__"), classes))
    if cls is type(value) or parts.is_tensor(value):
        return bool(refusals.as_python(isinstance, value, classes))
    return bool(refusals.as_python(issubclass, cls, classes))


def _is_scalar(value: Any) -> bool:
    if type(value) is Deferred:
        return issubclass(_class_of(value), (str, bytes, np.generic))
    return np.isscalar(scalars.sample_of(value))


def _getattr(owner: Any, name: Any, default: Any = MISSING) -> Any:
    name = pinning.pinned(name)
    if default is MISSING:
        return attributes.get(owner, name)
    if type(owner) is Deferred:
        _class_of(owner)  # It refuses if only the graph can tell.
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
    variable_inputs.reveal(value)
    current().paths.pin_identity(value)
    return id(value)


def _hash(value: Any) -> Any:
    method = attributes.special(value, "__hash__")
    return (
        ops.call(method)
        if method and not parts.belongs_to_graph(value)
        else hash(mappings.as_key(value))
    )


READING_THE_FRAME: dict[Any, Callable[..., Any]] = {super: super, globals: _globals, id: _id}
"""These are called straight from the program's frame."""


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
def _round(number: Any, ndigits: Any = None) -> Any:
    digits = () if ndigits is None else (ndigits,)
    method = None if parts.belongs_to_graph(number) else attributes.special(number, "__round__")
    return ops.call(method, *digits) if method else pure.call(round, number, *digits)


def _pow(base: Any, exp: Any, mod: Any = None) -> Any:
    return expressions.binary("pow", base, exp) if mod is None else pure.call(pow, base, exp, mod)


def _dir(owner: Any) -> Any:
    if not parts.belongs_to_graph(owner) and attributes.has_attributes(owner):
        mappings.keys(access.attributes_of(owner))
    return pure.inspect_now(dir, owner)


def _is_callable(value: Any) -> bool:
    return (
        origins.lookup(_class_of(value), "__call__") is not None
        if is_stand_in(value)
        else callable(value)
    )


def _insert(function: Callable[..., Any], /, a: Any, *args: Any, **kwargs: Any) -> Any:
    return list_methods.on_a_copy(function)(a, *args, **kwargs)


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
        operator.methodcaller: iterable_calls.prelude_call(prelude.method_caller),
        operator.concat: functools.partial(expressions.binary, "add"),
        operator.iconcat: functools.partial(expressions.binary, "iadd"),
        operator.inv: functools.partial(expressions.unary, "invert"),
        operator.is_not: lambda a, b: ops.negate(comparisons.identical(a, b)),
        operator.delitem: lambda owner, key: subscripts.set_item(owner, key, MISSING),
        pow: _pow,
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
            cls: standard_calls.made(cls)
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
        dir: _dir,
        slice: slice,
        len: expressions.length,
        type: _type,
        isinstance: _test(_is_instance),
        callable: _test(_is_callable),
        np.isscalar: lambda element: _test(_is_scalar)(element),
        getattr: _getattr,
        hasattr: _hasattr,
        setattr: lambda owner, name, value: attributes.store(owner, pinning.pinned(name), value),
        delattr: lambda owner, name: attributes.store(owner, pinning.pinned(name), MISSING),
        vars: _vars,
        hash: _hash,
        bool: lambda value=False: expressions.truth(value),
        int: _to_number(int),
        float: _to_number(float),
        round: _round,
        str: text.to_str,
        repr: text.to_repr,
        format: text.formatted,
        vars(collections)["_count_elements"]: iterable_calls.prelude_call(prelude.count_elements),
        **{f: functools.partial(_insert, f) for f in (bisect.insort_left, bisect.insort_right)},
        copy.copy: lambda x: branches.on_each_option(copies.shallow)(x),
        copy.deepcopy: lambda x, memo=None: branches.on_each_option(copies.deep)(x, memo),
    }
