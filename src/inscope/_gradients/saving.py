"""Bringing the values of a forward region to its backward one.

What a rule reads becomes a further output of the forward op: a branch hands it on, and a loop
keeps it in a list, unless it is the same on every trip.
"""

from __future__ import annotations

import dataclasses
from contextlib import AbstractContextManager

import tensorflow as tf

from inscope._compat import gradients, graphs, regions, tensors
from inscope._gradients import trips
from inscope._gradients.cotangents import Unsupported
from inscope._gradients.paths import index_of, past_identities

_READS = ("ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape", "Identity")


def copy_of_constant(tensor: tf.Tensor) -> tf.Tensor:
    op = tensor.op
    attributes = {name: op.node_def.attr[name] for name in ("value", "dtype")}
    return (
        graphs.default_graph().create_op("Const", [], [tensor.dtype], attrs=attributes).outputs[0]
    )


def origin_of(tensor: tf.Tensor) -> tf.Tensor:
    """The earliest tensor of its graph that has the same value. A loop hands on a variable."""
    tensor = past_identities(tensor)
    op = tensor.op
    if tensor.dtype == tf.resource and op.type in ("While", "StatelessWhile", "IdentityN"):
        return origin_of(op.inputs[tensor.value_index])
    return tensor


def _outside(op: tf.Operation, index: int) -> tf.Tensor:
    """A region's input, as the default graph sees it."""
    outer = past_identities(regions.feeds_of(op)[index])
    return (
        copy_of_constant(outer)
        if outer.op.type == "Const"
        else graphs.default_graph().capture(outer)
    )


def by_way_of_a_stack(listed: tf.Tensor) -> tf.Tensor:
    """No list can leave XLA, and there each is a buffer of one size anyway."""
    stacks = regions.notes_of(listed.graph, "stacks")
    if id(listed) not in stacks:
        with regions.inside(listed.graph):
            stacks[id(listed)] = tensors.stack_list(listed, gradients.dtypes_within(listed)[0])
    stack = graphs.default_graph().capture(stacks[id(listed)])
    return tensors.list_from_tensor(stack, stack.shape[1:])


def _require_value(tensor: tf.Tensor) -> None:
    if tensor.dtype == tf.resource:
        raise Unsupported("A gradient needs a resource that a loop or a branch makes or picks.")


class Arm:
    """The backward graph of one arm of a branch, or of a call."""

    def __init__(self, op: tf.Operation, forward: tf.Graph) -> None:
        self._op = op
        self.graph = regions.BackwardArm(forward, self._fetch)
        self._saved: dict[int, tf.Tensor] = {}

    def connect(self) -> None:
        """Called once the forward op has its new outputs."""
        for index, placeholder in self._saved.items():
            self.graph.add_capture(self._op.outputs[index], placeholder)
            note_like(self._op.outputs[index], placeholder)

    def _fetch(self, tensor: tf.Tensor) -> tf.Tensor:
        tensor, forward = origin_of(tensor), self.graph.forward
        if (index := index_of(tensor, forward.inputs)) is not None:
            return _outside(self._op, index)
        if tensor.op.type == "Const":
            return copy_of_constant(tensor)
        if tensor.dtype == tf.variant and self.graph.is_for_xla:
            return by_way_of_a_stack(tensor)
        _require_value(tensor)
        saved = regions.notes_of(forward, "saved")
        if id(tensor) not in saved:
            saved[id(tensor)] = len(forward.outputs)
            for arm in regions.arms_of(self._op):
                with regions.inside(arm):
                    arm.outputs.append(
                        tf.identity(tensor)
                        if arm is forward
                        else _unused(tensor, self.graph.is_for_xla)
                    )
        if (index := saved[id(tensor)]) not in self._saved:
            self._saved[index] = regions.new_input(self.graph, tensor.dtype, tensor.shape, tensor)
            note_like(self._saved[index], tensor)
        return self._saved[index]


def note_like(listed: tf.Tensor, other: tf.Tensor) -> None:
    if listed.dtype == tf.variant:
        gradients.note_dtypes(listed, gradients.dtypes_within(other))


def _unused(like: tf.Tensor, is_for_xla: bool) -> tf.Tensor:
    """What the other arms give in place of a saved value. XLA needs the same shape in all."""
    if is_for_xla:
        shape = like.shape.rank and [size or 0 for size in like.shape]
        return tf.raw_ops.FakeParam(dtype=like.dtype, shape=shape or [])
    if like.dtype == tf.variant:
        return tensors.empty_list(None, gradients.dtypes_within(like)[0])
    return tf.raw_ops.FakeParam(dtype=like.dtype, shape=[0] * (like.shape.rank or 0))


@dataclasses.dataclass
class Variable:
    """A variable of a backward loop."""

    first: tf.Tensor | int
    """Its first value, or the index of the forward loop's output that is."""
    now: tf.Tensor
    next: tf.Tensor
    last: tf.Tensor | None = None


class Loop:
    """The backward loop of a forward one. Its trips undo the forward trips, the last one first."""

    def __init__(self, op: tf.Operation) -> None:
        self.op, self.forward = op, regions.body_of(op)
        self._outer = graphs.default_graph()
        self.graph = regions.BackwardBody(self.forward, self._fetch)
        self._variables: list[Variable] = []
        self._fetched: dict[int, tf.Tensor] = {}
        self._steady: dict[tf.Operation, bool] = {}
        self._dtypes: dict[int, tuple[tf.DType, ...]] = {}
        self._writes = _may_write(self.forward)
        zero = tf.constant(0, op.outputs[0].dtype)
        # As in every loop of TensorFlow's, the first two are a counter and a limit.
        self.counter, _, self._trips = (
            self.variable(first, []) for first in (zero, op.inputs[1], op.outputs[0])
        )

    def variable(self, first: tf.Tensor, shape: tf.TensorShape | list[int]) -> Variable:
        now = regions.new_input(self.graph, first.dtype, shape, first)
        self._variables.append(Variable(first, now, now))
        return self._variables[-1]

    def outside(self) -> AbstractContextManager[None]:
        return regions.inside(self._outer)

    def results(self) -> list[tf.Tensor]:
        """What the body returns."""
        self.counter.next = self.counter.now + 1
        # Capturing a forward tensor may add a variable.
        for variable in list(self._variables):
            variable.next = self.graph.capture(variable.next)
        return [variable.next for variable in self._variables]

    def build(self) -> None:
        """Called once the forward op has its new outputs."""
        graph, variables = self.graph, self._variables
        for index, dtypes in self._dtypes.items():
            gradients.note_dtypes(self.op.outputs[index], dtypes)
        graph.inputs = [*(variable.now for variable in variables), *graph.internal_captures]
        made = zip(variables, graph.outputs, strict=True)
        graph.outputs = [v.now if v.next is v.now else output for v, output in made]
        graph.outputs += graph.internal_captures
        firsts = [self.op.outputs[v.first] if type(v.first) is int else v.first for v in variables]
        lasts = regions.build_loop(graph, [*firsts, *graph.external_captures], self.op)
        for variable, last in zip(variables, lasts, strict=False):
            variable.last = last

    def _fetch(self, tensor: tf.Tensor) -> tf.Tensor:
        tensor = origin_of(tensor)
        index = index_of(tensor, self.forward.inputs)
        if index is not None and trips.is_invariant(self.forward, index):
            return _outside(self.op, index)
        if tensor.op.type == "Const":
            return copy_of_constant(tensor)
        if tensor.dtype == tf.variant and self.graph.is_for_xla:
            return by_way_of_a_stack(tensor)
        _require_value(tensor)
        if id(tensor) not in self._fetched:
            self._fetched[id(tensor)] = self._restored(tensor)
        return self._fetched[id(tensor)]

    def _restored(self, tensor: tf.Tensor) -> tf.Tensor:
        saved = regions.notes_of(self.forward, "saved")
        if id(tensor) not in saved:
            saved[id(tensor)] = self._save(tensor)
        index, is_listed = saved[id(tensor)]
        held = self.forward.outputs[index]
        now = regions.new_input(self.graph, held.dtype, held.shape, held)
        self._variables.append(variable := Variable(index, now, now))
        if not is_listed:
            return now
        if self.graph.is_for_xla:
            item = tensors.get_item(now, self._trips.now - 1 - self.counter.now, tensor.dtype)
        else:
            variable.next, item = gradients.pop_last(now, tensor.dtype, None)
        item.set_shape(tensor.shape)
        tensors.copy_handle_data(tensor, item)
        note_like(item, tensor)
        inner = gradients.dtypes_within(tensor) if tensor.dtype == tf.variant else ()
        self._dtypes[index] = (tensor.dtype, *inner)
        return item

    def _save(self, tensor: tf.Tensor) -> tuple[int, bool]:
        is_whole = tensor.shape.is_fully_defined() and tensor.dtype != tf.variant
        is_listed = not (is_whole and self._is_steady(tensor))
        with regions.inside(self.op.graph):
            first = self._new_list(tensor) if is_listed else tf.zeros(tensor.shape, tensor.dtype)
        now = regions.add_loop_variable(self.op, first, first.shape)
        with regions.inside(self.forward):
            kept = self._with_item(now, tensor) if is_listed else tf.identity(tensor)
        self.forward.outputs.append(kept)
        return len(self.forward.outputs) - 1, is_listed

    def _new_list(self, item: tf.Tensor) -> tf.Tensor:
        limit = self.op.inputs[1]
        if not self.graph.is_for_xla:
            return tensors.empty_list(item.shape, item.dtype, limit)
        return tensors.reserve_list(item.shape, tf.where(tf.equal(limit, 0), 1, limit), item.dtype)

    def _with_item(self, listed: tf.Tensor, item: tf.Tensor) -> tf.Tensor:
        if self.graph.is_for_xla:
            return tensors.set_item(listed, self.forward.inputs[0], item)
        return tensors.push_back(listed, item)

    def _is_steady(self, tensor: tf.Tensor) -> bool:
        """Whether it has one value on all trips, as a weight does that the loop only reads."""
        if not self._steady:
            for index, placeholder in enumerate(self.forward.inputs):
                self._steady[placeholder.op] = trips.is_invariant(self.forward, index)
            for op in self.forward.get_operations():
                is_read = op.type in _READS and not self._writes
                is_pure = is_read or not (graphs.is_stateful(op) or graphs.functions_called_by(op))
                sources = (self._steady.get(each.op, False) for each in op.inputs)
                self._steady.setdefault(op, is_pure and all(sources))
        return self._steady.get(tensor.op, False)


def _may_write(graph: tf.Graph) -> bool:
    """Whether a variable may change while this graph runs."""
    for op in filter(graphs.is_stateful, graph.get_operations()):
        if inner := list(filter(None, (regions.body_of(op), *regions.arms_of(op)))):
            if any(map(_may_write, inner)):
                return True
        elif "PyFunc" in op.type or (op.type not in _READS and _takes_a_resource(op)):
            return True
    return False


def _takes_a_resource(op: tf.Operation) -> bool:
    return any(each.dtype == tf.resource for each in op.inputs)
