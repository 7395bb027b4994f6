"""Which ops are sure to run when some tensors are needed.

TensorFlow runs only what leads to a result. It sees that through loops, branches and calls, result
by result, and Grappler cuts an edge wherever constants settle what an op gives.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

import tensorflow as tf

from inscope._compat import graphs

_CHOOSERS = frozenset((*graphs.BRANCHES, "Select", "SelectV2"))
_READ_ONLY_SHAPES = frozenset(("Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"))
_ABSORBING = {"LogicalAnd": False, "LogicalOr": True, "Pow": 0, "Mul": 0, "MatMul": 0}
"""With this constant for an operand, the other one does not matter."""


class Needs:
    """What is needed so far in one graph, as one op calls it."""

    def __init__(self, graph: tf.Graph, found: list[tf.Operation] | None = None) -> None:
        self.graph = graph
        self.ops: set[tf.Operation] = set()
        self.found = [] if found is None else found
        """The ops that compute, in the order met, here and in every graph below."""
        self._tensors: set[int] = set()
        self._calls: dict[tf.Operation, _Call] = {}

    def add(self, tensors: Iterable[tf.Tensor]) -> list[tf.Tensor]:
        """Needs the tensors, and returns the graph's inputs that are needed only now."""
        pending, inputs = list(tensors), []
        while pending:
            if id(tensor := pending.pop()) not in self._tensors:
                self._tensors.add(id(tensor))
                pending += self._start(tensor.op)
                pending += self.sources_of_result(tensor)
                if tensor.op.type == "Placeholder":
                    inputs.append(tensor)
        return inputs

    def run(self, ops: Iterable[tf.Operation]) -> list[tf.Tensor]:
        """The same, for ops that run for their effects."""
        return self.add(tensor for op in ops for tensor in self._start(op))

    def lacks(self, tensor: tf.Tensor) -> bool:
        return id(tensor) not in self._tensors

    def sources_of_result(self, tensor: tf.Tensor) -> Sequence[tf.Tensor]:
        """The inputs of its op that one result needs, beyond those that all of them need."""
        op = tensor.op
        if (call := self._calls.get(op)) is not None:
            return self._unless_settled(op, call.need(tensor.value_index))
        return [op.inputs[tensor.value_index]] if op.type == "IdentityN" else ()

    def _start(self, op: tf.Operation) -> Sequence[tf.Tensor]:
        if op in self.ops:
            return ()
        self.ops.add(op)
        kind = op.type
        if kind in graphs.CALLERS and (call := _Call.of(op, self.found)):
            self._calls[op] = call
            chooser = op.inputs[:1] if kind in graphs.BRANCHES else ()
            return [*chooser, *self._unless_settled(op, call.start())]
        self.found.append(op)
        if kind in _READ_ONLY_SHAPES or kind == "IdentityN" or _picks_from_stack(op):
            return ()
        return self._unless_settled(op, op.inputs)

    def _unless_settled(self, op: tf.Operation, inputs: Sequence[tf.Tensor]) -> Sequence[tf.Tensor]:
        kind = op.type
        if kind in _CHOOSERS and op.inputs[0].op not in self._varying:
            return ()
        if kind in _ABSORBING:
            constants = (tf.get_static_value(t) for t in inputs if t.op not in self._varying)
            if any(value is not None and (value == _ABSORBING[kind]).all() for value in constants):
                return ()
        return inputs

    @functools.cached_property
    def _varying(self) -> set[tf.Operation]:
        """The ops that Grappler cannot fold. It may know a shape that tracing did not."""
        varying: set[tf.Operation] = set()
        for op in self.graph.get_operations():
            if op.type not in _READ_ONLY_SHAPES and (
                any(tensor.op in varying for tensor in op.inputs)
                or op.type == "Placeholder"
                or graphs.is_stateful(op)
            ):
                varying.add(op)
        return varying


def _picks_from_stack(op: tf.Operation) -> bool:
    if op.type not in ("StridedSlice", "Slice") or op.inputs[0].op.type != "Pack":
        return False
    return all(tensor.op.type == "Const" for tensor in op.inputs[1:])


class _Call:
    """The graphs that one op calls. Each method returns the op's inputs that are needed now."""

    def __init__(self, op: tf.Operation, called: list[Needs]) -> None:
        self._op, self._called = op, called
        self._is_loop = op.type in graphs.LOOPS
        self._giving = called[1:] if self._is_loop else called
        self._places = {
            id(tensor): place
            for needs in called
            for place, tensor in enumerate(needs.graph.inputs, op.type in graphs.BRANCHES)
        }

    @classmethod
    def of(cls, op: tf.Operation, found: list[tf.Operation]) -> _Call | None:
        """None if TensorFlow has kept no graph that fits the op."""
        called = graphs.functions_called_by(op)
        count = len(op.inputs) - (op.type in graphs.BRANCHES)
        if any(graph is None or len(graph.inputs) != count for graph in called):
            return None
        call = cls(op, [Needs(graph, found) for graph in called])
        fits = all(len(needs.graph.outputs) == len(op.outputs) for needs in call._giving)
        return call if fits else None

    def start(self) -> list[tf.Tensor]:
        inputs = [t for needs in self._called for t in needs.run(needs.graph.control_outputs)]
        if self._is_loop:
            test = self._called[0]
            inputs += test.add(test.graph.outputs)
        return self._outside(inputs)

    def need(self, place: int) -> list[tf.Tensor]:
        if self._is_loop:
            return self._outside([self._giving[0].graph.inputs[place]])
        return self._outside(self._inputs_for(place))

    def _inputs_for(self, place: int) -> list[tf.Tensor]:
        return [t for needs in self._giving for t in needs.add([needs.graph.outputs[place]])]

    def _outside(self, inputs: list[tf.Tensor]) -> list[tf.Tensor]:
        """What a trip needs, the trip before it must give."""
        outside = []
        while inputs:
            if (place := self._places.get(id(inputs.pop()))) is not None:
                outside.append(self._op.inputs[place])
                inputs += self._inputs_for(place) if self._is_loop else ()
        return outside
