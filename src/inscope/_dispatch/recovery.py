"""What follows when a graph fails: the program's own exception, an eager call, or the op's error.

A call can run eagerly if its graph has had no effect, or only effects that are put back. That gives
eager's exception, its earlier Python effects, and its `except` and `finally` blocks.
"""

from __future__ import annotations

import copy
import dataclasses
import enum
import functools
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import tensorflow as tf

from inscope._compat import effects, regions
from inscope._context import TraceLocal, current, refuse
from inscope._dispatch.source import SourceCode
from inscope._effects import exceptions, ordering, traits, undo
from inscope._effects.traits import Trait
from inscope._tracing.core import assertions, exits, handling
from inscope._tracing.core.trace import Trace
from inscope._tracing.host import python_effects
from inscope._tracing.iteration import batches
from inscope._tracing.libraries import draws, eager_draws
from inscope._tracing.regions import reach
from inscope._values import checks
from inscope.errors import CompileError

Run = Callable[[list[Any]], Sequence[Any]]

_XLA_NEEDS_BOUND = "XLA compilation requires a fixed tensor list size"
_OF_THE_MACHINE = (
    *(tf.errors.ResourceExhaustedError, tf.errors.InternalError, tf.errors.UnimplementedError),
    *(tf.errors.CancelledError, tf.errors.AbortedError, tf.errors.DeadlineExceededError),
    tf.errors.UnavailableError,
)
"""Any op may fail in these ways, whatever its inputs."""


@dataclasses.dataclass(frozen=True)
class Undone:
    """What an entry gives when its graph has failed and nothing has happened. Python must run."""

    error: Exception | None = None
    may_retrace: bool = False
    """Whether another trace will do as well: this one has set up too much, or too little."""
    is_refusal: bool = False


class _Fails(enum.Enum):
    """Where a graph can fail, beside its first effect."""

    NOWHERE = enum.auto()
    BEFORE = enum.auto()
    AFTER = enum.auto()
    EITHER_SIDE = enum.auto()


class Recovery:
    """Made as a trace begins, and told of the graph when that is finished."""

    def __init__(self) -> None:
        trace = current()
        self._name, self._site = trace.name, trace.origin
        self._checks = checks.errors.get()
        self._certain, self._limits = checks.certain.get(), checks.limits.get()
        self._mark = ordering.mark.get()
        self._fails = _Fails.AFTER
        self._has_effects = True
        self._saves_variables = self._takes_next = False
        self._learns_reach: Callable[[tf.errors.OpError], bool] = lambda _: False
        self._set_ups_at_first_exit: int | None = None
        self._has_set_up_past_exit: Callable[[], bool] = lambda: False
        self.is_current = True
        self._rewinds: list[Callable[[], None]] = [functools.partial(_undo_set_up, trace)]

    def note_exit(self) -> None:
        if self._set_ups_at_first_exit is None:
            self._set_ups_at_first_exit = undo.log.get().set_ups

    def check_reach(self) -> None:
        """Ends the traced program."""
        if self._set_ups_at_first_exit not in (None, undo.log.get().set_ups):
            self._has_set_up_past_exit = functools.partial(_is_traced_call, current())
        self._learns_reach = reach.check()
        if current().memory.unreached:
            current().paths.guard("{0}.is_current", self, label="what the call sets up")

    def put_in_order(self, graph: tf.Graph, is_for_xla: bool) -> None:
        self._takes_next = handling.takes_next.get()
        self._rewinds += rewinds_of_draws()
        taking = batches.plan.get()
        self._rewinds += [taking.taker.rewind] if taking.iterators else []
        if is_for_xla:
            self._has_effects = Trait.ACTS in traits.of_graph(graph)
            self._certain.clear()
            is_checked = self._has_effects and assertions.are_under_xla.get()
            self._saves_variables = is_checked and traits.can_be_undone(graph)
            return
        order = ordering.Order(graph)
        order.keep_dropped(graph.outputs)
        self._has_effects = Trait.ACTS in order.whole
        self._fails = _where_it_fails(order)
        self._plan_for_handlers(order)
        reach.drop_if_late(order)
        if self._has_effects or python_effects.has_any() or draws.steps.get() or taking.iterators:
            self._certain.clear()
        is_marked = self._fails is _Fails.EITHER_SIDE
        order.chain(self._mark if is_marked else None)
        if is_marked:
            order.lower_at_end(self._mark)
            self._create_mark()

    def _create_mark(self) -> None:
        """Threads that share a mark must share the state that they write, and so have a lock."""
        trace = current()
        if any(tensor.dtype == tf.resource for tensor in trace.inputs.values()):
            operands = threading.get_ident, threading.get_ident()
            trace.paths.guard("{0}() == {1}", *operands, label="the calling thread")
        with trace.outside():
            self._mark.create()

    def _plan_for_handlers(self, order: ordering.Order) -> None:
        """A handler runs only in an eager call, so the effects before its op must be put back."""
        late = traits.union([order.traits[op] for op in order.late])
        if not order.whole & traits.FINAL:
            is_handled = bool(late & (Trait.IS_HANDLED | Trait.IS_RECOVERED))
            needs_eager_call = is_handled or _draws_after(order.late)
            self._saves_variables = needs_eager_call or order.cleans_up_with_effects()
        elif Trait.IS_RECOVERED in late:
            reason = "This handles an error that may come after an effect which cannot be undone."
            refuse("caught-at-run-time", reason, handling.recovery_site.get())

    def running(self, source: SourceCode, run: Run, function: Any) -> str:
        """Source for `run`, with what it needs for its failures to be seen and taken back."""
        run = _saving_variables(run, function) if self._saves_variables else run
        if self._fails is _Fails.NOWHERE:
            return source.name_for(run)
        waiting, test = source.name_for(_synchronous(run)), source.call(effects.is_asynchronous)
        return f"({waiting} if {test} else {source.name_for(run)})"

    def after(self, error: tf.errors.OpError) -> tuple[int | None, Any]:
        """The number and the tensors of the exit that was taken, or None and an `Undone`."""
        restore = vars(error).pop(_RESTORE, None)
        if vars(error).pop(_IS_OLDER, False):
            raise error
        has_acted = self._fails is not _Fails.BEFORE and (
            self._fails is not _Fails.EITHER_SIDE or self._mark.take()
        )
        if (parcel := exits.parcel_of(error)) is not None:
            if has_acted or not self._has_set_up_past_exit():
                return parcel
            self._rewind()  # Only an eager call stops short of what the trace has set up.
            return None, Undone()
        if isinstance(error, _OF_THE_MACHINE) or (has_acted and restore is None):
            self._raise(error)
        if has_acted:
            restore()
        may_retrace = self._learns_reach(error)
        self.is_current &= not may_retrace
        self._rewind()
        number = self._check_behind(error)
        return None, self._after_check(number) if number else Undone(error, may_retrace)

    def after_taking(self, error: tf.errors.OpError) -> Undone:
        """For an iterator that has given the entry no element."""
        self._rewinds[0]()
        is_end = isinstance(error, tf.errors.OutOfRangeError)
        return Undone(exceptions.end_of_data(error.message) if is_end else error)

    def after_xla_check(self, number: int, outputs: Sequence[Any]) -> Undone:
        """Under XLA, a check tells of its failure only when the graph has run to its end."""
        if isinstance(outputs, _Undoable):
            outputs.restore()
        elif self._has_effects:
            raise copy.copy(self._checks[number - 1])
        self._rewind()
        return self._after_check(number)

    def _after_check(self, number: int) -> Undone:
        if number in self._certain:
            raise copy.copy(self._certain[number]) from None  # An eager call would do no more.
        return Undone(copy.copy(self._checks[number - 1]), is_refusal=number in self._limits)

    def _rewind(self) -> None:
        for rewind in reversed(self._rewinds):
            rewind()

    def _check_behind(self, error: tf.errors.OpError) -> int:
        """The number of the check that has failed, or 0."""
        found = re.search(rf"{checks.MARK}(\d+):", error.message)
        return int(found[1]) if found and int(found[1]) <= len(self._checks) else 0

    def _raise(self, error: tf.errors.OpError) -> NoReturn:
        if number := self._check_behind(error):
            raise copy.copy(self._checks[number - 1]) from None
        if _XLA_NEEDS_BOUND in error.message:
            reason = "A loop's gradient or list needs a limit on its trips."
            raise CompileError("xla", self._name, reason, self._site) from error
        if self._takes_next and isinstance(error, tf.errors.OutOfRangeError):
            raise exceptions.end_of_data(error.message) from None
        raise error


plan: TraceLocal[Recovery] = TraceLocal(Recovery)


def rewinds_of_draws() -> list[Callable[[], None]]:
    """Each gives back what the entry takes for random ops that have been traced so far."""
    streams = draws.streams.get().values()
    return [*(stream.demand.rewind for stream in streams), *eager_draws.rewinds.get()]


def _is_traced_call(trace: Trace) -> bool:
    """A trace is released once the call that it was made for has ended."""
    return bool(vars(trace))


def _undo_set_up(trace: Trace) -> None:
    if _is_traced_call(trace):
        undo.log.of(trace).run()


def _draws_after(risks: Sequence[tf.Operation]) -> bool:
    """Whether a failure would leave seeds used up that eager code has not reached."""
    inputs = current().inputs
    fed = (inputs[node] for node in draws.steps.get() if node in inputs)
    last = max((regions.position_of(op) for each in fed for op in each.consumers()), default=-1)
    return any(regions.position_of(op) <= last for op in risks)


def _where_it_fails(order: ordering.Order) -> _Fails:
    """An eager call would hide that XLA cannot compile a part, and would leave its peers behind."""
    if order.whole & (Trait.USES_XLA | Trait.MEETS_PEERS):
        return _Fails.AFTER
    if not order.late:
        return _Fails.NOWHERE
    has_early_risks = order.commit_last()
    if not order.late:
        return _Fails.BEFORE
    return _Fails.EITHER_SIDE if has_early_risks or Trait.MARKS in order.whole else _Fails.AFTER


_RESTORE, _IS_OLDER = "_inscope_restore", "_inscope_is_older"
"""Notes on an error, from the run that met it to `Recovery.after`."""


def _synchronous(run: Run) -> Run:
    """Under asynchronous execution, an op's error would come after the write-back."""

    def run_and_wait(feeds: list[Any]) -> Sequence[Any]:
        try:
            effects.wait_for_pending_ops()
        except tf.errors.OpError as error:
            vars(error)[_IS_OLDER] = True
            raise
        try:
            return run(feeds)
        finally:
            effects.wait_for_pending_ops()

    return run_and_wait


class _Undoable(list[Any]):
    """A graph's outputs, with the values that its variables had before."""

    def __init__(self, saved: list[Callable[[], object]]) -> None:
        self._saved = saved

    def restore(self) -> None:
        for put_back in self._saved:
            put_back()


def _saving_variables(run: Run, function: Any) -> Run:
    """A read shares the variable's buffer, so only those that the graph writes are copied."""
    dtypes = [effects.dtype_of_variable(tensor) for tensor in function.inputs]

    def save_and_run(feeds: list[Any]) -> Sequence[Any]:
        given = zip([*feeds, *function.captured_inputs], dtypes, strict=True)
        saved = [effects.saved_variable(handle, dtype) for handle, dtype in given if dtype]
        outputs = _Undoable(saved)
        try:
            outputs += run(feeds)
        except tf.errors.OpError as error:
            vars(error)[_RESTORE] = outputs.restore
            raise
        return outputs

    return save_and_run
