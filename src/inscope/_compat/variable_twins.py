"""A variable whose handle is an input of the graph, so that it can be any variable of its kind."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.ops import resource_variable_ops, variables

Plain: Any = resource_variable_ops.ResourceVariable
HANDLE_OF = "{0}._handle"

_OWN_MODULES = (resource_variable_ops.__name__, variables.__name__)
_OP_BUILDERS = tuple(f"tensorflow.python.{part}." for part in ("ops", "framework", "eager", "util"))
_ALIKE = """
    dtype shape get_shape trainable handle value read_value sparse_read gather_nd
    assign assign_add assign_sub scatter_add scatter_sub scatter_mul scatter_div scatter_min
    scatter_max scatter_update scatter_nd_add scatter_nd_sub scatter_nd_min scatter_nd_max
    scatter_nd_update batch_scatter_update __tf_tensor__ __tf_tracing_type__
"""
_ALIKE_FOR_OPS = """
    device graph op _handle _type_spec _dense_var_to_tensor _as_graph_element
    _should_act_as_resource_variable _strided_slice_assign _lazy_read
"""
_FOR_ANYONE = frozenset(_ALIKE.split())
"""What is the same for all variables of one kind, or only builds ops."""
_FOR_OPS = frozenset(_ALIKE_FOR_OPS.split())


def can_have_twin(value: Any) -> bool:
    if type(value) is not Plain or value._in_graph_mode:
        return False
    is_placed = value._caching_device is not None or getattr(value, "_xla_sharding", None)
    return bool(value.shape.is_fully_defined() and value.dtype != tf.variant and not is_placed)


def kind_of(variable: Any) -> tuple[Any, ...]:
    """Equal for the variables that one twin can stand for."""
    state = vars(variable)
    placing = state["_caching_device"], state.get("_xla_sharding")
    checks = state["_trainable"], state["_validate_shape"]
    return state["_shape"]._dims, state["_dtype"]._type_enum, checks, placing, tuple(state)


def handle_of(variable: Any) -> Any:
    return variable._handle


def watch(variable: Any) -> None:
    """Lets the tapes that are on know that `variable` is used."""
    resource_variable_ops.variable_accessed(variable)


def unread(variable: Any) -> Any:
    """What `assign` returns eagerly."""
    return variable._lazy_read(None)


def withdraw(twin: Any, graph: Any) -> bool:
    """Whether `graph` has used `twin`. It forgets that, or each call would show it to the tapes."""
    was_used = twin in graph._watched_variables
    graph._watched_variables.discard(twin)
    return was_used


class Twin(Plain):  # type: ignore[misc]
    """Calls `on_use(True)` before it shows anything that may tell it from others of its kind."""

    def __init__(self, like: Any, handle: tf.Tensor, on_use: Callable[[bool], None]) -> None:
        _state(self).update(_on_use=on_use, _names=frozenset(vars(like)))
        resource_variable_ops.BaseResourceVariable.__init__(
            self,
            trainable=like.trainable,
            shape=like.shape,
            dtype=like.dtype,
            handle=handle,
            in_graph_mode=False,
            validate_shape=like._validate_shape,
        )

    def __getattribute__(self, name: str) -> Any:
        if name == "__class__":
            return Plain
        state, asker = _state(self), sys._getframe(1).f_globals.get("__name__", "")
        exists = name in state["_names"] or hasattr(Plain, name)
        is_for_op = name in _FOR_OPS and asker.startswith(_OP_BUILDERS)
        state["_on_use"](exists and not (name in _FOR_ANYONE or is_for_op or asker in _OWN_MODULES))
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if sys._getframe(1).f_globals.get("__name__") not in _OWN_MODULES:
            _state(self)["_on_use"](True)
        _state(self)[name] = value

    def __repr__(self) -> str:
        _state(self)["_on_use"](True)
        return str(super().__repr__())

    def __hash__(self) -> int:
        _state(self)["_on_use"](True)
        return int(super().__hash__())


def _state(twin: Twin) -> dict[str, Any]:
    return object.__getattribute__(twin, "__dict__")  # type: ignore[no-any-return]
