"""The functions of TensorFlow and Keras that need more than to be called."""

from __future__ import annotations

import functools
import inspect
import operator
import types
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat.execution import EagerTensor
from inscope._compat.shapes import SIZE_READERS
from inscope._context import current, refuse
from inscope._state import origins
from inscope._tracing.calls import tapes
from inscope._tracing.containers import pinning, sequences, stacks
from inscope._tracing.core import ops, prelude
from inscope._tracing.libraries import callbacks, crossing, random_ops
from inscope._tracing.objects import shape_methods
from inscope._tracing.reads import lifting, tensor_inputs
from inscope._tracing.regions import bounds, branches
from inscope._values import choices, parts, tensor_values
from inscope._values.runs import has_markers
from inscope._values.standins import Choice

_NEED_THE_HOST = {
    *("get_weights", "set_weights", "save", "save_weights", "load_weights", "load_model"),
    *("fit", "evaluate", "predict", "train_on_batch", "test_on_batch", "predict_on_batch"),
    *("set_random_seed", "convert_to_numpy", "as_numpy_iterator"),
}
_FILE_MODULES = ("tensorflow.python.lib.io.", "tensorflow.python.platform.gfile")


def handler(function: Any) -> Callable[..., Any] | None:
    """Handlers go by name, since each of the two Kerases and the NumPy API has its own twin."""
    if type(function) is not types.FunctionType and not isinstance(function, type):
        return None
    module = function.__module__ or ""
    if origins.module_origin(module) is not origins.Origin.LIBRARY or origins.is_trusted(function):
        return None
    name = function.__name__
    if name in _NEED_THE_HOST or module.startswith(_FILE_MODULES):
        return functools.partial(_refuse, name)
    if function is tf.TensorShape:
        return shape_methods.construct
    found = shape_methods.as_tuple if (module, name) in SIZE_READERS else _BY_NAME.get(name)
    return functools.partial(found, function) if found else None


def _refuse(name: str, *_: Any, **__: Any) -> None:
    refuse("eager-only", f"`{name}` needs real values, or has an effect outside the graph.")


def _on_runs(compute: Callable[..., Any] | None) -> Callable[..., Any]:
    def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if "." in function.__qualname__:
            return crossing.call(function, *args, **kwargs)
        given = inspect.signature(function).bind(*args, **kwargs)
        name = next((n for n in ("sp_inputs", *given.arguments) if n in given.arguments), None)
        listed = choices.narrow(given.arguments.get(name))  # type: ignore[arg-type]
        if type(listed) is Choice:
            return branches.split(listed, lambda _: call(function, *args, **kwargs))
        entries = stacks.runs_in(listed)
        if entries is None:
            return crossing.call(function, *args, **kwargs)
        if (
            compute is None
            or ".ragged." in function.__module__
            or any(map(stacks.is_composite, entries))
        ):
            return _two_at_a_time(function, given, name, listed)
        given.apply_defaults()
        axis = pinning.pinned(given.arguments.get("axis", 0))
        if parts.is_tensor(axis):
            axis = pinning.pinned(tensor_values.number_of(axis, int))
        return crossing.run(compute, entries, operator.index(axis))

    return call


def _two_at_a_time(function: Any, given: Any, name: Any, listed: Any) -> Any:
    """Joins pieces in a loop, where there is no list op for it."""

    def join(*pieces: Any) -> Any:
        given.arguments[name] = current().made(list(pieces))
        return crossing.call(function, *given.args, **given.kwargs)

    if function.__name__ != "stack":
        return ops.call(prelude.reduce, join, ops.call(prelude.mapped, join, listed), ())
    axis = given.arguments.get("axis", 0)
    pieces = ops.call(prelude.mapped, lambda piece: _as_ragged(join(piece)), listed)
    return ops.call(prelude.reduce, lambda a, b: tf.concat([a, b], axis), pieces, ())


def _as_ragged(value: Any) -> Any:
    if isinstance(value, tf.RaggedTensor) or value.shape.rank < 2:
        return value
    return tf.RaggedTensor.from_tensor(value)


def _map_structure(function: Any, /, apply: Any, *structures: Any, **kwargs: Any) -> Any:
    if has_markers(structures):
        return ops.call(prelude.map_across, functools.partial(_with_all, apply), structures)
    if not any(map(stacks.runs_in, structures)):
        return crossing.call(function, apply, *structures, **kwargs)
    each = functools.partial(_map_structure, function, apply)
    return sequences.like(
        structures[0], sequences.entries(ops.call(prelude.mapped, each, *structures))
    )


def _with_all(function: Any, values: Any) -> Any:
    """`function(*values)`, which needs no count if the function takes them as one tuple."""
    code = getattr(function, "__code__", None)
    takes_any = code is not None and not code.co_argcount and code.co_flags & inspect.CO_VARARGS
    return ops.call(function, *(values if takes_any else sequences.items(values)))


def _flatten(function: Any, /, structure: Any, *args: Any, **kwargs: Any) -> Any:
    entries = stacks.runs_in(structure)
    if entries is None or not all(map(stacks.is_flat, entries)):
        return crossing.call(function, structure, *args, **kwargs)
    return sequences.new_list(entries)


def _static_value(function: Any, /, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    """`tf.get_static_value`, which knows a captured tensor although we feed it."""
    node = current().node_of(tensor)
    if node is None or node.is_argument or type(node.example) is not EagerTensor:
        return crossing.call(function, tensor, *args, **kwargs)
    return lifting.lift(tensor_inputs.value_of(node))


_BY_NAME: dict[str, Callable[..., Any]] = {
    "stack": _on_runs(lambda entries, axis: stacks.stack(entries, None, axis)),
    "concat": _on_runs(stacks.concat),
    "sparse_concat_v2": _on_runs(stacks.concat),
    "concatenate": _on_runs(stacks.concat),
    **dict.fromkeys(("vstack", "hstack", "string_join"), _on_runs(None)),
    "add_n": _on_runs(lambda entries, _: stacks.add_n(entries)),
    "accumulate_n": _on_runs(lambda entries, _: stacks.add_n(entries)),
    "map_structure": _map_structure,
    "flatten": _flatten,
    "set_seed": random_ops.set_seed,
    "get_global_generator": random_ops.get_global_generator,
    "set_loop_options": bounds.set_loop_options,
    "constant_value": _static_value,
    "gradients_v2": tapes.symbolic_gradients,
    "gradients": tapes.symbolic_gradients,
    "watch": tapes.watch,
    **dict.fromkeys(("global_norm", "clip_by_global_norm"), tapes.global_norm),
    **dict.fromkeys(("apply", "apply_gradients", "get_unscaled_gradients"), tapes.taking_gradients),
    **dict.fromkeys(("stop_recording", "reset"), tapes.interrupt),
    **dict.fromkeys(("gradient", "jacobian", "batch_jacobian"), tapes.differentiate),
    **dict.fromkeys(
        ("eager_py_func", "numpy_function", "py_func", "from_generator"), callbacks.call
    ),
}
