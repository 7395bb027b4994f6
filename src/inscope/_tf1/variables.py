"""Reads and updates of variables, ref or resource, as ops on a `tf.Variable`."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1 import ops
from inscope._tf1.graph import Node
from inscope._tf1.values import RefVariable, ResourceVariable, as_tensor
from inscope.errors import LoadError

# Every other update of a ref has a twin for resources, named by a prefix, with the same inputs.
_TWINS = {name: f"{name}VariableOp" for name in ("Assign", "AssignAdd", "AssignSub")}


def bind(node: Node, variable: Any, written: bool) -> Any:
    """What a variable's node stands for. Call this outside every loop and branch."""
    # Reading is also what makes a tape watch a variable that is otherwise used only by handle.
    value = variable.read_value()
    if node.op == "VarHandleOp":
        return ResourceVariable(variable.handle, None if written else value)
    return RefVariable(variable) if written else value


def apply(node: Node, inputs: list[Any]) -> list[Any] | None:
    """The node's outputs, or None if it can be emitted as it is."""
    if node.op == "ReadVariableOp" and isinstance(inputs[0], ResourceVariable):
        return None if inputs[0].constant is None else [inputs[0].constant]
    if node.op == "IsVariableInitialized":
        return [tf.constant(True)]
    return _update(node, inputs, positions) if (positions := ops.ref_inputs(node)) else None


def _update(node: Node, inputs: list[Any], positions: list[int]) -> list[Any]:
    twin = ops.op_def(_TWINS.get(node.op, f"Resource{node.op}"))
    if twin is None or not all(isinstance(inputs[i], RefVariable) for i in positions):
        raise LoadError(f"{node} cannot be converted: it must update one known variable.")
    tensors = [
        value.variable.handle if position in positions else as_tensor(value)
        for position, value in enumerate(inputs)
    ]
    # A twin calls its element type either `T` or `dtype`.
    offered = {**node.attrs, "dtype": ops.attr(node, "T")}
    attrs = {a.name: offered[a.name] for a in twin.attr if a.name in offered}
    if node.op == "Assign":
        attrs["validate_shape"] = ops.attr(node, "validate_shape")
    outputs = compat.create_op(twin.name, tensors, attrs).outputs
    return list(outputs) or [RefVariable(inputs[0].variable, differentiable=False)]
