"""A tape that is made in a trace is differentiated by our own walk, whoever asks it.

TensorFlow's tape still runs. These hooks log what it sees, and answer in its place.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import execution, gradients, graphs
from inscope._compat.patches import Patch
from inscope._context import TraceLocal, current, refuse, thread
from inscope._gradients import cotangents, uses
from inscope._gradients.cotangents import Cotangent, Dense, Part, Unsupported
from inscope._gradients.flags import ALWAYS, either
from inscope._gradients.tape_log import TapeLog
from inscope._gradients.walk import Walk
from inscope._tracing.core import refusals, switch
from inscope._tracing.libraries import callbacks, missing_gradients
from inscope._tracing.regions import carrying


@dataclasses.dataclass
class _Running:
    """The tapes and accumulators that one thread has started in this trace, and not stopped."""

    tapes: list[Any] = dataclasses.field(default_factory=list)

    @property
    def logs(self) -> list[TapeLog]:
        return list(filter(None, map(log_of, self.tapes)))

    @property
    def has_others(self) -> bool:
        """Whether TensorFlow differentiates any of them itself."""
        return not all(map(log_of, self.tapes))


_watchful: TraceLocal[dict[int, Any]] = TraceLocal(dict)
"""The tapes that watch each variable that is used."""
_logs: TraceLocal[dict[int, tuple[Any, TapeLog]]] = TraceLocal(dict)
_threads: TraceLocal[dict[threading.Thread, _Running]] = TraceLocal(dict)
_is_vectorized: TraceLocal[bool] = TraceLocal(bool)
_latest: TraceLocal[list[Cotangent]] = TraceLocal(list)
"""The gradients of a Jacobian's row."""
_owners: TraceLocal[dict[int, tuple[tf.GradientTape, TapeLog | None]]] = TraceLocal(dict)


def _running() -> _Running:
    return _threads.get().setdefault(threading.current_thread(), _Running())


def log_of(tape: Any) -> TapeLog | None:
    return _logs.get().get(id(tape), (None, None))[1]


def _also(note: Callable[..., None]) -> Callable[[Any], Any]:
    """A hook that calls `note` with the same arguments, and then TensorFlow's own function.

    In forward mode that function uses an op's outputs before it tells the tapes of them, so they
    miss a part of the gradient. The log is told first.
    """

    def make(stock: Any) -> Any:
        def hook(*args: Any) -> Any:
            if thread.trace is not None:
                note(*args)
            return stock(*args)

        return hook

    return make


def _new_tape(stock: Any) -> Any:
    def new(is_persistent: bool, watches_variables: bool) -> Any:
        tape = stock(is_persistent, watches_variables)
        if switch.is_tracing():
            _logs.get()[id(tape)] = tape, TapeLog(watches_variables)
        if thread.trace is not None:
            _start(tape)
            _watchful.get().update({id(tape): tape} if watches_variables else {})
        return tape

    return new


def _start(tape: Any) -> None:
    _running().tapes.append(tape)


def _stop(tape: Any) -> None:
    _running().tapes = [other for other in _running().tapes if other is not tape]


def _recording() -> list[TapeLog]:
    return [] if execution.no_tape() else _running().logs


def _watch(tape: Any, tensor: tf.Tensor) -> None:
    if (log := log_of(tape)) is not None and not execution.no_tape():
        log.watch(tensor)


def _accessing(stock: Any) -> Any:
    """A tape outside learns of a variable when the graph has run, and only if that used it."""

    def access(variable: tf.Variable) -> None:
        if thread.trace is None or execution.is_eager():
            stock(variable)
        elif not execution.no_tape():
            for tape in filter(lambda tape: id(tape) in _watchful.get(), _running().tapes):
                gradients.watch_variable(tape, variable)
            for log in _running().logs:
                log.access(variable.handle)

    return access


def _record(inputs: Sequence[tf.Tensor], outputs: Sequence[tf.Tensor]) -> None:
    for log in _recording():
        log.record(inputs, outputs or ())


def _record_op(name: str, inputs: Any, _: Any, outputs: Any, *__: Any) -> None:
    """Forward mode shows a tape an op that is not in the graph. That tape stays TensorFlow's."""
    _record(inputs, outputs)
    if outputs and tf.is_symbolic_tensor(outputs[0]) and outputs[0].op.type != name:
        for log in _recording():
            log.is_of_the_graph &= not log.knows(outputs[0])


def _first_order_only(stock: Any) -> Any:
    """For a second derivative TensorFlow wraps each region in a call, which our walk needs not."""

    def order(tensors: Sequence[tf.Tensor]) -> Any:
        found = stock(tensors)
        if thread.trace is None or execution.is_eager():
            return found
        is_logged = any(log.knows(tensor) for log in _recording() for tensor in tensors)
        found = max(found, gradients.FIRST_ORDER) if is_logged else found
        return found if _running().has_others else min(found, gradients.FIRST_ORDER)

    return order


def _vectorizing(stock: Any) -> Any:
    @functools.wraps(stock)
    def vectorize(*args: Any, **kwargs: Any) -> Any:
        if not switch.is_tracing():
            return stock(*args, **kwargs)
        with _is_vectorized.holding(True):
            return stock(*args, **kwargs)

    return vectorize


def _by_our_walk(stock: Any) -> Any:
    def gradient(
        tape: Any,
        target: Sequence[tf.Tensor],
        sources: Sequence[tf.Tensor],
        output_gradients: Sequence[tf.Tensor | None] | None = None,
        sources_raw: Any = None,
        unconnected_gradients: Any = tf.UnconnectedGradients.NONE,
    ) -> Any:
        log = thread.trace and log_of(gradients.core_of(tape))
        if not (log and log.is_of_the_graph):
            return stock(
                tape, target, sources, output_gradients, sources_raw, unconnected_gradients
            )
        wants_zeros = _wants_zeros(unconnected_gradients)
        given = output_gradients or [None] * len(target)
        return _differentiate(log, list(zip(target, given, strict=True)), sources, wants_zeros)

    return gradient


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


def _dense(cotangent: Cotangent, source: tf.Tensor, otherwise: Any) -> Any:
    if not cotangent:
        return otherwise
    return cotangents.as_dense(cotangents.as_one(cotangent, source), source).cleaned().leaves[0]


def _jacobian(stock: Any) -> Any:
    """Each row is dense, and the whole is None where the rows are."""

    @functools.wraps(stock)
    def jacobian(tape: Any, target: Any, sources: Any, *args: Any, **kwargs: Any) -> Any:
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


def _wants_zeros(setting: Any) -> bool:
    return bool(tf.UnconnectedGradients(setting) == tf.UnconnectedGradients.ZERO)


def _watched_variables(stock: Any) -> Any:
    @functools.wraps(stock)
    def watched_variables(tape: Any) -> Any:
        found = stock(tape)
        log = _owners.get().get(id(tape), (None, None))[1] if switch.is_tracing() else None
        if log is not None:
            for variable in found:
                _require_watched(log, variable.handle)
        return found

    return watched_variables


def _require_watched(log: TapeLog, handle: tf.Tensor) -> None:
    """A tape watches what a branch or a loop might use, where eagerly it sees what they do use."""
    seen, graph = [], graphs.default_graph()
    while graphs.is_within(graph, current().graph):
        seen += [inner for outer, inner in graph.captures if outer is handle]
        graph = graph.outer_graph
    if log.was_asked_to_watch(handle) or not seen:
        return
    used = either(uses.when_used(inner, log.has_recorded) for inner in seen)
    reason = "A tensor decides whether this tape has watched a variable."
    if used != ALWAYS and not any(map(uses.is_certain_after_a_trip, seen)):
        refuse("cannot-carry", reason)
    missing_gradients.require(used, reason)


def _guarding_recomputed(stock: Any) -> Any:
    """A tape outside runs such a function again, long after this trace."""

    def apply(function: Any, *args: Any) -> Any:
        if switch.is_tracing() and (recomputed := gradients.recomputed_by(function)) is not None:
            callbacks.guard_gradient(recomputed)
        return stock(function, *args)

    return apply


def _pushing(stock: Any) -> Any:
    def push(tape: Any) -> None:
        stock(tape)
        if thread.trace is not None:
            _owners.get()[id(tape)] = tape, log_of(gradients.core_of(gradients.inner_tape(tape)))

    return push


def _seed(target: tf.Tensor, given: Any) -> Sequence[Part]:
    if given is None:
        given = tf.ones(cotangents.shape_of(target), cotangents.dtype_of(target))
    return cotangents.of_gradient(given, ALWAYS)


def _zeros(source: tf.Tensor) -> tf.Tensor:
    return Dense.zeros([cotangents.dtype_of(source)], source)[0]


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


PATCHES = [
    Patch(*gradients.TAPE_GRADIENT, _by_our_walk),
    Patch(*gradients.ORDER_OF_TAPES, _first_order_only),
    Patch(*gradients.VECTORIZE, _vectorizing),
    Patch(tf.GradientTape, "jacobian", _jacobian),
    Patch(tf.GradientTape, "batch_jacobian", _vectorizing),
    Patch(tf.GradientTape, "watched_variables", _watched_variables),
    Patch(*gradients.PUSH_TAPE, _pushing),
    Patch(*gradients.APPLY_CUSTOM, _guarding_recomputed),
    Patch(*gradients.NEW_TAPE, _new_tape),
    Patch(*gradients.RESUME_TAPE, _also(_start)),
    Patch(*gradients.STOP_TAPE, _also(_stop)),
    Patch(*gradients.START_ACCUMULATOR, _also(_start)),
    Patch(*gradients.STOP_ACCUMULATOR, _also(_stop)),
    Patch(*gradients.WATCH_TENSOR, _also(_watch)),
    Patch(*gradients.WATCH_VARIABLE, _also(lambda tape, variable: _watch(tape, variable.handle))),
    Patch(*gradients.ACCESS_VARIABLE, _accessing),
    Patch(*gradients.RECORD_OP, _also(_record_op)),
    *(
        Patch(*place, _also(lambda _, made, inputs, *__: _record(inputs, made)))
        for place in gradients.RECORD_OTHERS
    ),
    missing_gradients.PATCH,
]
