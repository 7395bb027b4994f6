"""Telling an error that a library raises only in a graph from one that it raises eagerly too."""

from __future__ import annotations

import dis
import itertools
import types
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_library

from inscope._compat import graphs
from inscope._compat.execution import EagerTensor

_MODE_TESTS = {
    *("executing_eagerly", "executing_eagerly_outside_functions", "inside_function"),
    *("is_symbolic_tensor", "building_function", "in_tf_function"),
}
_STATEMENT_ENDS = ("STORE_", "POP_TOP", "RETURN_", "RAISE_")
_CHECKS_DTYPES = op_def_library._ExtractInputsAndAttrs.__code__


def is_graph_only(error: Exception) -> bool:
    """It goes by the class of `error`, and by what the frame that raised it held and had tested."""
    if isinstance(error, graphs.GRAPH_ONLY_ERRORS):
        return True
    entry = _innermost(error)
    held = entry.tb_frame.f_locals
    owner: Any = held.get("self")
    if _is_symbolic(owner):
        name = held.get("name")
        return not isinstance(error, AttributeError) or hasattr(EagerTensor, str(name))
    if type(owner) is tf.TensorShape:
        return not owner.is_fully_defined()
    if isinstance(error, (TypeError, ValueError)) and _converts_none(held):
        return True
    if isinstance(error, TypeError) and entry.tb_frame.f_code is not _CHECKS_DTYPES:
        return bool(symbolic_tensors_at(error)) or _follows_mode_test(entry)
    return _follows_mode_test(entry)


def symbolic_tensors_at(error: Exception) -> list[tf.Tensor]:
    """Those that the frame that raised `error` holds."""
    return list(filter(_is_symbolic, _innermost(error).tb_frame.f_locals.values()))


def is_from_building(tensor: tf.Tensor) -> bool:
    """Whether a tensor belongs to the graph in which Keras worked out a layer's shapes."""
    return "scratch_graph" in getattr(tensor.graph, "name", "")


def _innermost(error: Exception) -> types.TracebackType:
    entry = error.__traceback__
    assert entry is not None
    while entry.tb_next is not None:
        entry = entry.tb_next
    return entry


def _is_symbolic(value: object) -> bool:
    return issubclass(type(value), tf.Tensor) and bool(tf.is_symbolic_tensor(value))


def _converts_none(held: dict[str, object]) -> bool:
    """A size that only the graph knows is None, of which no constant can be made."""
    value = held.get("values", held.get("value", ()))
    items = value if isinstance(value, (list, tuple)) else [value]
    return "dtype" in held and any(item is None for item in items)


def _follows_mode_test(entry: types.TracebackType) -> bool:
    """Whether the last condition before the `raise` asks if a graph is being built."""
    code = dis.get_instructions(entry.tb_frame.f_code)
    earlier = reversed([each for each in code if each.offset < entry.tb_lasti])
    from_test = itertools.dropwhile(lambda each: "JUMP" not in each.opname, earlier)
    test = itertools.takewhile(lambda each: not each.opname.startswith(_STATEMENT_ENDS), from_test)
    return any(type(each.argval) is str and each.argval in _MODE_TESTS for each in test)
