"""The functions of TensorFlow and Keras that need more than to be called."""

from __future__ import annotations

import functools
import inspect
import operator
import types
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import functions, randomness
from inscope._compat.execution import EagerTensor
from inscope._context import MISSING, current, refuse
from inscope._state import origins
from inscope._tracing.calls import tapes
from inscope._tracing.calls.catalogue import Catalogue, unpatched
from inscope._tracing.containers import pinning, sequences, stacks
from inscope._tracing.core import assertions, ops, prelude, refusals
from inscope._tracing.host import effects, text
from inscope._tracing.iteration import batches
from inscope._tracing.libraries import callbacks, crossing, random_ops
from inscope._tracing.objects import shape_methods
from inscope._tracing.reads import lifting, tensor_inputs
from inscope._tracing.regions import bounds, branches
from inscope._values import choices, parts, shapes, tensor_values
from inscope._values.runs import has_markers
from inscope._values.standins import Choice

_FILE_MODULES = ("tensorflow.python.lib.io.", "tensorflow.python.platform.gfile")


def handler(function: Callable[..., Any]) -> Callable[..., Any] | None:
    if type(function) is not types.FunctionType and not issubclass(type(function), type):
        return None
    if origins.is_trusted(function):
        return None
    if function is tf.TensorShape:
        return shape_methods.construct
    # A listed function may be a wrapper from `contextlib`, and so is not asked for its origin.
    is_of_files = str(function.__module__).startswith(_FILE_MODULES)
    found = _refuse if is_of_files else _handlers.find(unpatched(function))
    return functools.partial(found, function) if found else None


def _refuse(function: Callable[..., Any], /, *_: Any, **__: Any) -> None:
    name = function.__name__
    refuse("eager-only", f"`{name}` needs real values, or has an effect outside the graph.")


def _refuse_predicting(function: Callable[..., Any], /, *_: Any, **__: Any) -> None:
    reason = f"`{function.__name__}` gives NumPy arrays, which need real values."
    refuse("eager-only", reason, remedy="Call the model itself, as `model(x)`.")


def _asserting(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """An op's message is fixed when the graph is built, and so cannot show a tensor's value."""
    named = {name: text.sketch(value) for name, value in kwargs.items()}
    with assertions.kept_under_xla():
        return crossing.call(function, *map(text.sketch, args), **named)


def _converted_when_called(
    function: Callable[..., Any], /, entity: Any, *args: Any, **kwargs: Any
) -> Any:
    """`tf.autograph.to_graph`. The result asks AutoGraph on each call, and a trace steps in."""
    if args or kwargs or type(entity) is not types.FunctionType:
        return crossing.call(function, entity, *args, **kwargs)
    current().paths.pin_identity(entity)
    return functions.with_autograph(entity)


def _on_runs(compute: Callable[..., Any] | None) -> Callable[..., Any]:
    def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        given = refusals.as_python(inspect.signature(function).bind, *args, **kwargs)
        name = next((n for n in ("sp_inputs", *given.arguments) if n in given.arguments), None)
        listed = choices.narrow(given.arguments.get(name))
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


def _two_at_a_time(function: Callable[..., Any], given: Any, name: Any, listed: Any) -> Any:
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


def _map_structure(
    function: Callable[..., Any], /, apply: Any, *structures: Any, **kwargs: Any
) -> Any:
    if has_markers(structures):
        return ops.call(prelude.map_across, functools.partial(_with_all, apply), structures)
    if not any(map(stacks.runs_in, structures)):
        return crossing.call(function, apply, *structures, **kwargs)
    each = functools.partial(_map_structure, function, apply)
    return sequences.like(
        structures[0], sequences.entries(ops.call(prelude.mapped, each, *structures))
    )


def _with_all(function: Callable[..., Any], values: Any) -> Any:
    """`function(*values)`, which needs no count if the function takes them as one tuple."""
    code = getattr(function, "__code__", None)
    takes_any = code is not None and not code.co_argcount and code.co_flags & inspect.CO_VARARGS
    return ops.call(function, *(values if takes_any else sequences.items(values)))


def _flatten(function: Callable[..., Any], /, structure: Any, *args: Any, **kwargs: Any) -> Any:
    entries = stacks.runs_in(structure)
    if entries is None or not all(map(stacks.is_flat, entries)):
        return crossing.call(function, structure, *args, **kwargs)
    return sequences.new_list(entries)


def _get_next(function: Callable[..., Any], /, iterator: Any) -> Any:
    element = batches.by_entry(iterator)
    return crossing.call(function, iterator) if element is MISSING else element


def _static_value(function: Callable[..., Any], /, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    """`tf.get_static_value`, which knows a size, and a captured tensor although we feed it."""
    if (size := shapes.as_size(tensor)) is not None:
        return size
    node = current().node_of(tensor)
    if node is None or node.is_argument or type(node.example) is not EagerTensor:
        return crossing.call(function, tensor, *args, **kwargs)
    return lifting.lift(tensor_inputs.value_of(node))


_COMPARISONS = "equal greater greater_equal less less_equal near none_equal"
_PROPERTIES = "all_finite negative non_negative non_positive positive rank rank_at_least shapes"
_ASSERTIONS = " ".join(f"debugging.assert_{n}" for n in f"{_COMPARISONS} {_PROPERTIES}".split())
_OPTIMIZERS = "Optimizer legacy.Optimizer LossScaleOptimizer"
_TAKING_GRADIENTS = " ".join(
    f"{cls}.{name}"
    for cls in (
        *(f"optimizers.{n}" for n in _OPTIMIZERS.split()),
        "mixed_precision.LossScaleOptimizer",
    )
    for name in ("apply", "apply_gradients", "get_unscaled_gradients")
)
_PREDICTING = "Model.predict Model.predict_on_batch"
_ON_THE_HOST = """
    Model.evaluate Model.fit Model.get_weights Model.load_weights
    Model.save Model.save_weights Model.set_weights Model.test_on_batch
    Model.train_on_batch optimizers.Optimizer.set_weights optimizers.legacy.Optimizer.get_weights
    optimizers.legacy.Optimizer.set_weights models.load_model models.save_model
    utils.set_random_seed ops.convert_to_numpy
    backend.batch_get_value backend.batch_set_value backend.eval backend.set_value
    backend.clear_session backend.set_epsilon backend.set_floatx backend.set_image_data_format
    backend.set_learning_phase mixed_precision.set_global_policy
"""
_LOG = "debug error fatal info log log_every_n log_first_n log_if vlog warn warning"


def _in(tensorflow: str, keras: str = "", **others: str) -> dict[str, str]:
    return {"tensorflow": tensorflow, "keras": keras, "tf_keras": keras, **others}


TABLE: dict[Callable[..., Any], dict[str, str]] = {
    _refuse: _in(
        "saved_model.save train.Checkpoint.save train.CheckpointManager.save data.Dataset.save"
        " data.experimental.save data.Dataset.as_numpy_iterator compat.v1.set_random_seed"
        " compat.v1.logging.set_verbosity experimental.numpy.random.seed",
        _ON_THE_HOST,
    ),
    _refuse_predicting: _in("", _PREDICTING),
    _on_runs(lambda entries, axis: stacks.stack(entries, None, axis)): _in(
        "stack ragged.stack experimental.numpy.stack", "backend.stack ops.stack"
    ),
    _on_runs(stacks.concat): _in(
        "concat sparse.concat experimental.numpy.concatenate",
        "backend.concatenate layers.concatenate ops.concatenate",
    ),
    _on_runs(None): _in(
        "strings.join experimental.numpy.hstack experimental.numpy.vstack", "ops.hstack ops.vstack"
    ),
    _on_runs(lambda entries, _: stacks.add_n(entries)): _in("add_n math.accumulate_n"),
    _map_structure: _in("nest.map_structure", "tree.map_structure", tree="map_structure"),
    _flatten: _in("nest.flatten", "tree.flatten", tree="flatten"),
    _get_next: _in("data.Iterator.get_next"),
    _static_value: _in("get_static_value"),
    _asserting: _in(f"{_ASSERTIONS} debugging.check_numerics debugging.Assert"),
    _converted_when_called: _in("autograph.to_graph"),
    shape_methods.as_tuple: _in("", "ops.shape backend.int_shape"),
    random_ops.raw_op: _in(" ".join(f"raw_ops.{op}" for op in randomness.STATEFUL_OPS.values())),
    random_ops.set_seed: _in("random.set_seed"),
    random_ops.get_global_generator: _in("random.get_global_generator"),
    random_ops.set_global_generator: _in("random.set_global_generator"),
    effects.call: _in(" ".join(f"compat.v1.logging.{name}" for name in _LOG.split())),
    bounds.set_loop_options: _in("autograph.experimental.set_loop_options"),
    tapes.symbolic_gradients: _in("gradients compat.v1.gradients", "backend.gradients"),
    tapes.global_norm: _in("linalg.global_norm clip_by_global_norm"),
    tapes.taking_gradients: _in("", _TAKING_GRADIENTS),
    tapes.watch: _in("GradientTape.watch"),
    tapes.interrupt: _in("GradientTape.stop_recording GradientTape.reset"),
    tapes.differentiate: _in(
        "GradientTape.gradient GradientTape.jacobian GradientTape.batch_jacobian"
    ),
    callbacks.call: _in("py_function numpy_function compat.v1.py_func data.Dataset.from_generator"),
}
"""Each handler takes the function, and then its arguments."""
_handlers = Catalogue(TABLE, origins.Origin.LIBRARY)
