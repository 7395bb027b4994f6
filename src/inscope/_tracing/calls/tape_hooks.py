"""A tape that is made in a trace is differentiated by our own walk, whoever asks it."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import gradients, graphs
from inscope._compat.patches import Patch
from inscope._context import TraceLocal, current, refuse, thread
from inscope._gradients import cotangents
from inscope._gradients.cotangents import Cotangent, Dense, Part, Unsupported
from inscope._gradients.flags import ALWAYS
from inscope._gradients.tape_log import TapeLog
from inscope._gradients.walk import Walk
from inscope._tracing.calls import tape_logging
from inscope._tracing.core import refusals, switch
from inscope._tracing.libraries import callbacks, missing_gradients
from inscope._tracing.regions import carrying

_is_vectorized: TraceLocal[bool] = TraceLocal(bool)
_latest: TraceLocal[list[Cotangent]] = TraceLocal(list)
"""The gradients of a Jacobian's row."""


def _by_our_walk(stock: Callable[..., Any]) -> Any:
    def gradient(
        tape: tf.GradientTape,
        target: Sequence[tf.Tensor],
        sources: Sequence[tf.Tensor],
        output_gradients: Sequence[tf.Tensor | None] | None = None,
        sources_raw: Any = None,
        unconnected_gradients: Any = tf.UnconnectedGradients.NONE,
    ) -> Any:
        log = thread.trace and tape_logging.log_of(gradients.core_of(tape))
        if log is None and switch.is_tracing() and not current().is_guest:
            # A library asks, as Keras 2's `minimize` does, and asking would use the tape up.
            refuse("eager-only", "This gradient tape was made outside the function.")
        if not (log and log.is_of_the_graph):
            return stock(
                tape, target, sources, output_gradients, sources_raw, unconnected_gradients
            )
        wants_zeros = _wants_zeros(unconnected_gradients)
        given = output_gradients or [None] * len(target)
        return _differentiate(log, list(zip(target, given, strict=True)), sources, wants_zeros)

    return gradient


def _wants_zeros(setting: Any) -> bool:
    return bool(tf.UnconnectedGradients(setting) == tf.UnconnectedGradients.ZERO)


def _differentiate(
    log: TapeLog, targets: list[tuple[tf.Tensor, Any]], sources: Sequence[Any], wants_zeros: bool
) -> list[Any]:
    paths = log.paths([target for target, _ in targets], sources)
    walk = Walk(
        paths,
        keeps_rows=not (graphs.in_xla() or _is_vectorized.get()),
        run_custom=functools.partial(_run_custom, graphs.default_graph()),
    )
    seeds = [(target, _seed(target, given)) for target, given in targets if target in paths]
    try:
        found = walk.gradients(seeds, sources)
    except (Unsupported, LookupError) as error:
        # An op that has no rule may be on a path that eager code does not take.
        refusals.refuse_error(error)
    zeros = [_zeros(source) if wants_zeros else None for source in sources]
    if _is_vectorized.get():
        _latest.set(found)
        return [_dense(*each) for each in zip(found, sources, zeros, strict=True)]
    return list(map(missing_gradients.of_cotangent, found, sources, zeros))


def _seed(target: tf.Tensor, given: Any) -> Sequence[Part]:
    if given is None:
        given = tf.ones(cotangents.shape_of(target), cotangents.dtype_of(target))
    return cotangents.of_gradient(given, ALWAYS)


def _zeros(source: tf.Tensor) -> tf.Tensor:
    return Dense.zeros([cotangents.dtype_of(source)], source)[0]


def _dense(cotangent: Cotangent, source: tf.Tensor, otherwise: Any) -> Any:
    if not cotangent:
        return otherwise
    return cotangents.as_dense(cotangents.as_one(cotangent, source), source).cleaned().leaves[0]


def _vectorizing(stock: Callable[..., Any]) -> Any:
    @functools.wraps(stock)
    def vectorize(*args: Any, **kwargs: Any) -> Any:
        if not switch.is_tracing():
            return stock(*args, **kwargs)
        with _is_vectorized.holding(True):
            return stock(*args, **kwargs)

    return vectorize


def _jacobian(stock: Callable[..., Any]) -> Any:
    """Each row is dense, and the whole is None where the rows are."""

    @functools.wraps(stock)
    def jacobian(
        tape: tf.GradientTape, target: Any, sources: Any, *args: Any, **kwargs: Any
    ) -> Any:
        if not switch.is_tracing():
            return stock(tape, target, sources, *args, **kwargs)
        with _is_vectorized.holding(True), _latest.holding([]):
            result, latest = stock(tape, target, sources, *args, **kwargs), _latest.get()
        given = inspect.signature(stock).bind(tape, target, sources, *args, **kwargs).arguments
        if not latest or _wants_zeros(given.get("unconnected_gradients", "none")):
            return result
        flags = list(map(cotangents.presence, latest))
        if any(
            flag.reads(lambda t: not graphs.is_visible(t, graphs.default_graph())) for flag in flags
        ):
            with _is_vectorized.holding(True), _latest.holding([]):
                tape.gradient(target, sources)  # The rows were taken in a loop.
                flags = list(map(cotangents.presence, _latest.get()))
        noted = map(missing_gradients.only_if, flags, tf.nest.flatten(result))
        return tf.nest.pack_sequence_as(sources, list(noted))

    return jacobian


def _run_custom(asked_in: tf.Graph, rule: Callable[[], Sequence[Any]]) -> list[Any]:
    """Runs the program's own backward function. In a backward region no write is carried."""
    with contextlib.nullcontext() if graphs.default_graph() is asked_in else _without_writes():
        return list(map(_as_parts, rule()))


def _as_parts(gradient: Any) -> Any:
    uncertain = missing_gradients.note_of(gradient)
    if uncertain is None:
        return gradient
    return cotangents.of_gradient(uncertain.value, uncertain.present)[0]


@contextlib.contextmanager
def _without_writes() -> Iterator[None]:
    with carrying.region() as region:
        yield
        if any(slot.get() is not value for slot, value in region.before.values()):
            refuse("callback-state", "A custom gradient in a tensor loop or branch has an effect.")


def _guarding_recomputed(stock: Callable[..., Any]) -> Any:
    """A tape outside runs such a function again, long after this trace."""

    def apply(function: Callable[..., Any], *args: Any) -> Any:
        if switch.is_tracing() and (recomputed := gradients.recomputed_by(function)) is not None:
            callbacks.guard_gradient(recomputed)
        return stock(function, *args)

    return apply


PATCHES = [
    Patch(*gradients.TAPE_GRADIENT, _by_our_walk),
    Patch(*gradients.VECTORIZE, _vectorizing),
    Patch(tf.GradientTape, "jacobian", _jacobian),
    Patch(tf.GradientTape, "batch_jacobian", _vectorizing),
    Patch(*gradients.APPLY_CUSTOM, _guarding_recomputed),
    missing_gradients.PATCH,
    *tape_logging.PATCHES,
]
