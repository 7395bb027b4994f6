"""Exceptions that leave a tensor branch or loop.

The graph hands the state at that point to the host, and then fails an assertion that names the
parcel. The entry writes the state back and raises the user's exception.
"""

from __future__ import annotations

import itertools
import re
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import TraceLocal, current, refuse
from inscope._effects import ordering
from inscope._effects.traits import Trait
from inscope._state import handlers
from inscope._tracing.core import handling, refusals, sites, switch
from inscope._tracing.core.trace import Unreachable

EXIT_MARK = "inscope exit "

parcels: dict[int, tuple[int, Sequence[Any]]] = {}
"""For each ticket, the number of the exit that was taken and its tensors."""
_tickets = itertools.count()
planner: TraceLocal[Callable[[BaseException], tuple[int, list[tf.Tensor]]] | None] = TraceLocal(
    lambda: None
)
"""Plans the write-back for an exception, and gives that exit's number and its tensors."""


def leave(error: BaseException, checks_errors: bool) -> BaseException:
    """Ends an arm. Returns `error` if the caller must check that the arm is not taken."""
    current()
    if not isinstance(error, Exception):
        return error
    refusals.refuse_if_internal(error)
    if checks_errors and not isinstance(error, (AssertionError, StopIteration)):
        return error
    if refusals.is_from_library(error) or not _is_certain(error):
        refusals.refuse_error(error)
    plan = None if graphs.in_xla() else planner.get()
    if handlers.would_catch(type(error)) or (plan is None and handlers.has_clean_up()):
        reason = f"{type(error).__name__} is raised under a tensor's condition, inside a `try`."
        refuse("caught-at-run-time", reason, sites.site_of_error(error))
    if plan is None:
        return error
    if handlers.has_clean_up():
        handling.raise_eagerly(error)
    else:
        _emit_exit(*plan(error))
    return Unreachable()


def _is_certain(error: Exception) -> bool:
    """Whether eager code would raise `error` too, rather than it coming from a stand-in."""
    frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    is_raised_by_program = switch.is_rewritten(frame.f_code)
    return is_raised_by_program or isinstance(
        error, (LookupError, NameError, AttributeError, ZeroDivisionError)
    )


def _emit_exit(number: int, tensors: list[Any]) -> None:
    ticket = tf.py_function(_sender(number), list(map(tf.stop_gradient, tensors)), tf.string)
    current().journal.region.barriers.append(ticket.op)
    ordering.note([ticket.op], Trait.EXITS)
    tf.raw_ops.Assert(condition=tf.equal(tf.reshape(ticket, []), ""), data=[ticket])


def _sender(number: int) -> Any:
    def send(*tensors: Any) -> str:
        ticket = next(_tickets)
        parcels[ticket] = number, tensors
        return f"{EXIT_MARK}{ticket}:"

    return send


def parcel_of(error: tf.errors.OpError) -> tuple[int, Sequence[Any]] | None:
    """The number and the tensors of the exit that stopped the graph, if one did."""
    found = re.search(rf"{EXIT_MARK}(\d+):", error.message)
    return parcels.pop(int(found[1]), None) if found else None


def leave_raw(error: BaseException) -> NoReturn:
    """An exception from a function that was given to `tf.cond` or `tf.while_loop`."""
    if isinstance(error, Exception) and sites.site_of_error(error) is None:
        raise error
    if refusals.is_from_library(error):
        refusals.refuse_error(error)
    reason = "This raises an exception on a path that only a tensor decides."
    refuse("caught-at-run-time", reason, sites.site_of_error(error))


def after_regions(regions: Sequence[Any]) -> None:
    """Orders the op that was just built against its neighbours, if it may end the call."""
    region = current().journal.region
    if any(inner.barriers for inner in regions) and graphs.default_graph() is region.graph:
        region.barriers.append(graphs.last_effect(region.graph))
