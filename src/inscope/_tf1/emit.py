"""Emit a program's ops into the graph that is being traced."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1 import custom_gradients, fused, ops, retired, safety, variables
from inscope._tf1.arrays import Arrays
from inscope._tf1.blocks import Block, Cond, Loop
from inscope._tf1.branches import emit_cond
from inscope._tf1.damage import blaming
from inscope._tf1.gradients import obstacle
from inscope._tf1.graph import Node, Ref
from inscope._tf1.loops import emit_loop
from inscope._tf1.lowering import CUSTOM_GRADIENT
from inscope._tf1.old_names import OldNames
from inscope._tf1.program import Program
from inscope._tf1.values import Flow, as_tensor
from inscope.errors import LoadError

# Called once for each node that is emitted, for those who show progress.
on_node: ContextVar[Callable[[], None] | None] = ContextVar("on_node", default=None)

REWRITES = {**fused.REWRITES, **retired.REWRITES}


class Emitter:
    """`given` holds the value of each feed, variable, table and asset, by its node's name."""

    def __init__(
        self, program: Program, given: Mapping[str, Any], names: OldNames | None = None
    ) -> None:
        self.program, self._names = program, names
        self.values: dict[Ref, Any] = {Ref(name): value for name, value in given.items()}
        self.arrays = Arrays(program)
        # What earlier traces of each loop and cond showed, so that nested ones retrace only once.
        self.lessons: dict[object, Any] = {}
        self._given = given
        self._effects: dict[str, Any] = {}
        self._on_node = on_node.get()

    def run(self) -> list[Any]:
        self.emit(self.program.block)
        return [self._fetch(ref) for ref in self.program.fetches]

    def value(self, ref: Ref) -> Any:
        if ref not in self.values:
            raise LoadError(f"The graph is damaged: there is no tensor {str(ref)!r}.")
        return self.values[ref]

    def emit(self, block: Block) -> None:
        for unit in block:
            if isinstance(unit, Node):
                with blaming(unit):
                    self._emit_node(unit)
                continue
            after = self._effects_of(name for node in unit.members for name in node.controls)
            with blaming(unit.members[0]), tf.control_dependencies(after):
                self._emit_compound(unit)

    def _emit_compound(self, unit: Cond | Loop) -> None:
        made = emit_cond(self, unit) if isinstance(unit, Cond) else emit_loop(self, unit)
        if made and any(map(ops.is_stateful, unit.members)):
            self._effects.update((node.name, made[0].op) for node in unit.members)

    def _effects_of(self, names: Iterable[str]) -> list[Any]:
        """Control edges matter only from ops with effects, such as an Assert that guards a read."""
        effects = dict.fromkeys(self._effects[name] for name in names if name in self._effects)
        return [op for op in effects if op.graph is tf.compat.v1.get_default_graph()]

    def _emit_node(self, node: Node) -> None:
        if self._on_node:
            self._on_node()
        if node.name in self._given:
            return
        inputs = [self.value(ref) for ref in node.inputs]
        if after := self._effects_of(node.controls):
            with tf.control_dependencies(after):
                self._effects[node.name] = tf.no_op()
                outputs = self._compute(node, inputs)
                if node.op == "Identity" and tf.is_tensor(outputs[0]):
                    outputs = [tf.identity(outputs[0])]
        else:
            outputs = self._compute(node, inputs)
        for port, output in enumerate(outputs):
            self.values[Ref(node.name, port)] = output

    def _compute(self, node: Node, inputs: list[Any]) -> Sequence[Any]:
        if node.op in ("NoOp", "ControlTrigger"):
            return []
        if node.op == "Switch":
            return [inputs[0], inputs[0]]
        if node.op == "Merge":
            return [inputs[0], tf.constant(0)]
        if node.name in self.program.handles.arrays:
            return self.arrays.apply(node, [as_tensor(value) for value in inputs])
        if obstacle(self.program, node):
            outputs = self._operation(node, inputs)
            return [y if y.dtype == tf.resource else tf.stop_gradient(y) for y in outputs]
        if node.op == CUSTOM_GRADIENT:
            return custom_gradients.from_library(node, inputs, self.program.library, _call)
        if ops.gradient_override(node):
            return custom_gradients.overridden(node, inputs)
        if node.op in ("Identity", "IdentityN", "LoopCond"):
            return inputs
        if node.op == "StopGradient" and isinstance(inputs[0], Flow):
            raise LoadError(f"{node} cannot be converted: it stops a TensorArray's flow.")
        if (results := variables.apply(node, inputs)) is not None:
            return results
        return self._operation(node, inputs)

    def _operation(self, node: Node, inputs: list[Any]) -> Sequence[Any]:
        tensors = [as_tensor(value) for value in inputs]
        if node.op == CUSTOM_GRADIENT:
            return tensors[: node.attrs["results"].i]
        if node.op in REWRITES:
            return REWRITES[node.op](node, *tensors)
        attrs, name = ops.public_attrs(node), node.name.replace("|", "/")
        if self._names and name == node.name and not safety.reaches_outside(node):
            name = self._names.for_node(name)
        try:
            operation = compat.create_op(node.op, tensors, attrs, name)
        except ValueError:
            if not self.program.scopes.home[node.name]:
                raise
            # We may know shapes that the exporter did not, and that a guard keeps from this op.
            vague = [tf.raw_ops.PlaceholderWithDefault(input=x, shape=None) for x in tensors]
            operation = compat.create_op(node.op, vague, attrs, name)
        if ops.is_stateful(node):
            self._effects[node.name] = operation
        elif safety.reaches_outside(node):
            return [_not_evaluated(output) for output in operation.outputs]
        return list(operation.outputs)

    def _fetch(self, ref: Ref) -> Any:
        """A tensor inside a branch has a value only when that branch is taken."""
        tensor = as_tensor(self.value(ref))
        for key, side in self.program.scopes.of(ref):
            assert isinstance(key, Ref)
            taken = tf.equal(as_tensor(self.value(key)), side)
            tf.raw_ops.Assert(condition=taken, data=[f"{ref} is in a branch that was not taken."])
        return tensor


def _not_evaluated(tensor: Any) -> Any:
    """To learn a shape, TensorFlow runs stateless ops while it builds, but none behind this one."""
    if tensor.dtype in (tf.variant, tf.resource):
        return tensor
    return tf.raw_ops.PlaceholderWithDefault(input=tensor, shape=tensor.shape)


def _call(program: Program, arguments: Sequence[Any]) -> list[Any]:
    given = {ref.node: value for ref, value in zip(program.feeds, arguments, strict=True)}
    return Emitter(program, given).run()
