"""Gradients that the model's author replaced, in a form that a SavedModel can keep."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1 import ops
from inscope._tf1.graph import Node, Ref
from inscope._tf1.lowering import Library
from inscope._tf1.program import Program
from inscope._tf1.values import as_tensor, carries_gradient


def overridden(node: Node, inputs: list[Any]) -> list[Any]:
    """An op made under `gradient_override_map`."""
    tensors = [as_tensor(value) for value in inputs]
    operation = compat.create_op(node.op, tensors, ops.public_attrs(node))
    gradient = compat.registered_gradient(ops.gradient_override(node) or node.op)
    if gradient is None:
        return [tf.stop_gradient(output) for output in operation.outputs]
    return with_gradient(operation.outputs, tensors, lambda dys: gradient(operation, *dys))


def from_library(
    node: Node,
    inputs: list[Any],
    library: Library,
    call: Callable[[Program, Sequence[Any]], list[Any]],
) -> list[Any]:
    """A Defun's `grad_func`, which takes the arguments and then the results' gradients."""
    tensors = [as_tensor(value) for value in inputs]
    count, name = node.attrs["results"].i, node.attrs["f"].s.decode()
    results, arguments = tensors[:count], tensors[count:]
    body, gradients = library.body(name)
    parameters = [Ref(argument.name) for argument in library.signature(name).input_arg]
    program = Program(body, library, parameters, gradients)
    return with_gradient(results, arguments, lambda dys: call(program, [*arguments, *dys]))


def with_gradient(
    results: Sequence[Any], arguments: Sequence[Any], gradient: Callable[[list[Any]], Any]
) -> list[Any]:
    """`results` again, but their gradient reaches `arguments` by way of `gradient` alone."""

    def backward(*dys: Any) -> list[Any]:
        dense = [
            tf.zeros_like(result) if dy is None else tf.convert_to_tensor(dy)
            for dy, result in zip(dys, results, strict=True)
        ]
        pairs = zip(tf.nest.flatten(gradient(dense)), arguments, strict=True)
        return [None] * len(results) + [
            dx if carries_gradient(x.dtype) else None for dx, x in pairs
        ]

    def forward(*tensors: Any) -> tuple[list[Any], Callable[..., list[Any]]]:
        return [tf.identity(tensor) for tensor in tensors[: len(results)]], backward

    return list(tf.custom_gradient(forward)(*map(tf.stop_gradient, results), *arguments))
