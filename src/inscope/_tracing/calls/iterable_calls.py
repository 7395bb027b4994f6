"""The built-ins and standard functions that make or consume iterables."""

from __future__ import annotations

import functools
import heapq
import itertools
import math
import operator
import types
from collections.abc import Callable
from typing import Any

from inscope._context import MISSING, PLAIN, current
from inscope._tracing.containers import indexing, mappings, pinning, sequences, stacks, views
from inscope._tracing.core import ops, prelude, refusals
from inscope._tracing.host import pure
from inscope._tracing.iteration import consumers, iterables, iterators, sorting, sources
from inscope._tracing.objects import attributes, expressions
from inscope._tracing.regions import branches
from inscope._values import checks, parts, scalars
from inscope._values.runs import ItemRun, has_markers
from inscope._values.standins import Dynamic, HostValue


def _range(*args: Any) -> Any:
    bounds = [indexing.as_index(branches.resolve(arg)) for arg in args]
    bounds = [pinning.settled(bound) for bound in bounds]
    if not any(type(bound) in (HostValue, Dynamic) for bound in bounds):
        return refusals.as_python(range, *bounds)
    refusals.as_python(range, *map(scalars.sample_of, bounds))  # It raises for a float.
    start, stop, step = ([0, *bounds, 1] if len(bounds) == 1 else [*bounds, 1])[:3]
    current().is_approximate = True
    return sources.Range(start, stop, operator.index(step))


def _zip(*inputs: Any, strict: bool = False) -> Any:
    if has_markers(inputs):
        return _unzip(inputs)
    made = consumers.zipped(inputs, lambda *items: items, functools.partial(zip, strict=strict))
    if strict and type(made) is sources.Cursor:
        made.source.check_lengths()  # type: ignore[union-attr]
    return made


def _unzip(rows: Any) -> Any:
    """`zip(*rows)`, where only the graph knows the number of rows."""
    checks.require(
        scalars.exact_tensor(sequences.truth(rows), bool), "`zip` gets no rows.", ValueError
    )
    columns = ops.call(prelude.columns, rows)
    return iterables.iterate(columns)


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    if type(iterable) is types.GeneratorType or views.uncertain_view(iterable) is not None:
        return ops.call(prelude.enumerated, iterable, start)
    return _zip(_count(start), iterable)


def _count(start: Any = 0, step: Any = 1) -> Any:
    return current().made(sources.Cursor(sources.Counter(start, step)))


def _map(function: Callable[..., Any], *inputs: Any, **options: Any) -> Any:
    """From Python 3.14, `options` may hold `strict`."""
    options = {name: pinning.pinned(value) for name, value in options.items()}
    refusals.as_python(map, len, (), **options)
    apply = functools.partial(ops.call, function)
    made = consumers.zipped(inputs, apply, functools.partial(map, apply, **options))
    if options.get("strict") and type(made) is sources.Cursor:
        made.source.check_lengths()  # type: ignore[union-attr]
    return made


def _reversed(value: Any) -> Any:
    value = consumers.as_one(value)
    if method := attributes.special(value, "__reversed__"):
        return ops.call(method)
    if sequences.is_sequence(value):
        listed = sequences.reverse(sequences.opened(value))
        made = sources.Cursor(sources.Listed(listed)) if has_markers(listed) else iter(listed)
    elif parts.is_tensor_like(value) or type(value) is sources.Range:
        made = sources.Cursor(sources.Reversed(iterables.source_of(value)))  # type: ignore[arg-type]
    else:
        made = iter(consumers.items_of(value)[::-1])
    return current().made(made)


def _iter(value: Any, *sentinel: Any) -> Any:
    if sentinel:
        refusals.refuse_call(iter)
    if iterables.is_one_of((*iterables.DATASETS, *iterables.STREAMS), value):
        return iter(value)
    return iterables.iterate(value)


@branches.on_each_option
def _list(iterable: Any = ()) -> Any:
    return sequences.new_list(consumers.entries_of(iterable))


@branches.on_each_option
def _tuple(iterable: Any = ()) -> Any:
    return tuple(sequences.open_entries(consumers.entries_of(iterable)))


def _sum(iterable: Any, start: Any = 0) -> Any:
    listed = sequences.open_entries(consumers.entries_of(iterable))
    if all(type(item) in PLAIN or type(item) is HostValue for item in [start, *listed]):
        return pure.call(sum, listed, start)
    for entry in listed:
        start = (
            stacks.add_run(start, entry)
            if type(entry) is ItemRun
            else expressions.binary("add", start, entry)
        )
    return start


def _extreme(function: Callable[..., Any], comparison: str) -> Callable[..., Any]:
    def find(*args: Any, key: Any = None, default: Any = MISSING) -> Any:
        listed = _tuple(args[0]) if len(args) == 1 else tuple(map(branches.resolve, args))
        if key is None and listed and all(type(v) in PLAIN or type(v) is HostValue for v in listed):
            return pure.call(function, listed)
        defaults = () if default is MISSING else (default,)
        return ops.call(prelude.extreme, listed, getattr(operator, comparison), key, defaults)

    return find


def _consuming(function: Callable[..., Any]) -> Callable[..., Any]:
    """A prelude function that takes all of its first argument."""
    return lambda iterable, *args, **kwargs: ops.call(function, _list(iterable), *args, **kwargs)


def _reduce(function: Callable[..., Any], iterable: Any, /, *initial: Any, **named: Any) -> Any:
    """From Python 3.14, the initial value may be named."""
    refusals.as_python(functools.reduce, max, [0], *[0] * len(initial), **dict.fromkeys(named, 0))
    return ops.call(prelude.reduce, function, _list(iterable), (*initial, *named.values()))


def _over_iterators(function: Callable[..., Any], *positions: int) -> Callable[..., Any]:
    """A lazy tool of `itertools`, whose arguments at `positions`, or all, are iterables."""

    def make(*args: Any, **kwargs: Any) -> Any:
        given = [
            iterables.iterate(arg) if not positions or index in positions else pinning.pinned(arg)
            for index, arg in enumerate(args)
        ]
        if "iterable" in kwargs:
            kwargs["iterable"] = iterables.iterate(kwargs["iterable"])
        if "data" in kwargs or "selectors" in kwargs:
            refusals.refuse_call(function)
        return current().made(refusals.as_python(function, *given, **kwargs))

    return make


def _islice(iterable: Any, *bounds: Any) -> Any:
    bounds = tuple(map(indexing.as_index, bounds))
    if consumers.is_tensor_loop(iterable) or any(type(b) in (Dynamic, HostValue) for b in bounds):
        span = slice(*bounds)
        return ops.call(prelude.sliced, iterable, span.start or 0, span.stop, span.step or 1)
    return _over_iterators(itertools.islice, 0)(iterable, *bounds)


def _tee(iterable: Any, n: Any = 2, /) -> Any:
    copies = refusals.as_python(itertools.tee, iterables.iterate(iterable), pinning.pinned(n))
    return tuple(map(current().made, copies))


def _repeat(object: Any, times: Any = MISSING) -> Any:
    counts = () if times is MISSING else (pinning.pinned(times),)
    return current().made(refusals.as_python(itertools.repeat, object, *counts))


def prelude_call(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return ops.callee(function)(*args, **kwargs)

    return call


def by_function() -> dict[Any, Callable[..., Any]]:
    whole = (itertools.zip_longest, itertools.product, itertools.compress)
    first = (
        *(itertools.cycle, itertools.permutations),
        *(itertools.combinations, itertools.combinations_with_replacement),
    )
    return {
        **{function: _over_iterators(function) for function in whole},
        **{function: _over_iterators(function, 0) for function in first},
        itertools.repeat: _repeat,
        itertools.count: _count,
        itertools.tee: _tee,
        itertools.filterfalse: prelude_call(prelude.filtered_out),
        itertools.islice: _islice,
        itertools.chain: prelude_call(prelude.chained),
        itertools.pairwise: prelude_call(prelude.pairwise),
        itertools.accumulate: prelude_call(prelude.accumulate),
        itertools.starmap: prelude_call(prelude.starmap),
        itertools.takewhile: prelude_call(prelude.take_while),
        itertools.dropwhile: prelude_call(prelude.drop_while),
        itertools.groupby: prelude_call(prelude.grouped),
        filter: prelude_call(prelude.filtered),
        range: _range,
        list: _list,
        tuple: _tuple,
        frozenset: lambda items=(): frozenset(map(mappings.as_key, consumers.items_of(items))),
        sum: _sum,
        math.fsum: lambda items: pure.call(math.fsum, _list(items)),
        math.prod: _consuming(prelude.product),
        min: _extreme(min, "lt"),
        max: _extreme(max, "gt"),
        any: prelude_call(prelude.any_of),
        all: prelude_call(prelude.all_of),
        sorted: sorting.sort,
        heapq.nsmallest: lambda n, iterable, key=None: sorting.sort(iterable, key=key)[: max(n, 0)],
        heapq.nlargest: lambda n, iterable, key=None: sorting.sort(iterable, key=key, reverse=True)[
            : max(n, 0)
        ],
        functools.reduce: _reduce,
        zip: _zip,
        enumerate: _enumerate,
        map: _map,
        reversed: _reversed,
        iter: _iter,
        next: iterators.advance,
    }
