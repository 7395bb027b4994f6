"""Where each op goes, what is known of its value, and the flag that all checks are part of.

An op goes into the innermost graph among those of its inputs. That alone moves out of a loop all
that is the same on every trip. Nothing here has an effect, so running it early does no harm.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from inscope._compat import xla
from inscope._xla import allowed

_MOST_FOLDED_FLOATS = 16
_MOST_STACKED = 2**27
_MOST_TRIPS_CHECKED_AHEAD = 2**16


class Declined(Exception):
    """Says why XLA will not be used."""


class Scattered(NamedTuple):
    """How a tensor is made: `finish` of a stack of zeros with one row put in."""

    row: tf.Tensor
    place: tf.Tensor
    length: tf.Tensor
    finish: Callable[[tf.Tensor], tf.Tensor]


@dataclasses.dataclass(eq=False)
class Scope:
    """The graph of a function, or of a loop's body."""

    graph: Any
    depth: int
    is_for_xla: bool
    outer: Scope | None = None
    checks: list[tf.Tensor] = dataclasses.field(default_factory=list)
    trip: tf.Tensor | None = None
    trips: tf.Tensor | None = None
    """How many the loop makes, if that is known before it starts."""
    ahead: dict[int, Callable[[], tf.Tensor | None]] = dataclasses.field(default_factory=dict)
    """By a tensor's identity, what builds the stack of its values on all trips, before the loop."""
    scattered: dict[int, Scattered] = dataclasses.field(default_factory=dict)


def known(value: Any) -> Any:
    """The array of a constant, and else None."""
    if isinstance(value, tf.Tensor) and value.op.type == "Const":
        return np.asarray(tf.get_static_value(value))
    return None


def is_static(tensor: tf.Tensor) -> bool:
    return bool(tensor.shape.is_fully_defined())


def may_be_stacked(scope: Scope, elements: int) -> bool:
    """Whether so many values from each trip may be held at once, though the program does not."""
    trips = known(scope.trips)
    return trips is None or int(trips) * elements <= _MOST_STACKED


class Builder:
    def __init__(self, graph: Any, is_for_xla: bool) -> None:
        self.top = Scope(graph, 0, is_for_xla)
        self._scopes = {graph: self.top}
        self.measures: dict[int, Any] = {}
        """By a tensor's identity, what `measures` knows of its value."""
        self._conditions: list[tf.Tensor] = []
        self._constants: dict[tuple[Any, ...], tf.Tensor] = {}

    def new_scope(self, outer: Scope) -> Scope:
        scope = Scope(xla.graph_within(outer.graph, "trip"), outer.depth + 1, True, outer)
        self._scopes[scope.graph] = scope
        return scope

    def scope_of(self, *tensors: tf.Tensor) -> Scope:
        scopes = (self._scopes[tensor.graph] for tensor in tensors)
        return max(scopes, key=lambda scope: scope.depth, default=self.top)

    def constant(self, value: Any, dtype: tf.DType = tf.int32, graph: Any = None) -> tf.Tensor:
        array, graph = np.asarray(value, dtype.as_numpy_dtype), graph or self.top.graph
        if (key := (graph, dtype, array.shape, array.tobytes())) not in self._constants:
            with graph.as_default():
                self._constants[key] = tf.constant(array, dtype)
        return self._constants[key]

    def local(self, tensor: tf.Tensor, scope: Scope) -> tf.Tensor:
        """A tensor as the ops of `scope` see it. A small constant stays one."""
        if tensor.graph is scope.graph:
            return tensor
        is_small = tensor.op.type == "Const" and tensor.shape.num_elements() <= 64
        if is_small:
            return self.constant(known(tensor), tensor.dtype, scope.graph)
        return scope.graph.capture(tensor)

    def build(self, make: Callable[..., Any], *inputs: tf.Tensor) -> Any:
        """What `make(*inputs)` gives: a tensor, or a list of them."""
        scope = self.scope_of(*inputs)
        given = [self.local(tensor, scope) for tensor in inputs]
        with scope.graph.as_default():
            made = make(*given)
        is_constant = all(tensor.op.type == "Const" for tensor in inputs)
        same = {id(inner): outer for inner, outer in zip(given, inputs, strict=True)}

        def finished(tensor: tf.Tensor) -> tf.Tensor:
            if id(tensor) in same:
                return same[id(tensor)]
            return self._finished(tensor, scope, is_constant)

        return list(map(finished, made)) if isinstance(made, list) else finished(made)

    def _finished(self, tensor: tf.Tensor, scope: Scope, is_constant: bool) -> tf.Tensor:
        size = tensor.shape.num_elements()
        is_data = tensor.dtype.is_floating and (size is None or size > _MOST_FOLDED_FLOATS)
        if not is_data and (is_constant or tensor.op.type in ("Size", "Rank", "Const")):
            value = known(tensor) if tensor.op.type == "Const" else xla.evaluated(tensor)
            if value is not None:
                return self.constant(value, tensor.dtype)
        if scope.is_for_xla and size is None and not scope.depth:
            raise Declined(f"the shape of `{tensor.op.type}` is not known before it runs")
        return tensor

    def length_of(self, stack: tf.Tensor, axis: int = 0) -> tf.Tensor:
        if stack.shape.rank and stack.shape[axis] is not None:
            return self.constant(stack.shape[axis])
        if self.scope_of(stack).depth:
            raise Declined("it measures a tensor whose length varies")
        return self.build(lambda rows: tf.shape(rows)[axis], stack)

    def ensured(self, tensor: tf.Tensor, shape: tf.TensorShape) -> tf.Tensor:
        if tensor.shape.is_subtype_of(shape):
            return tensor
        return self.build(lambda given: tf.ensure_shape(given, shape), tensor)

    def repeated(self, item: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        if not is_static(item):
            raise Declined("the items of a list have no fixed shape")
        return self.build(lambda x, n: tf.broadcast_to(x, tf.stack([n, *x.shape])), item, count)

    def require(self, condition: tf.Tensor) -> None:
        """Lowers the flag unless all of `condition` holds."""
        for outer in self._conditions:
            condition = self.build(lambda holds, taken: holds | ~taken, condition, outer)
        scope = self.scope_of(condition)
        trips = known(scope.trips)
        if trips is not None and trips <= _MOST_TRIPS_CHECKED_AHEAD and not condition.shape.rank:
            stack = self.ahead(condition, scope)
            condition = condition if stack is None else stack
        if condition.shape.rank != 0:
            condition = self.build(tf.reduce_all, condition)
        if (value := known(condition)) is None:
            self.scope_of(condition).checks.append(condition)
        elif not value:
            raise Declined("one of its checks always fails")

    def require_within(self, index: tf.Tensor, length: tf.Tensor) -> None:
        length = self.build(lambda size: tf.cast(size, index.dtype), length)
        self.require(self.build(lambda at, size: (at >= 0) & (at < size), index, length))

    @property
    def is_in_an_arm(self) -> bool:
        return bool(self._conditions)

    @contextlib.contextmanager
    def only_if(self, condition: tf.Tensor) -> Iterator[None]:
        """The checks of an arm count only where it is taken."""
        self._conditions.append(condition)
        yield
        self._conditions.pop()

    def all_of(self, conditions: Sequence[tf.Tensor]) -> tf.Tensor:
        if not conditions:
            return self.constant(True, tf.bool)
        return self.build(lambda *each: tf.reduce_all(tf.stack(each)), *conditions)

    def has_passed(self, scope: Scope | None) -> tf.Tensor:
        """Whether all checks so far have, in a scope and in those around it."""
        checks: list[tf.Tensor] = []
        while scope is not None:
            checks, scope = checks + scope.checks, scope.outer
        return self.all_of(checks)

    def take(self, stack: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
        """A row, by an index that has been checked."""
        scope = self.scope_of(stack, index)
        if not scope.depth:
            return self.build(tf.gather, stack, index)
        if stack.shape.rank is None or not stack.shape[1:].is_fully_defined():
            raise Declined("it reads rows whose shape is not fixed")
        row = self.build(xla.row_of, stack, index)
        if self.scope_of(stack) is not scope:
            scope.ahead[id(row)] = lambda: self.gathered(stack, self.ahead(index, scope))
        return row

    def put(self, stack: tf.Tensor, index: tf.Tensor, row: tf.Tensor) -> tf.Tensor:
        if self.scope_of(stack, index, row).depth:
            return self.build(xla.with_row, stack, index, row)
        scatter = tf.tensor_scatter_nd_update
        return self.build(lambda rows, at, x: scatter(rows, [[at]], x[None]), stack, index, row)

    def gathered(self, stack: tf.Tensor, indices: tf.Tensor | None) -> tf.Tensor | None:
        if indices is None:
            return None
        if (places := known(indices)) is not None and len(places) == stack.shape[0]:
            if np.array_equal(places, np.arange(len(places))):
                return stack
            if np.array_equal(places[::-1], np.arange(len(places))):
                return self.build(lambda rows: tf.reverse(rows, [0]), stack)
        return self.build(tf.gather, stack, indices)

    def ahead(self, tensor: tf.Tensor, scope: Scope) -> tf.Tensor | None:
        """The stack of a tensor's values on all trips, if that can be had before the loop."""
        if scope.trips is None or not scope.depth:
            return None
        if (outer := self.outside(tensor, scope)) is not None:
            return self.repeated(outer, scope.trips)
        stack = scope.ahead.get(id(tensor), lambda: self._for_all_trips(tensor, scope))()
        scope.ahead[id(tensor)] = lambda: stack
        return stack

    def outside(self, tensor: tf.Tensor, scope: Scope) -> tf.Tensor | None:
        """What a tensor is outside the loop, if it is the same on every trip."""
        if tensor.graph is not scope.graph:
            return tensor
        if tensor.op.type == "Const":
            return self.constant(known(tensor), tensor.dtype)
        captures = scope.graph.captures if tensor.op.type == "Placeholder" else ()
        return next((outer for outer, inner in captures if inner is tensor), None)

    def original(self, tensor: tf.Tensor) -> tf.Tensor:
        """What `local` was given, for an input of an op."""
        outer = self.outside(tensor, self.scope_of(tensor))
        return tensor if outer is None else outer

    def _for_all_trips(self, tensor: tf.Tensor, scope: Scope) -> tf.Tensor | None:
        """Arithmetic on indices and flags works on whole stacks as it does on one number."""
        op = tensor.op
        is_index = not tensor.dtype.is_floating and all(each.shape.rank == 0 for each in op.inputs)
        if not is_index or (op.type not in allowed.ELEMENTWISE and op.type != "Pack"):
            return None
        stacks = [self.ahead(each, scope) for each in op.inputs]
        if any(stack is None for stack in stacks):
            return None
        if op.type == "Pack":
            return self.build(lambda *each: tf.stack(each, 1), *stacks)
        return self.build(lambda *each: xla.copy_of(op.node_def, each)[0], *stacks)
