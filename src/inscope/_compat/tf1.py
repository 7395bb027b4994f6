"""The private TensorFlow names that converting a TensorFlow 1 graph needs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.core.framework.attr_value_pb2 import AttrValue
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.core.framework.variable_pb2 import VariableDef
from tensorflow.core.protobuf.control_flow_pb2 import CondContextDef, WhileContextDef
from tensorflow.core.protobuf.meta_graph_pb2 import (
    AssetFileDef,
    CollectionDef,
    MetaGraphDef,
    TensorInfo,
)
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.core.protobuf.struct_pb2 import StructuredValue
from tensorflow.python.eager.polymorphic_function.concrete_function import ConcreteFunction
from tensorflow.python.eager.polymorphic_function.polymorphic_function import Function
from tensorflow.python.framework import op_def_registry, ops
from tensorflow.python.ops.cond_v2 import cond_v2
from tensorflow.python.ops.while_v2 import while_loop as while_v2
from tensorflow.python.saved_model import load_v1_in_v2, nested_structure_coder
from tensorflow.python.saved_model.fingerprinting_utils import write_fingerprint
from tensorflow.python.saved_model.signature_serialization import create_signature_map
from tensorflow.python.training.checkpoint_state_pb2 import CheckpointState

__all__ = [
    "AssetFileDef",
    "AttrValue",
    "CheckpointState",
    "CollectionDef",
    "ConcreteFunction",
    "CondContextDef",
    "GraphDef",
    "MetaGraphDef",
    "SavedModel",
    "TensorInfo",
    "VariableDef",
    "WhileContextDef",
    "cond_v2",
    "create_signature_map",
    "while_v2",
    "write_fingerprint",
]


def registered_op(name: str) -> Any:
    """The OpDef of this name, or None."""
    return op_def_registry.get(name)


def registered_gradient(name: str) -> Callable[..., Any] | None:
    """None for an op that is declared not differentiable; LookupError if nothing is declared."""
    gradient: Callable[..., Any] | None = ops.gradient_registry.lookup(name)
    return gradient


def create_op(
    op: str, inputs: Sequence[Any], attrs: Mapping[str, Any], name: str | None = None
) -> Any:
    """Add one op to the current graph. The public `create_op` does the same, more slowly."""
    graph = tf.compat.v1.get_default_graph()
    return graph._create_op_internal(op, list(inputs), attrs=attrs, name=name)


def stock_function(body: Callable[..., Any], name: str) -> Any:
    """`tf.function`, whatever has been installed under that name."""
    return Function(body, name, autograph=False)


def allow_positional_arguments(concrete: Any, count: int) -> None:
    concrete._num_positional_args = count


def is_loaded_from_v1(loaded: Any) -> bool:
    """Whether `tf.saved_model.load` made this object from a TensorFlow 1 model."""
    return isinstance(getattr(loaded, "initializer", None), load_v1_in_v2._Initializer)


def decode_type_spec(proto: Any) -> Any:
    return nested_structure_coder.decode_proto(StructuredValue(type_spec_value=proto))
