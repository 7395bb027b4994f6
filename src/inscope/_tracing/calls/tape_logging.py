"""A log beside each tape that is made in a trace. TensorFlow's own tape still runs."""

from __future__ import annotations

import dataclasses
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import execution, gradients, graphs
from inscope._compat.patches import Patch
from inscope._context import TraceLocal, current, refuse, thread
from inscope._gradients import uses
from inscope._gradients.flags import ALWAYS, either
from inscope._gradients.tape_log import TapeLog
from inscope._tracing.core import switch
from inscope._tracing.libraries import missing_gradients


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
_owners: TraceLocal[dict[int, tuple[tf.GradientTape, TapeLog | None]]] = TraceLocal(dict)
"""The same logs by the `tf.GradientTape`, which lets go of its tape once it has been asked."""
_threads: TraceLocal[dict[threading.Thread, _Running]] = TraceLocal(dict)


def _running() -> _Running:
    return _threads.get().setdefault(threading.current_thread(), _Running())


def log_of(tape: tf.GradientTape) -> TapeLog | None:
    return _logs.get().get(id(tape), (None, None))[1]


def _also(note: Callable[..., None]) -> Callable[[Any], Any]:
    """A hook that calls `note` with the same arguments, and then TensorFlow's own function.

    In forward mode that function uses an op's outputs before it tells the tapes of them, so they
    miss a part of the gradient. The log is told first.
    """

    def make(stock: Callable[..., Any]) -> Any:
        def hook(*args: Any) -> Any:
            if thread.trace is not None:
                note(*args)
            return stock(*args)

        return hook

    return make


def _new_tape(stock: Callable[..., Any]) -> Any:
    def new(is_persistent: bool, watches_variables: bool) -> Any:
        tape = stock(is_persistent, watches_variables)
        if switch.is_tracing():
            _logs.get()[id(tape)] = tape, TapeLog(watches_variables)
        if thread.trace is not None:
            _start(tape)
            _watchful.get().update({id(tape): tape} if watches_variables else {})
        return tape

    return new


def _pushing(stock: Callable[..., Any]) -> Any:
    def push(tape: tf.GradientTape) -> None:
        stock(tape)
        if thread.trace is not None:
            _owners.get()[id(tape)] = tape, log_of(gradients.core_of(gradients.inner_tape(tape)))

    return push


def _start(tape: tf.GradientTape) -> None:
    """The walk takes all of a region's ops for recorded, so a tape must not pause in one."""
    if (log := log_of(tape)) is not None:
        if log.was_cut_short:
            refuse("eager-only", "A tape from outside is stopped in a tensor loop or branch.")
        log.started_in = graphs.default_graph()
    _running().tapes.append(tape)


def _stop(tape: tf.GradientTape) -> None:
    if switch.is_tracing() and not any(other is tape for other in _running().tapes):
        refuse("eager-only", "This gradient tape was made outside the function.")
    if (log := log_of(tape)) is not None:
        log.was_cut_short = graphs.default_graph() is not log.started_in
    _running().tapes = [other for other in _running().tapes if other is not tape]


def _recording() -> list[TapeLog]:
    return [] if execution.no_tape() else _running().logs


def _watch(tape: tf.GradientTape, tensor: tf.Tensor) -> None:
    if (log := log_of(tape)) is not None and not execution.no_tape():
        log.watch(tensor)


def _accessing(stock: Callable[..., Any]) -> Any:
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


def _first_order_only(stock: Callable[..., Any]) -> Any:
    """For a second derivative TensorFlow wraps each region in a call, which our walk needs not."""

    def order(tensors: Sequence[tf.Tensor]) -> Any:
        found = stock(tensors)
        if thread.trace is None or execution.is_eager():
            return found
        is_logged = any(log.knows(tensor) for log in _recording() for tensor in tensors)
        found = max(found, gradients.FIRST_ORDER) if is_logged else found
        return found if _running().has_others else min(found, gradients.FIRST_ORDER)

    return order


def _watched_variables(stock: Callable[..., Any]) -> Any:
    @functools.wraps(stock)
    def watched_variables(tape: tf.GradientTape) -> Any:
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


PATCHES = [
    Patch(*gradients.ORDER_OF_TAPES, _first_order_only),
    Patch(tf.GradientTape, "watched_variables", _watched_variables),
    Patch(*gradients.PUSH_TAPE, _pushing),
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
]
