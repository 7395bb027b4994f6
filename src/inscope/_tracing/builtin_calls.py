"""The built-ins and standard functions that look inside their arguments, or call back."""

from __future__ import annotations

import bisect
import collections
import copy
import functools
import heapq
import itertools
import math
import operator
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat.execution import EagerTensor
from inscope._context import MISSING, PLAIN, current
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing import (
    attributes,
    branches,
    calls,
    comparisons,
    copies,
    expressions,
    iteration,
    lifting,
    list_methods,
    mappings,
    members,
    prelude,
    pure,
    sequences,
    sources,
    stacks,
    text,
)
from inscope._tracing.trace import Handler
from inscope._values import arithmetic, choices, parts, scalars
from inscope._values.runs import Run, has_markers
from inscope._values.standins import ARITHMETIC, COMPARISONS, Choice, Deferred, Dynamic, Host

_REORDERING = (
    bisect.insort_left,
    bisect.insort_right,
    heapq.heappush,
    heapq.heappop,
    heapq.heapify,
    heapq.heapreplace,
    heapq.heappushpop,
)


def _on_each_option(function: Callable[..., Any]) -> Callable[..., Any]:
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        first = branches.resolve(args[0]) if args else None
        if type(first) is Choice:
            return branches.split(first, lambda option: dispatch(option, *args[1:], **kwargs))
        return function(*((first, *args[1:]) if args else ()), **kwargs)

    return dispatch


@_on_each_option
def _len(value: Any) -> Any:
    if type(value) is Dynamic:
        return arithmetic.apply(len, value) or len(scalars.sample_of(value))
    if type(value) in (Host, Deferred):
        return pure.call(len, value)
    if parts.is_dense(value):
        if value.shape.rank == 0:
            raise TypeError("Scalar tensor has no `len()`")
        return members.size_of(value, 0)
    if method := attributes.special(value, "__len__"):
        return calls.call(method)
    if mappings.is_mapping(value) or type(value) in mappings.VIEWS:
        return mappings.length(value)
    if sequences.is_sequence(value) or isinstance(value, set):
        return sequences.length(value)
    return value.length if type(value) is sources.Range else len(value)


def class_of(value: Any) -> Any:
    """The type that `value` has eagerly."""
    if type(value) is Host:
        return type(value.example)
    if type(value) in (Dynamic, Deferred):
        return value.kind or value.concrete()
    if type(value) in (sources.Range, members.Shape):
        return range if type(value) is sources.Range else tf.TensorShape
    return EagerTensor if parts.is_symbolic(value) else type(value)


def _type(*args: Any) -> Any:
    if len(args) != 1:
        calls.refuse_call(type)
    return choices.mapped(args[0], class_of)


def _test(holds: Callable[..., bool]) -> Callable[..., Any]:
    def test(value: Any, *args: Any) -> Any:
        value = choices.narrow(value)
        if type(value) is Choice:
            return choices.where(value, lambda option: holds(option, *args))
        return holds(value, *args)

    return test


def _is_instance(value: Any, classes: Any) -> bool:
    if type(value) in (Host, Dynamic, Deferred, sources.Range, members.Shape):
        return issubclass(class_of(value), classes)
    return isinstance(value, classes)


def _getattr(owner: Any, name: Any, default: Any = MISSING) -> Any:
    name = pure.pinned(name)
    if default is MISSING:
        return attributes.get(owner, name)
    try:
        with current().handling(Handler(lambda: AttributeError, False)):
            return attributes.get(owner, name, default)
    except AttributeError:
        return default


@_on_each_option
def _hasattr(owner: Any, name: Any) -> Any:
    absent = object()
    return _test(lambda found: found is not absent)(_getattr(owner, name, absent))


def _vars(*owner: Any) -> Any:
    return attributes.get(*owner, "__dict__") if owner else calls.refuse_call(vars)


def _globals() -> Any:
    return lifting.globals_of(sys._getframe(1).f_globals)


def _id(value: Any) -> int:
    # Keras tells its losses apart by their ids, which in a loop are one for all the trips.
    is_librarys = (
        origins.module_origin(sys._getframe(1).f_globals.get("__name__")) is Origin.LIBRARY
    )
    if parts.belongs_to_graph(value) and not (is_librarys and len(current().journal.regions) == 1):
        calls.refuse_call(id)
    current().paths.pin_identity(value)
    return id(value)


def _hash(value: Any) -> Any:
    method = attributes.special(value, "__hash__")
    return (
        calls.call(method)
        if method and not parts.belongs_to_graph(value)
        else hash(mappings.as_key(value))
    )


def _to_number(kind: Any) -> Callable[..., Any]:
    @_on_each_option
    def convert(*args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and not parts.belongs_to_graph(args[0]) and not parts.is_dense(args[0]):
            if method := attributes.special(args[0], f"__{kind.__name__}__"):
                return calls.call(method)
        return pure.call(kind, *args, **kwargs)

    return convert


@_on_each_option
def _round(value: Any, *digits: Any) -> Any:
    method = None if parts.belongs_to_graph(value) else attributes.special(value, "__round__")
    return calls.call(method, *digits) if method else pure.call(round, value, *digits)


def _range(*args: Any) -> Any:
    bounds = [sequences.as_index(branches.resolve(arg)) for arg in args]
    bounds = [pure.settled(bound) for bound in bounds]
    if not any(type(bound) in (Host, Dynamic) for bound in bounds):
        return range(*bounds)
    range(*map(scalars.sample_of, bounds))  # Raises Python's own error for a bound that is no int.
    start, stop, step = ([0, *bounds, 1] if len(bounds) == 1 else [*bounds, 1])[:3]
    current().is_approximate = True
    return sources.Range(start, stop, operator.index(step))


def _zip(*iterables: Any, strict: bool = False) -> Any:
    if has_markers(iterables):
        return _unzip(iterables)
    made = iteration.zipped(iterables, lambda *items: items, functools.partial(zip, strict=strict))
    if strict and type(made) is sources.Cursor:
        made.source.check_lengths()  # type: ignore[union-attr]
    return made


def _unzip(rows: Any) -> Any:
    """`zip(*rows)`, where only the graph knows the number of rows."""
    current().check(
        scalars.exact_tensor(sequences.truth(rows), bool), "`zip` gets no rows.", ValueError
    )
    columns = calls.call(prelude.columns, rows)
    return iteration.iterate(columns)


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    if type(iterable) is types.GeneratorType or mappings.uncertain_view(iterable) is not None:
        return calls.call(prelude.enumerated, iterable, start)
    return _zip(_count(start), iterable)


def _count(start: Any = 0, step: Any = 1) -> Any:
    return current().made(sources.Cursor(sources.Counter(start, step)))


def _map(function: Any, *iterables: Any) -> Any:
    apply = functools.partial(calls.call, function)
    return iteration.zipped(iterables, apply, functools.partial(map, apply))


def _reversed(value: Any) -> Any:
    value = iteration.as_one(value)
    if method := attributes.special(value, "__reversed__"):
        return calls.call(method)
    if sequences.is_sequence(value):
        listed = sequences.reverse(sequences.opened(value))
        made = sources.Cursor(sources.Listed(listed)) if has_markers(listed) else iter(listed)
    elif parts.is_tensor_like(value) or type(value) is sources.Range:
        made = sources.Cursor(sources.Reversed(iteration.source_of(value)))  # type: ignore[arg-type]
    else:
        made = iter(iteration.items_of(value)[::-1])
    return current().made(made)


def _iter(value: Any, *sentinel: Any) -> Any:
    if sentinel:
        calls.refuse_call(iter)
    if issubclass(type(value), (*iteration.DATASETS, *iteration.STREAMS)):
        return iter(value)
    return iteration.iterate(value)


@_on_each_option
def _list(iterable: Any = ()) -> Any:
    return sequences.new_list(iteration.entries_of(iterable))


@_on_each_option
def _tuple(iterable: Any = ()) -> Any:
    return tuple(sequences.open_entries(iteration.entries_of(iterable)))


def _sum(iterable: Any, start: Any = 0) -> Any:
    listed = sequences.open_entries(iteration.entries_of(iterable))
    if all(type(item) in PLAIN or type(item) is Host for item in [start, *listed]):
        return pure.call(sum, listed, start)
    for entry in listed:
        start = (
            stacks.add_run(start, entry)
            if type(entry) is Run
            else expressions.binary("add", start, entry)
        )
    return start


def _extreme(function: Any, comparison: str) -> Callable[..., Any]:
    def find(*args: Any, key: Any = None, default: Any = MISSING) -> Any:
        listed = _tuple(args[0]) if len(args) == 1 else tuple(map(branches.resolve, args))
        if key is None and listed and all(type(v) in PLAIN or type(v) is Host for v in listed):
            return pure.call(function, listed)
        defaults = () if default is MISSING else (default,)
        return calls.call(prelude.extreme, listed, getattr(operator, comparison), key, defaults)

    return find


def _sorted(iterable: Any, *, key: Any = None, reverse: Any = False) -> Any:
    if (uncertain := mappings.sorted_view(iterable, reverse) if key is None else None) is not None:
        return uncertain
    items = iteration.items_of(iterable)
    keys = items if key is None else [calls.call(key, item) for item in items]
    if all(type(k) is tuple and k and type(k[0]) in PLAIN for k in keys) and len(
        {k[0] for k in keys}
    ) == len(keys):
        keys = [k[0] for k in keys]  # The rest of each tuple is never compared.
    order = pure.pinned(pure.call(_order, keys, expressions.truth(reverse)))
    return sequences.new_list([items[index] for index in order])


def _order(keys: list[Any], reverse: bool) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)


def _consuming(function: Any) -> Callable[..., Any]:
    """A prelude function that takes all of its first argument."""
    return lambda iterable, *args, **kwargs: calls.call(function, _list(iterable), *args, **kwargs)


def _reduce(function: Any, iterable: Any, *initial: Any) -> Any:
    return calls.call(prelude.reduce, function, _list(iterable), initial)


def _over_iterators(function: Any, *positions: int) -> Callable[..., Any]:
    """A lazy tool of `itertools`, given iterators that the trace knows at `positions`, or at all."""

    def make(*args: Any, **kwargs: Any) -> Any:
        given = [
            iteration.iterate(arg) if not positions or index in positions else pure.pinned(arg)
            for index, arg in enumerate(args)
        ]
        return current().made(function(*given, **kwargs))

    return make


def _islice(iterable: Any, *bounds: Any) -> Any:
    bounds = tuple(map(sequences.as_index, bounds))
    if iteration.is_tensor_loop(iterable) or any(type(b) in (Dynamic, Host) for b in bounds):
        span = slice(*bounds)
        return calls.call(prelude.sliced, iterable, span.start or 0, span.stop, span.step or 1)
    return _over_iterators(itertools.islice, 0)(iterable, *bounds)


def _made(function: Any) -> Callable[..., Any]:
    return lambda *args, **kwargs: current().made(function(*args, **kwargs))


def _in_prelude(function: Any) -> Callable[..., Any]:
    return functools.partial(calls.call, function)


def _operators() -> dict[Any, Callable[..., Any]]:
    names = [*ARITHMETIC, *COMPARISONS, *(f"i{name.rstrip('_')}" for name in ARITHMETIC)]
    return {
        **{getattr(operator, n): functools.partial(expressions.binary, n) for n in names},
        **{
            getattr(operator, n): functools.partial(expressions.unary, n)
            for n in ("neg", "pos", "invert", "abs")
        },
        abs: functools.partial(expressions.unary, "abs"),
        operator.getitem: expressions.get_item,
        operator.setitem: expressions.set_item,
        operator.contains: comparisons.contains,
        operator.is_: comparisons.identical,
        operator.truth: expressions.truth,
        operator.not_: lambda value: expressions.negate(expressions.truth(value)),
        operator.itemgetter: _in_prelude(prelude.item_getter),
        operator.attrgetter: _in_prelude(prelude.attribute_getter),
        pow: lambda a, b, *m: pure.call(pow, a, b, *m) if m else expressions.binary("pow", a, b),
        divmod: lambda a, b: (
            expressions.binary("floordiv", a, b),
            expressions.binary("mod", a, b),
        ),
    }


def _iterators() -> dict[Any, Callable[..., Any]]:
    whole = (itertools.zip_longest, itertools.product)
    first = (itertools.cycle, itertools.combinations, itertools.permutations)
    return {
        **{function: _over_iterators(function) for function in whole},
        **{function: _over_iterators(function, 0) for function in first},
        itertools.repeat: lambda item, *n: current().made(itertools.repeat(item, *pure.pinned(n))),
        itertools.count: _count,
        itertools.islice: _islice,
        itertools.chain: _in_prelude(prelude.chained),
        itertools.pairwise: _in_prelude(prelude.pairwise),
        itertools.accumulate: _in_prelude(prelude.accumulate),
        itertools.starmap: _in_prelude(prelude.starmap),
        itertools.takewhile: _in_prelude(prelude.take_while),
        itertools.dropwhile: _in_prelude(prelude.drop_while),
        itertools.groupby: _in_prelude(prelude.grouped),
        filter: _in_prelude(prelude.filtered),
        range: _range,
        zip: _zip,
        enumerate: _enumerate,
        map: _map,
        reversed: _reversed,
        iter: _iter,
        next: iteration.advance,
    }


def handlers() -> dict[Any, Callable[..., Any]]:
    return {
        **_operators(),
        **_iterators(),
        **{
            cls: _made(cls)
            for cls in (functools.partial, types.MethodType, property, staticmethod, classmethod)
        },
        **{function: list_methods.on_a_copy(function) for function in _REORDERING},
        super: super,
        slice: slice,
        len: _len,
        type: _type,
        isinstance: _test(_is_instance),
        callable: _test(callable),
        np.isscalar: _test(lambda value: np.isscalar(scalars.sample_of(value))),
        getattr: _getattr,
        hasattr: _hasattr,
        setattr: lambda owner, name, value: attributes.store(owner, pure.pinned(name), value),
        delattr: lambda owner, name: attributes.store(owner, pure.pinned(name), MISSING),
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
        list: _list,
        tuple: _tuple,
        frozenset: lambda items=(): frozenset(map(mappings.as_key, iteration.items_of(items))),
        sum: _sum,
        math.fsum: lambda items: pure.call(math.fsum, _list(items)),
        math.prod: _consuming(prelude.product),
        min: _extreme(min, "lt"),
        max: _extreme(max, "gt"),
        any: _in_prelude(prelude.any_of),
        all: _in_prelude(prelude.all_of),
        sorted: _sorted,
        heapq.nsmallest: lambda n, items, key=None: _sorted(items, key=key)[: max(n, 0)],
        heapq.nlargest: lambda n, items, key=None: _sorted(items, key=key, reverse=True)[
            : max(n, 0)
        ],
        functools.reduce: _reduce,
        vars(collections)["_count_elements"]: _in_prelude(prelude.count_elements),
        copy.copy: _on_each_option(copies.shallow),
        copy.deepcopy: _on_each_option(copies.deep),
    }
