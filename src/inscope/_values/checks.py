"""What only the running graph can tell: conditions that make the call fail unless they hold."""

from __future__ import annotations

import types

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import TraceLocal, current, refuse
from inscope._effects import exceptions, ordering
from inscope._effects.traits import Trait
from inscope._state import handlers
from inscope._state.slots import Cell
from inscope._values import scalars
from inscope._values.standins import Dynamic
from inscope.errors import CompileError

MARK = "inscope check "
errors: TraceLocal[list[CompileError]] = TraceLocal(list)
"""The error of each check, by its number less one."""
certain: TraceLocal[dict[int, Exception]] = TraceLocal(dict)
"""By number, the very exception that eager code raises where a check fails, if that is known."""
limits: TraceLocal[set[int]] = TraceLocal(set)
"""The checks that later calls will fail too, so that a failure is a refusal."""
first_failed: TraceLocal[Cell] = TraceLocal(lambda: Cell(types.CellType(0), name="a check"))
"""Under XLA, the number of the first check that has failed, or 0."""


def require(
    holds: tf.Tensor, reason: str, error: type[BaseException] | None = None
) -> list[tf.Operation]:
    """Makes the call fail unless `holds`. Eager code would raise `error` there, if given.

    Returns the ops that must come before any op that would fail in a way of its own.
    """
    trace = current()
    if error is not None and handlers.would_catch(error):
        refuse("caught-at-run-time", f"{reason} Only the graph can tell when that happens.")
    is_builtin = error is not None and error.__module__ == "builtins"
    failure = exceptions.both(CompileError, error) if error and is_builtin else CompileError
    errors.get().append(failure("run-time-check", trace.name, reason, trace.site_to_blame()))
    number = len(errors.get())
    if not graphs.in_xla() or trace.is_guest:
        return [tf.raw_ops.Assert(condition=holds, data=[f"{MARK}{number}: {reason}"])]
    # XLA drops assertions, so the number of the first check to fail leaves as an output.
    failed = scalars.exact_tensor(first_failed.get().get(), int)
    is_first = tf.equal(failed, 0) & ~tf.convert_to_tensor(holds)
    failed = tf.where(is_first, tf.cast(number, tf.int64), failed)
    trace.journal.write(first_failed.get(), Dynamic(failed, int))
    return []


def forbid(holds: tf.Tensor, reason: str, error: Exception) -> None:
    """`require`, for an exception that is the same on every call."""
    ordering.note(require(holds, reason, type(error)), Trait.EXITS)
    if not handlers.has_clean_up():
        certain.get()[len(errors.get())] = type(error)(*error.args)


def require_within_limit(holds: tf.Tensor, reason: str) -> None:
    require(holds, reason)
    limits.get().add(len(errors.get()))
