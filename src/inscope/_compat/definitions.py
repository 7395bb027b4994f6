"""The definitions of functions, as the runtime keeps them."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from tensorflow.core.framework import function_pb2, op_def_pb2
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


def output_of(node: Any, reference: str) -> tuple[int, int]:
    """The position and the type of one of a node's outputs, given as `node:output:index`."""
    _, wanted, index = reference.split(":")
    start = 0
    for output in op_def_registry.get(node.op).output_arg:
        if output.type_list_attr:
            types = list(node.attr[output.type_list_attr].list.type)
        else:
            count = node.attr[output.number_attr].i if output.number_attr else 1
            types = [output.type or node.attr[output.type_attr].type] * count
        if output.name == wanted:
            return start + int(index), types[int(index)]
        start += len(types)
    raise KeyError(reference)


def attribute(node: Any, name: str) -> Any:
    """A definition may leave out an attribute that has its default value."""
    if name in node.attr:
        return node.attr[name]
    return next(
        each for each in op_def_registry.get(node.op).attr if each.name == name
    ).default_value


def declared(name: str, dtype: int) -> Any:
    """The declaration of an argument or a result."""
    return op_def_pb2.OpDef.ArgDef(name=name, type=dtype)


def new_argument(name: str, dtype: int) -> Argument:
    return Argument(name, declared(name, dtype), function_pb2.FunctionDef.ArgAttrs())


def is_colocated(name: str) -> bool:
    """Whether an op of a function, or of one within it, is placed by where another op is."""
    nodes = context.get_function_def(name).node_def
    inner = (each for node in nodes for each in functions_of(node))
    return any("_class" in node.attr for node in nodes) or any(map(is_colocated, inner))


def functions_of(node: Any) -> list[str]:
    """The functions that a node runs. A branch gives its arms by the names of their attributes."""
    values = [value for name, value in sorted(node.attr.items()) if not name.startswith("_")]
    return [each.name for value in values for each in (value.func, *value.list.func) if each.name]


def is_plain_call(node: Any) -> bool:
    """Whether nothing asks the runtime to treat the function that it calls in a special way."""
    if node.op not in ("PartitionedCall", "StatefulPartitionedCall") or node.device:
        return False
    own = context.get_function_def(node.attr["f"].func.name).attr
    is_special = any(name in own or name in node.attr for name in ("_XlaMustCompile", "_noinline"))
    return not is_special and not attribute(node, "executor_type").s
