"""Emit a frame as one While op."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1 import ops
from inscope._tf1.blocks import Loop
from inscope._tf1.branches import Choice, as_predicate
from inscope._tf1.graph import Node, Ref
from inscope._tf1.handles import CHANGES_ARRAY, LOADS, READS_VARIABLE
from inscope._tf1.values import ResourceVariable, Retrace, Static, as_tensor, loosened, same_static
from inscope.errors import LoadError

if TYPE_CHECKING:
    from inscope._tf1.emit import Emitter

# Stateful, but running them twice does no harm.
_ONLY_READS = READS_VARIABLE | (LOADS - CHANGES_ARRAY) | {"TensorArraySizeV3", "LookupTableFindV2"}


def emit_loop(emitter: Emitter, loop: Loop) -> list[Any]:
    """Bind the loop's Exits, and return the While's outputs."""
    for enter in loop.enters:
        emitter.values[Ref(enter.name)] = emitter.value(enter.inputs[0])
    while True:
        try:
            return _While(emitter, loop).run()
        except Retrace:
            continue


class _While:
    """One attempt at a loop.

    Files do not say which shapes hold on every trip, nor which variables never change. We guess
    that all stay as they start, and widen the guess until the body agrees.
    """

    def __init__(self, emitter: Emitter, loop: Loop) -> None:
        self.emitter, self.loop = emitter, loop
        self.start = {merge: self._input(merge, "Enter") for merge in loop.merges}
        # The shape of each variable that is carried. The others are static.
        self.shapes: dict[Node, Any] = emitter.lessons.setdefault(loop, {})
        for merge, value in self.start.items():
            if merge in self.shapes or not isinstance(value, Static):
                self._widen(merge, as_tensor(value))
        self.carried = list(self.shapes)
        self.arrays = emitter.arrays.carried_by(loop.members)
        self.test_has_effects = any(
            ops.is_stateful(node) or ops.ref_inputs(node)
            for unit in loop.header
            for node in ([unit] if isinstance(unit, Node) else unit.members)
            if node.op not in _ONLY_READS
        )

    def run(self) -> list[Any]:
        # The first variable says whether to go on, for a test that is run inside the body.
        state = [tf.constant(True)] if self.test_has_effects or not self.carried else []
        self.flags = len(state)
        state += [as_tensor(self.start[merge]) for merge in self.carried]
        state += [self.emitter.arrays.lists[array] for array in self.arrays]
        shapes = [tensor.shape for tensor in state]
        shapes[self.flags : self.flags + len(self.carried)] = self.shapes.values()
        outputs = compat.while_v2(
            self._test,
            self._trip,
            state,
            shape_invariants=shapes,
            parallel_iterations=max(1, ops.attr(self.loop.enters[0], "parallel_iterations").i),
            back_prop=self.loop.test.name not in self.emitter.program.no_back_prop,
        )
        self._bind([loosened(output) for output in outputs])
        for node, merge in self.loop.exits:
            self.emitter.values[Ref(node.name)] = self.emitter.value(Ref(merge.name))
        return list(outputs)

    def _input(self, merge: Node, op: str) -> Any:
        graph = self.emitter.program.graph
        source = next(graph[ref.node] for ref in merge.inputs if graph[ref.node].op == op)
        return self.emitter.value(source.inputs[0])

    def _widen(self, merge: Node, tensor: Any) -> bool:
        before = self.shapes.get(merge)
        shape = (
            tensor.shape if before is None else before.most_specific_compatible_shape(tensor.shape)
        )
        self.shapes[merge] = shape
        return before is None or shape.as_proto() != before.as_proto()

    def _bind(self, state: Any) -> None:
        remaining = iter(state[self.flags :])
        values = self.start | {merge: next(remaining) for merge in self.carried}
        self.emitter.values.update((Ref(merge.name), value) for merge, value in values.items())
        self.emitter.arrays.lists.update(zip(self.arrays, remaining, strict=True))

    def _header(self, state: Any) -> Any:
        self._bind(state)
        self.emitter.arrays.forget_shapes(self.loop.members)
        self.emitter.emit(self.loop.header)
        return as_predicate(self.emitter.value(Ref(self.loop.test.name)))

    def _test(self, *state: Any) -> Any:
        if self.test_has_effects:
            return state[0]
        with self.emitter.arrays.scratch():
            return self._header(state)

    def _trip(self, *state: Any) -> list[Any]:
        with self.emitter.arrays.scratch():
            # The body may read what the test computed; what it does not read is pruned.
            proceed = self._header(state)
            if self.test_has_effects:
                choice = Choice(self.emitter, self.loop, self.loop.members, self._body_if)
                flags, results = [tf.reshape(proceed, [])], choice.run(proceed)
            else:
                flags, results = list(state[: self.flags]), self._body_if(True)
            return flags + self._next(results) + [self.emitter.arrays.lists[a] for a in self.arrays]

    def _body_if(self, proceed: bool) -> list[Any]:
        if not proceed:
            return [self.emitter.value(Ref(merge.name)) for merge in self.loop.merges]
        self.emitter.emit(self.loop.body)
        return [self._input(merge, "NextIteration") for merge in self.loop.merges]

    def _next(self, results: list[Any]) -> list[Any]:
        tensors = {}
        for merge, value in zip(self.loop.merges, results, strict=True):
            if merge in self.shapes or not same_static(self.start[merge], value):
                if isinstance(value, ResourceVariable):
                    raise LoadError(f"{merge} cannot be converted: it swaps variable handles.")
                tensors[merge] = as_tensor(value)
        if sum(self._widen(merge, tensor) for merge, tensor in tensors.items()):
            raise Retrace
        return [tensors[merge] for merge in self.carried]
