"""The definitions of functions, as the runtime keeps them."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from tensorflow.core.framework import function_pb2
from tensorflow.python.eager import context
from tensorflow.python.framework import op_def_registry

_SHAPES = "_output_shapes"
_BY_POSITION = ("_input_shapes", "_read_only_resource_inputs", "_num_original_outputs")
"""Notes for tracing and differentiating, which are wrong once an argument has been dropped."""


class Argument(NamedTuple):
    name: str
    definition: Any
    attributes: Any


def registered(name: str) -> Any:
    """Without colocation, which names other nodes and means nothing on a single device."""
    definition = context.get_function_def(name)
    for node in definition.node_def:
        node.attr.pop("_class", None)
    return definition


@functools.cache
def is_stateful(op: str) -> bool:
    """An op that is not registered is a call, which may do anything."""
    definition = op_def_registry.get(op)
    return definition is None or bool(definition.is_stateful)


def arguments_of(definition: Any) -> list[Argument]:
    inputs = enumerate(definition.signature.input_arg)
    return [Argument(each.name, each, definition.arg_attr[index]) for index, each in inputs]


def portable_attributes(definition: Any) -> dict[str, Any]:
    return {name: value for name, value in definition.attr.items() if name not in _BY_POSITION}


def keep_loop_variables(node: Any, kept: Sequence[int]) -> None:
    """Leaves in a `While` node's attributes only what they say of the variables at `kept`."""
    for name, field in (("T", "type"), ("output_shapes", "shape"), (_SHAPES, "shape")):
        if name in node.attr and (values := getattr(node.attr[name].list, field)):
            for index in sorted(set(range(len(values))) - set(kept), reverse=True):
                del values[index]
    for name in _BY_POSITION:
        node.attr.pop(name, None)
    node.ClearField("experimental_type")


def define(
    name: str,
    attributes: dict[str, Any],
    arguments: Sequence[Argument],
    nodes: Iterable[Any],
    results: Sequence[tuple[Any, str]],
    effects: Sequence[str],
) -> Any:
    """`results` pairs the declaration of each output with the tensor that it is."""
    definition = function_pb2.FunctionDef(
        node_def=nodes,
        attr=attributes,
        arg_attr={index: argument.attributes for index, argument in enumerate(arguments)},
        ret={output.name: tensor for output, tensor in results},
        control_ret={effect: effect for effect in effects},
    )
    signature = definition.signature
    signature.name, signature.is_stateful = name, bool(effects)
    signature.input_arg.extend(argument.definition for argument in arguments)
    signature.output_arg.extend(output for output, _ in results)
    signature.control_output.extend(effects)
    return definition
