"""What would let a program tell that it is being traced, or act otherwise in a graph.

`function` keeps the graph meaning of these, as `tf.function` does. A piece is part of an eager
program, so it gives eager's answer, or leaves the call to Python.
"""

from __future__ import annotations

import types
from collections.abc import Hashable
from typing import Any

import tensorflow as tf

from inscope._compat import functions, graphs
from inscope._context import History, TraceLocal, current, refuse
from inscope._dispatch.caller import mode
from inscope._dispatch.function import CompiledFunction
from inscope._tracing.calls import nested
from inscope._tracing.core.trace import Memory

_ANSWERS = {
    id(tf.executing_eagerly): lambda: True,
    id(tf.compat.v1.executing_eagerly): lambda: True,
    id(tf.inside_function): lambda: False,
    id(tf.is_symbolic_tensor): lambda tensor: False,
}
_LEFT_TO_PYTHON = {
    id(function): f"`{name}` does not do in a graph what it does eagerly."
    for name, function in {
        "tf.init_scope": tf.init_scope,
        "tf.gradients": tf.gradients,
        "tf.compat.v1.gradients": tf.compat.v1.gradients,
        "tf.hessians": tf.hessians,
        "tf.get_static_value": tf.get_static_value,
        "tf.compat.v1.get_default_graph": tf.compat.v1.get_default_graph,
        "tf.py_function": tf.py_function,
        "tf.numpy_function": tf.numpy_function,
        "tf.print": tf.print,
        "tf.timestamp": tf.timestamp,
    }.items()
}
_DATASET_MAKERS = {
    id(member.__func__) for member in vars(tf.data.Dataset).values() if type(member) is staticmethod
}
_REGIONS = (*graphs.LOOPS, *graphs.BRANCHES)


class _History(History):
    """A piece affords few traces, so whatever has changed once is taken to vary."""

    def varies(self, key: Hashable, value: Hashable, enough: int) -> bool:
        return super().varies(key, value, min(enough, 2))


def new_memory() -> Memory:
    return Memory(_History(), feeds_arrays=True, adapt_callee=_as_eager)


def hides_from_tape(graph: tf.Graph) -> bool:
    """Whether one result may have been used for another within a loop or a branch.

    An eager tape could not give the gradient of the one by the other, and would say so too late.
    """
    kinds = [t.dtype for t in graph.outputs if t.dtype.is_floating or t.dtype.is_complex]
    has_several = len(kinds) > 1 or any(t.dtype == tf.variant for t in graph.outputs)
    inner = graph.get_operations()
    return any(op.type in _REGIONS for op in inner) and (has_several or _has_rows(inner))


def _has_rows(ops: list[tf.Operation]) -> bool:
    """A list leaves the graph as one stack, of which each row is a result."""
    return any(op.type == "TensorListStack" for op in ops)


def _as_eager(function: Any) -> Any:
    """What a piece calls in place of `function`."""
    _checked_scopes.get()
    if id(function) in _LEFT_TO_PYTHON:
        refuse("unknown-call", _LEFT_TO_PYTHON[id(function)])
    owner = function.__self__ if type(function) is types.MethodType else None
    if id(function) in _DATASET_MAKERS or issubclass(type(owner), tf.data.Dataset):
        refuse("unknown-call", "A dataset that is made in a graph shuffles and caches otherwise.")
    inner = function.__func__ if type(function) is types.MethodType else function
    if functions.is_compiled(inner) and not isinstance(inner, CompiledFunction):
        _check_inlining(inner, owner)
    return _ANSWERS.get(id(function), function)


def _check_scopes() -> None:
    """Keras's stateless scope collects tensors unseen, and is told by being equal to no other."""
    readers = filter(None, (extension.ambient for extension in current().library.extensions()))
    if any(read() != read() for read in readers):
        refuse("eager-only", "This runs in a stateless scope that was entered outside its piece.")


_checked_scopes = TraceLocal(_check_scopes)


def _check_inlining(function: Any, owner: Any) -> None:
    """A plain `tf.function` runs its Python once, which tracing it in line would change."""
    target, reference = functions.target_of(function)
    if not nested.is_managed(target, reference() if reference else owner):
        return
    if not mode.is_enabled:
        refuse("unknown-call", "This is a plain `tf.function`, which runs as its own graph.")
    current().paths.guard("{0}.is_enabled", mode, label="whether inscope is enabled")
