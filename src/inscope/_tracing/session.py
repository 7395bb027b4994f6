"""The way in: everything that is set up for the length of one trace, and undone after it."""

from __future__ import annotations

import contextlib
import functools
import gc
import random
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from inscope._compat import effects as compat_effects
from inscope._compat import execution, graphs
from inscope._compat.patches import Patch
from inscope._compat.shapes import DIMENSION, RESHAPE
from inscope._context import Abort, current, thread
from inscope._effects import dropped, ordering, sealing, undo
from inscope._tracing import operators
from inscope._tracing.containers import conversion
from inscope._tracing.core import refusals, sites, switch
from inscope._tracing.core.retries import Restart
from inscope._tracing.core.trace import Trace
from inscope._tracing.host import effects, python_effects
from inscope._tracing.iteration import generators, raw_control
from inscope._tracing.libraries import (
    callbacks,
    crossing,
    frame_watcher,
    plain_ops,
    random_ops,
    summaries,
)
from inscope._tracing.libraries.adoption import LibraryObjects
from inscope._values import checks, shapes

lock = threading.RLock()
"""One trace at a time, since a trace writes into the program's real objects."""

_DEEPEST_STACK = 6_000


def _while_tracing(replacement: Callable[..., Any]) -> Callable[[Any], Any]:
    def make(stock: Callable[..., Any]) -> Any:
        @functools.wraps(stock)
        def hook(*args: Any, **kwargs: Any) -> Any:
            return (replacement if switch.is_tracing() else stock)(*args, **kwargs)

        return hook

    return make


def _start_replica(stock: Callable[..., Any]) -> Any:
    """The replicas of a `MirroredStrategy` take turns to trace, each on a thread of its own."""

    def start(replica: Any) -> None:
        if thread.trace is not None:
            replica.run = functools.partial(_run_within, current(), replica.run)
        stock(replica)

    return start


def _run_within(trace: Trace, run: Callable[[], None]) -> None:
    thread.trace = trace
    with frame_watcher.watching():
        run()


PATCHES = [
    Patch(
        *compat_effects.DEFINE_REGION,
        lambda define: ordering.ordering_regions(define, python_effects.has_any),
    ),
    Patch(*compat_effects.LOWER_REGION, sealing.sealing_regions),
    *dropped.PATCHES,
    *undo.PATCHES,
    Patch(*graphs.WHILE_LOOP, _while_tracing(raw_control.while_loop)),
    Patch(*graphs.COND, _while_tracing(raw_control.cond)),
    Patch(*graphs.CASE, _while_tracing(raw_control.case)),
    Patch(
        *graphs.CONSTANT,
        _while_tracing(functools.partial(conversion.constant, graphs.stock_constant)),
    ),
    Patch(*DIMENSION, shapes.allowing_unknown_sizes),
    Patch(*RESHAPE, shapes.checking_reshape),
    Patch(*graphs.UNUSED_INPUT, graphs.with_handle_data),
    Patch(graphs.REPLICA_THREAD, "start", _start_replica),
    *plain_ops.PATCHES,
    *random_ops.PATCHES,
    *summaries.PATCHES,
]


@contextlib.contextmanager
def recording(trace: Trace, graph: tf.Graph) -> Iterator[None]:
    """Records into `trace`. However the block ends, the program's objects are left as they were."""
    with lock, contextlib.ExitStack() as stack:
        stack.callback(setattr, thread, "trace", thread.trace)
        stack.callback(sys.setrecursionlimit, sys.getrecursionlimit())
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _DEEPEST_STACK))
        if gc.isenabled():
            # The frame watcher would take the finalizers that a collection runs for the program.
            stack.callback(gc.enable)
            gc.disable()
        thread.trace, trace.graph, trace.interpreter = trace, graph, operators.TRACING
        for patch in PATCHES:
            stack.enter_context(patch)
        stack.enter_context(graphs.WithoutOurFrames())
        if trace.veil is not None:
            stack.enter_context(trace.veil.screens)
        trace.library = LibraryObjects(stack)
        stack.push(functools.partial(_undo_if_given_up, trace))
        # Twice, in case an interrupt arrives during the first.
        stack.callback(trace.journal.close_all)
        stack.callback(trace.journal.close_all)
        trace.journal.open(graph)
        undo.log.get()
        callbacks.has_no_tape.set(execution.no_tape())
        crossing.random_state.set(random.getstate())
        trace.made(effects.recorded.get())
        trace.made(checks.first_failed.get().owner)
        for reference in trace.memory.callbacks:
            trace.library.swaps.activate(reference())
        yield


def _undo_if_given_up(trace: Trace, failure: type[BaseException] | None, *_: Any) -> None:
    if failure is not None and not (trace.is_guest and issubclass(failure, Exception)):
        undo.log.of(trace).run()


def run_program(program: Callable[[], Any]) -> Any:
    """Runs the traced code, with its frames watched. A refusal is raised even if it was caught."""
    trace = current()
    try:
        with frame_watcher.watching():
            result = sites.run_as_program(functools.partial(generators.closing_all, program))
    except (Exception, Abort) as error:
        _raise_if_given_up(trace)
        refusals.refuse_if_internal(error)
        if refusals.is_from_library(error) and shapes.may_explain(error):
            refusals.refuse_error(error)
        raise
    _raise_if_given_up(trace)
    return result


def _raise_if_given_up(trace: Trace) -> None:
    if trace.must_restart:
        raise Restart
    if trace.refusal is not None:
        raise Abort
