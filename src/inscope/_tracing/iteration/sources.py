"""What a tensor loop runs over. An index is an int, or a `Dynamic` one in an int32 tensor."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from inscope._compat import graphs, tensors
from inscope._context import current, refuse
from inscope._tracing.containers import indexing, sequences
from inscope._tracing.core import ops, retries
from inscope._tracing.core.registers import Register
from inscope._tracing.libraries import crossing
from inscope._tracing.regions import branches
from inscope._values import checks, lattice, scalars, tensor_values
from inscope._values.runs import has_markers
from inscope._values.standins import Choice, Dynamic, HostValue

MOST_UNROLLED = 2_000


class Body(NamedTuple):
    take: Callable[[Any], Any]
    on_end: Callable[[], Any]
    scope: Any = None


class LoopSource:
    count: Any = None
    """The number of items, or a limit on it if `may_end_early`. None if there is no limit."""
    may_end_early = False
    must_unroll = False

    def item(self, index: Any) -> Any:
        raise NotImplementedError

    def step(self, index: Any, body: Body) -> Any:
        """Gives the next item to `body`. Items are taken in order."""
        return body.take(self.item(index))

    def checked_step(self, index: int, body: Body) -> Any:
        in_range = ops.truth(ops.binary("lt", index, self.count))
        return branches.choose(in_range, lambda: self.step(index, body), body.on_end, body.scope)

    def registers(self) -> list[Register]:
        return []

    def static_limit(self) -> int | None:
        return self.count if type(self.count) is int else None

    def one_by_one(self) -> Iterator[Any]:
        """The items, for code that is not a loop. Their number must be known now."""
        if self.may_end_early or type(self.count) is Dynamic:
            retries.drive_or_refuse("run-time-list", sequences.COUNT_UNKNOWN)
        if self.count is not None and self.count > MOST_UNROLLED:
            retries.drive_or_refuse(
                "unrolling", f"More than {MOST_UNROLLED} items are taken one by one."
            )
        index = 0
        while index != self.count:
            yield self.item(index)
            index += 1


def _tensor_of(index: Any) -> Any:
    return index.tensor if type(index) is Dynamic else index


def _as_count(value: Any) -> Any:
    if type(value) is int:
        return value
    return Dynamic(tf.cast(tf.minimum(scalars.exact_tensor(value, int), 2**31 - 1), tf.int32), int)


class Range(LoopSource):
    """Python's `range`, with a bound that is not known while tracing."""

    def __init__(self, start: Any, stop: Any, step: int) -> None:
        self.start, self.stop, self.stride = start, stop, step
        binary = ops.binary
        span = stop if type(start) is int and not start else binary("sub", stop, start)
        if step != 1:
            span = binary("floordiv", binary("add", span, step - (1 if step > 0 else -1)), step)
        self.length = max(span, 0) if type(span) is int else _at_least_zero(span)
        self.count = _as_count(self.length)

    def item(self, index: Any) -> Any:
        offset = index if self.stride == 1 else ops.binary("mul", index, self.stride)
        is_zero = type(self.start) is int and not self.start
        return offset if is_zero else ops.binary("add", self.start, offset)

    def one_by_one(self) -> Iterator[Any]:
        if Dynamic in (type(self.start), type(self.stop)):
            return super().one_by_one()
        return iter(range(self.start, self.stop, self.stride))


def _at_least_zero(value: Any) -> Any:
    if type(value) is HostValue:
        return scalars.host_call(max, value, 0)
    return Dynamic(tf.maximum(value.tensor, 0), int)


class Counter(LoopSource):
    """`itertools.count`."""

    def __init__(self, start: Any = 0, step: Any = 1) -> None:
        self.start, self.stride = start, step

    def item(self, index: Any) -> Any:
        if type(self.stride) is not int or self.stride != 1:
            index = ops.binary("mul", index, self.stride)
        is_zero = type(self.start) is int and not self.start
        return index if is_zero else ops.binary("add", self.start, index)


class Rows(LoopSource):
    """The rows of a tensor, dense or ragged."""

    def __init__(self, tensor: tf.Tensor | tf.Variable | tf.RaggedTensor) -> None:
        is_ragged = isinstance(tensor, tf.RaggedTensor)
        self.tensor = tensor if is_ragged else tf.convert_to_tensor(tensor)
        if self.tensor.shape.rank == 0:
            raise TypeError("Cannot iterate over a scalar tensor.")
        self.start = None if is_ragged else _start_of_range(self.tensor)
        self.pending: Register | None = None
        if self.tensor.shape.rank is not None and self.tensor.shape[0] is not None:
            self.count = self.tensor.shape[0]
        elif is_ragged:
            self.count = Dynamic(tensor.nrows(tf.int32), int)
        elif self.start is None:
            self.count = tensor_values.size_of(self.tensor, 0)
        else:
            self.count = Dynamic(_length_of_range(self.start, self.tensor.op.inputs[1]), int)

    def registers(self) -> list[Register]:
        """Rows are popped from a list, since the gradient of each slice would be of full size."""
        tensor = self.tensor
        is_dense = isinstance(tensor, tf.Tensor) and tensor.shape.rank is not None
        if not (is_dense and tensor.dtype.is_floating) or graphs.in_xla():
            return []
        self.pending = Register(tensors.list_from_tensor(tf.reverse(tensor, [0]), tensor.shape[1:]))
        return [self.pending]

    def item(self, index: Any) -> Any:
        if self.start is None:
            return self.tensor[_tensor_of(index)]
        is_zero = tf.get_static_value(self.start) == 0
        return (
            tf.convert_to_tensor(_tensor_of(index)) if is_zero else self.start + _tensor_of(index)
        )

    def step(self, index: Any, body: Body) -> Any:
        if self.pending is None or type(index) is int:
            return body.take(self.item(index))
        rest, row = tensors.pop_back(self.pending.get(), self.tensor.dtype, self.tensor.shape[1:])
        self.pending.put(rest)
        return body.take(row)


def _length_of_range(start: tf.Tensor, limit: tf.Tensor) -> tf.Tensor:
    """The range itself is not built, and so cannot fail as it does eagerly."""
    length = limit - start
    is_size = limit.op.type == "StridedSlice" and limit.op.inputs[0].op.type == "Shape"
    if not (graphs.in_xla() or current().is_guest or (is_size and tf.get_static_value(start) == 0)):
        tf.raw_ops.Assert(condition=length >= 0, data=["`tf.range` requires start <= limit."])
    return tf.maximum(length, 0)


def _start_of_range(tensor: tf.Tensor) -> Any:
    """The start of a `tf.range` of int32 with a step of one, which need not be built."""
    if not tf.is_symbolic_tensor(tensor) or tensor.op.type != "Range" or tensor.dtype != tf.int32:
        return None
    return tensor.op.inputs[0] if tf.get_static_value(tensor.op.inputs[2]) == 1 else None


class Listed(LoopSource):
    """The entries of a list."""

    def __init__(self, entries: Sequence[Any], check: Callable[[], None] = lambda: None) -> None:
        self.check = check
        self.must_unroll = not has_markers(entries)
        self.entries = entries if self.must_unroll else [lattice.as_run(entries)]
        self.count = sequences.count_of(self.entries)

    def step(self, index: Any, body: Body) -> Any:
        outcome = super().step(index, body)
        self.check()
        return outcome

    def item(self, index: Any) -> Any:
        if self.must_unroll:
            return indexing.at(self.entries, index)
        return self.entries[0].get(_tensor_of(index))


class MaybePresent(LoopSource):
    """A dict's keys, values or items, where the graph decides which keys there are."""

    may_end_early = must_unroll = True

    def __init__(
        self, entries: Sequence[tuple[Any, Callable[[], Any]]], order: tf.Tensor | None
    ) -> None:
        self.entries, self.count, self.order = entries, len(entries), order

    def step(self, index: Any, body: Body) -> Any:
        if self.order is None:
            return self._take(index, body)
        picked = Choice(self.order[index], {place: place for place in range(self.count)})
        return branches.split(picked, lambda place: self._take(place, body), body.scope, False)

    def _take(self, index: int, body: Body) -> Any:
        is_present, item = self.entries[index]
        return branches.choose(is_present, lambda: body.take(item()), lambda: None, body.scope)


class Stream(LoopSource):
    """A `tf.data` iterator, or a distributed one."""

    may_end_early = True

    def __init__(self, iterator: Any) -> None:
        self.iterator = iterator

    def step(self, index: Any, body: Body) -> Any:
        optional = self.iterator.get_next_as_optional()

        def take() -> Any:
            return body.take(crossing.absorb(optional.get_value()))

        return branches.choose(Dynamic(optional.has_value(), bool), take, body.on_end, body.scope)


class Zip(LoopSource):
    def __init__(self, parts: Sequence[LoopSource], combine: Callable[..., Any]) -> None:
        self.parts, self.combine = parts, combine
        self.may_end_early = any(part.may_end_early for part in parts)
        self.must_unroll = any(part.must_unroll for part in parts)
        counts = [part.count for part in parts if part.count is not None]
        if all(type(count) is int for count in counts):
            self.count = min(counts, default=None)
        else:
            self.count = Dynamic(functools.reduce(tf.minimum, map(_tensor_of, counts)), int)

    def check_lengths(self) -> None:
        if self.may_end_early:
            refuse("caught-at-run-time", "Only the graph can tell whether these have one length.")
        for part in self.parts:
            same = ops.binary("eq", part.count, self.count)
            if same is False:
                raise ValueError("zip() arguments have different lengths")
            if same is not True:
                checks.require(same.tensor, "The arguments of `zip` differ in length.", ValueError)

    def static_limit(self) -> int | None:
        limits = (part.static_limit() for part in self.parts)
        return min((limit for limit in limits if limit is not None), default=None)

    def registers(self) -> list[Register]:
        return [register for part in self.parts for register in part.registers()]

    def item(self, index: Any) -> Any:
        return self.combine(*(part.item(index) for part in self.parts))

    def step(self, index: Any, body: Body) -> Any:
        def gather(*taken: Any) -> Any:
            if len(taken) == len(self.parts):
                return body.take(self.combine(*taken))
            rest = body._replace(take=lambda item: gather(*taken, item))
            return self.parts[len(taken)].step(index, rest)

        return gather()


class Reversed(LoopSource):
    def __init__(self, source: LoopSource) -> None:
        self.source, self.count = source, source.count

    def item(self, index: Any) -> Any:
        position = _tensor_of(self.count) - 1 - _tensor_of(index)
        return self.source.item(position if type(position) is int else Dynamic(position, int))


class Cursor:
    """The iterator that `zip`, `enumerate` and their kin give for a source."""

    def __init__(self, source: LoopSource) -> None:
        self.source: LoopSource | None = source
        self.items: Iterator[Any] | None = None

    def __iter__(self) -> Cursor:
        return self

    def __next__(self) -> Any:
        if self.items is None:
            self.items = self.take().one_by_one()
        return next(self.items)

    def take(self) -> LoopSource:
        source, self.source = self.source, None
        if source is None:
            refuse("outside-iterator", "This iterator is used again after a tensor loop over it.")
        return source
