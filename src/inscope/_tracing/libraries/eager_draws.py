"""Draws that the eager op itself must make, because its kernel holds the stream."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import execution, graphs, randomness
from inscope._context import TraceLocal, current
from inscope._tracing.libraries import draws, held_draws
from inscope._values import parts, scalars
from inscope._values.standins import HostValue, is_stand_in

_calls_kernels: TraceLocal[bool] = TraceLocal(bool)
"""Whether the graph runs an eager op, ahead of which the entry must not draw."""
rewinds: TraceLocal[list[Callable[[], None]]] = TraceLocal(list)
"""Each puts back what the entry has drawn for one op, in this thread's call."""


def is_in_turn() -> bool:
    """Whether the entry can draw for an op here: it surely runs, and the graph has not drawn."""
    return len(current().journal.regions) == 1 and not _calls_kernels.get()


def is_surely_reached() -> bool:
    """For what the entry cannot put back: it is in turn, and no `raise` may have come first."""
    return is_in_turn() and not current().journal.region.barriers


def as_int64(seed: Any) -> tf.Tensor:
    if is_stand_in(seed):
        return scalars.exact_tensor(seed, int)
    if parts.is_dense(seed):
        return tf.cast(seed, tf.int64)
    return tf.constant(int(seed) % randomness.SEED_LIMIT, tf.int64)


def known_before_graph(given: dict[str, Any], own: Any) -> dict[str, Any] | None:
    """The op's arguments as eager values, if the entry can run it in its turn."""
    if own is None or not is_in_turn() or (type(own) is not HostValue and _is_in_graph(own)):
        return None
    known = _with_constants(given)
    return None if any(map(_is_in_graph, parts.leaves_of(known))) else known


def _is_in_graph(value: Any) -> bool:
    return parts.belongs_to_graph(value) or isinstance(value, tf.Variable)


def _with_constants(given: dict[str, Any]) -> dict[str, Any]:
    def constant(value: Any) -> Any:
        known = tf.get_static_value(value) if parts.is_symbolic(value) else None
        return value if known is None else execution.to_eager(known, value.dtype)

    return {name: constant(value) for name, value in given.items()}


def _outline(stock: Callable[..., Any], given: dict[str, Any]) -> Any:
    """The op's results in a graph that is thrown away, for their dtypes and shapes."""
    known = _with_constants(given)
    with graphs.new_graph("outline").as_default(), current().pause():
        return stock(**known, seed=1, seed2=1)


def _draw(stock: Callable[..., Any], arguments: dict[str, Any], own: Any) -> held_draws.Draw:
    first, second = randomness.stock_get_seed(int(own))
    return held_draws.draw(stock, **arguments, seed=first, seed2=second)


def _drawing(stock: Callable[..., Any], known: dict[str, Any]) -> Callable[[Any], Any]:
    """What the entry calls with the op's seed."""
    latest = threading.local()

    def draw(own: Any) -> Any:
        latest.made = _draw(stock, known, own)
        return latest.made.result

    rewinds.get().append(lambda: held_draws.put_back(latest.made) if vars(latest) else None)
    return draw


def by_entry(stock: Callable[..., Any], known: dict[str, Any], own: Any) -> Any:
    outline, operand = _outline(stock, known), own.node if type(own) is HostValue else own
    drawn = draws.step("{0}({1})", _drawing(stock, known), operand)
    with execution.eagerly():
        blanks = tf.nest.map_structure(
            lambda t: tf.zeros([s or 0 for s in t.shape], t.dtype), outline
        )
    drawn.lifted = (blanks,)
    if not isinstance(outline, tuple):
        drawn.example = blanks
        return current().feed(drawn, outline.shape)
    nodes = [draws.step("{0}[{1}]", drawn, i, example=blank) for i, blank in enumerate(blanks)]
    return type(outline)(*(current().feed(n, t.shape) for n, t in zip(nodes, outline, strict=True)))


def by_graph(op: str, stock: Callable[..., Any], given: dict[str, Any], own: tf.Tensor) -> Any:
    given = {k: tf.convert_to_tensor(v) if _needs_graph(v) else v for k, v in given.items()}
    outline = _outline(stock, given)
    inputs = {name: value for name, value in given.items() if parts.is_symbolic(value)}
    settings = {name: value for name, value in given.items() if name not in inputs}
    dtypes = {name: tensor.dtype for name, tensor in {**inputs, "own": own}.items()}

    def run(*values: tf.Tensor) -> Any:
        pairs = zip(dtypes.items(), values, strict=True)
        arguments = {name: tf.cast(value, dtype) for (name, dtype), value in pairs}
        second = arguments.pop("own")
        return tf.nest.flatten(_draw(stock, {**settings, **arguments}, second).result)

    _calls_kernels.set(True)
    has_gradient, likes = randomness.has_gradient(op), tf.nest.flatten(outline)
    fed = map(_as_float if has_gradient else tf.stop_gradient, (*inputs.values(), own))
    results = tf.py_function(run, list(fed), [like.dtype for like in likes])
    for result, like in zip(results, likes, strict=True):
        result.set_shape(like.shape)
    results = results if has_gradient else list(map(tf.stop_gradient, results))
    return tf.nest.pack_sequence_as(outline, results)


def _as_float(tensor: tf.Tensor) -> tf.Tensor:
    """The gradient of a `py_function` fails if it has an integer input."""
    return tensor if tensor.dtype.is_floating else tf.cast(tensor, tf.float64)


def _needs_graph(value: Any) -> bool:
    return any(map(_is_in_graph, parts.leaves_of(value)))


def number_from(pick: Callable[[], int]) -> tf.Tensor:
    """`pick()`, which is called on each run that gets here."""

    def pick_tensor() -> tf.Tensor:
        return execution.to_eager(np.int64(pick()), tf.int64)

    if is_surely_reached():
        node = draws.step("{0}()", pick_tensor, example=execution.to_eager(0, tf.int64))
        return current().feed(node, [])
    _calls_kernels.set(True)
    return tf.reshape(tf.py_function(pick_tensor, [], tf.int64), [])
