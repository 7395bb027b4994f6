"""A loop under construction: its variables, and the values that it keeps from every trip."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import graphs, regions, xla
from inscope._xla.builder import Builder, Declined, Scope, is_static, known

Later = Callable[[], tf.Tensor]
"""Builds a tensor once the loop has been built."""

MOST_ELEMENTS = 2**17
"""With a larger result on each trip, TensorFlow's own kernels and threads are as quick."""
MOST_UNSURE_TRIPS = 1024
"""A loop that may end early fills buffers for all the trips that it might make."""
_LEAST_ROOM = 32


@dataclasses.dataclass(eq=False)
class Variable:
    first: tf.Tensor | None
    """None for a buffer with a row for each trip."""
    now: tf.Tensor
    next: tf.Tensor
    last: Any = None


class Scan:
    def __init__(self, builder: Builder, outer: Scope) -> None:
        self.builder, self.outer, self.scope = builder, outer, builder.new_scope(outer)
        self.variables: list[Variable] = []
        self.kept: dict[int, Later] = {}
        """By a tensor's identity, the stack of its values."""
        self.bound: tf.Tensor | None = None
        """The most trips that it makes."""
        self._counter = self.carry(builder.constant(0))
        self.trip = self._counter.now
        self.scope.ahead[id(self.trip)] = lambda: builder.build(tf.range, self.scope.trips)
        self.scope.trip = self.trip

    def carry(self, first: tf.Tensor) -> Variable:
        """Only a list's buffer may have a first size that varies, since it will be padded."""
        now = regions.new_input(self.scope.graph, first.dtype, first.shape)
        self.variables.append(Variable(first, now, now))
        return self.variables[-1]

    def trips(self) -> tf.Tensor:
        """How many it has made."""
        return self._counter.last if self.scope.trips is None else self.scope.trips

    def stack_of(self, tensor: tf.Tensor) -> Later:
        """A tensor's values on all trips. What can be made of other stacks is not kept again."""
        if id(tensor) not in self.kept:
            self.kept[id(tensor)] = functools.cache(self._derived(tensor) or self._keep(tensor))
        return self.kept[id(tensor)]

    def _derived(self, tensor: tf.Tensor) -> Later | None:
        builder = self.builder
        if (outer := builder.outside(tensor, self.scope)) is not None:
            return lambda: builder.repeated(outer, self.trips())
        if (stack := builder.ahead(tensor, self.scope)) is not None:
            return lambda: stack
        if tensor.op.type == "ConcatV2":
            axis = int(known(tensor.op.inputs[-1])) % tensor.shape.rank + 1
            parts = list(map(self.stack_of, tensor.op.inputs[:-1]))
            return lambda: builder.build(lambda *p: tf.concat(p, axis), *(p() for p in parts))
        for variable in self.variables:
            if variable.now is tensor and variable.next.op.type not in ("Placeholder", "ConcatV2"):
                after, first = self.stack_of(variable.next), variable.first
                return lambda: builder.build(_one_trip_earlier, first, after())
        return None

    def _keep(self, tensor: tf.Tensor) -> Later:
        rows = known(self.bound)
        if self.scope.trips is None and (rows is None or rows > MOST_UNSURE_TRIPS):
            raise Declined("it keeps values from its trips, and may make any number of them")
        if self.outer.is_for_xla and known(self.scope.trips) is None:
            raise Declined("it keeps values from its trips, whose number varies")
        if not is_static(tensor):
            raise Declined("the items of a list have no fixed shape")
        shape = [None if rows is None else int(rows), *tensor.shape]
        now = regions.new_input(self.scope.graph, tensor.dtype, shape)
        self.variables.append(kept := Variable(None, now, self.builder.put(now, self.trip, tensor)))
        if known(self.scope.trips) is not None:
            return lambda: kept.last
        return lambda: self.builder.build(lambda x, n: x[:n], kept.last, self.trips())

    def finish(self, goes_on: tf.Tensor | None) -> None:
        """Builds the loop. After its first trip it also needs `goes_on` for a further one."""
        builder, scope = self.builder, self.scope
        self._counter.next = builder.build(lambda trip: trip + 1, self.trip)
        flags = []
        if scope.checks:
            flags.append(has_passed := self.carry(builder.constant(True, tf.bool)))
            has_passed.next = builder.all_of(scope.checks)
        if goes_on is not None:
            # With values that a check has ruled out, it might never end.
            flags.append(self.carry(builder.has_passed(self.outer)))
            flags[-1].next = goes_on
        limit = None if self.bound is None else builder.local(self.bound, scope)
        self._emit(_Graphs(self, flags, limit))
        if scope.checks:
            builder.require(has_passed.last)

    def _emit(self, made: _Graphs) -> None:
        builder = self.builder
        given = [
            None if first is None else builder.local(first, self.outer) for first in made.firsts
        ]
        with self.outer.graph.as_default():
            if self.outer.is_for_xla:
                lasts = made.loop(given, None)
            else:
                lasts = _as_a_call(made, given, self.bound)
        for variable, last in zip(self.variables, lasts, strict=True):
            variable.last = last


def _one_trip_earlier(first: tf.Tensor, after: tf.Tensor) -> tf.Tensor:
    return tf.concat([first[None], after[:-1]], 0)


class _Graphs:
    """The body and the condition. Their inputs are the variables, and then the body's captures."""

    def __init__(self, scan: Scan, flags: Sequence[Variable], limit: tf.Tensor | None) -> None:
        self.body = body = scan.scope.graph
        nexts = [scan.builder.local(variable.next, scan.scope) for variable in scan.variables]
        self.count = len(nexts)
        body.inputs = [*(variable.now for variable in scan.variables), *body.internal_captures]
        with body.as_default():
            body.outputs = list(map(tf.identity, [*nexts, *body.internal_captures]))
        live = _needed_for([*nexts, *([] if limit is None else [limit])])
        _require_small(live)
        captured = [outer if inner.op in live else None for outer, inner in body.captures]
        self.firsts = [*(variable.first for variable in scan.variables), *captured]
        """None where zeros will do."""
        self.condition = self._condition(scan, flags, limit)

    def _condition(self, scan: Scan, flags: Sequence[Variable], limit: tf.Tensor | None) -> Any:
        graph = xla.graph_within(scan.outer.graph, "goes_on")
        twins = {id(t): regions.new_input(graph, t.dtype, t.shape) for t in self.body.inputs}
        graph.inputs = list(twins.values())
        with graph.as_default():
            terms = [twins[id(flag.now)] for flag in flags]
            if limit is not None:
                most = twins[id(limit)] if known(limit) is None else known(limit)
                terms.append(twins[id(scan.trip)] < most)
            graph.outputs = [tf.identity(functools.reduce(tf.logical_and, terms))]
        return graph

    def loop(self, firsts: Sequence[tf.Tensor | None], room: tf.Tensor | None) -> list[tf.Tensor]:
        """In the default graph. `room` is the size where the body has none."""

        def zeros(like: tf.Tensor) -> tf.Tensor:
            return tf.zeros([room if size is None else size for size in like.shape], like.dtype)

        pairs = zip(firsts, self.body.inputs, strict=True)
        filled = [zeros(like) if first is None else first for first, like in pairs]
        return xla.loop(self.condition, self.body, filled)[: self.count]


def _needed_for(tensors: Iterable[tf.Tensor]) -> set[tf.Operation]:
    found, pending = set(), [tensor.op for tensor in tensors]
    while pending:
        if (op := pending.pop()) not in found:
            found.add(op)
            pending += (tensor.op for tensor in op.inputs)
    return found


def _require_small(ops: Iterable[tf.Operation]) -> None:
    for op in ops:
        is_a_buffer = op.type in ("Placeholder", "XlaDynamicUpdateSlice", "StatelessWhile")
        if not is_a_buffer and (op.outputs[0].shape.num_elements() or 0) > MOST_ELEMENTS:
            raise Declined(f"`{op.type}` is so large that TensorFlow's own kernel is as quick")


def _as_a_call(
    made: _Graphs, firsts: Sequence[tf.Tensor | None], bound: tf.Tensor | None
) -> list[tf.Tensor]:
    """The loop as a call to XLA, which compiles once for each size that stacks are padded to."""
    varying = [first for first in firsts if first is not None and not is_static(first)]
    is_sized = any(not is_static(like) for like in made.body.inputs)
    lengths = [tf.shape(stack)[0] for stack in varying]
    room = _room_for([*lengths, *([] if bound is None else [bound])] if is_sized else [])
    padded = {id(stack): _padded(stack, room) for stack in varying}
    given = [first if first is None else padded.get(id(first), first) for first in firsts]
    measure, graph = tf.zeros([room], tf.bool), graphs.new_graph("loop")

    def run() -> list[tf.Tensor]:
        inner = [first if first is None else graph.capture(first) for first in given]
        return made.loop(inner, tf.shape(measure)[0])

    graphs.trace_into(graph, run, jit_compile=True)
    lasts = list(graphs.call_in_graph(graphs.make_function(graph, [], xla.COMPILED)))
    for index, first in enumerate(firsts[: made.count]):
        lasts[index].set_shape(made.body.inputs[index].shape)
        if first is not None and not is_static(first):
            lasts[index] = lasts[index][: tf.shape(first)[0]]
    return lasts


def _room_for(lengths: Sequence[tf.Tensor]) -> tf.Tensor:
    """The least power of two that holds them all."""
    sizes = tf.constant([size for power in range(31) if (size := 2**power) >= _LEAST_ROOM])
    longest = tf.reduce_max(tf.stack([0, *lengths]))
    return sizes[tf.reduce_sum(tf.cast(sizes < longest, tf.int32))]


def _padded(stack: tf.Tensor, room: tf.Tensor) -> tf.Tensor:
    missing = tf.zeros([room - tf.shape(stack)[0], *stack.shape[1:]], stack.dtype)
    return tf.concat([stack, missing], 0)
