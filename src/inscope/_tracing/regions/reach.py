"""Set-up in a tensor loop or branch happens only if the call reaches it.

Tracing builds a layer in every arm. So the graph checks that each arm which set something up was
taken. If one was not, the set-up is undone, and the call is traced again with a *stop* in place of
that arm. A later call that runs into a stop starts afresh.
"""

from __future__ import annotations

import collections
import dataclasses
import functools
import re
from collections.abc import Callable, Hashable
from typing import Any, NoReturn

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import TraceLocal, current
from inscope._effects import ordering, traits, undo
from inscope._effects.traits import Trait
from inscope._tracing.core import sites
from inscope._tracing.core.registers import Register
from inscope._tracing.core.trace import Unreachable
from inscope._values import scalars

_REACHED, _STOPPED = "inscope reached ", "inscope stopped:"


@dataclasses.dataclass
class _Place:
    """A region, by a key that is the same in each trace of the call."""

    key: Hashable = None
    children: collections.Counter[Hashable] = dataclasses.field(default_factory=collections.Counter)
    inner_set_ups: int = 0


_place: TraceLocal[_Place] = TraceLocal(_Place)
_flags: TraceLocal[dict[Hashable, Register]] = TraceLocal(dict)
"""For each region that has set something up, whether it has run."""


def watched(body: Callable[..., Any]) -> Callable[..., Any]:
    """What to trace in place of an arm, or of a loop's trip."""
    if current().is_guest or graphs.in_xla():
        return body
    frame, parent = sites.user_frame(), _place.get()
    site = frame and (frame.f_code.co_filename, frame.f_lineno)
    parent.children[site] += 1
    return functools.partial(_run, (parent.key, site, parent.children[site]), body)


def _run(key: Hashable, body: Callable[..., Any], *args: Any) -> Any:
    if key in current().memory.unreached:
        _stop()
    log, place, parent = undo.log.get(), _Place(key), _place.get()
    before = log.set_ups
    with _place.holding(place):
        result = body(*args)
    parent.inner_set_ups += log.set_ups - before
    if log.set_ups - before > place.inner_set_ups and key not in _flags.get():
        _flags.get()[key] = Register.beside(None, False)
    if key in _flags.get():
        _flags.get()[key].put(True)
    return result


def _stop() -> NoReturn:
    ordering.note([tf.raw_ops.Assert(condition=False, data=[_STOPPED])], Trait.IS_HANDLED)
    raise Unreachable


def check() -> Callable[[tf.errors.OpError], bool]:
    """Ends the graph. Gives a function that learns from its failure, if this check is the cause."""
    trace = current()
    flags = {key: flag.get() for key, flag in _flags.get().items() if type(flag.get()) is not bool}
    if flags and traits.can_be_undone(trace.graph):
        reached = tf.stack([scalars.exact_tensor(flag, bool) for flag in flags.values()])
        digits = tf.strings.reduce_join(tf.as_string(tf.cast(reached, tf.int32)))
        failure = tf.raw_ops.Assert(condition=tf.reduce_all(reached), data=[_REACHED + digits])
        ordering.note([failure], Trait.IS_HANDLED)
    return functools.partial(_learn, trace.memory.unreached, list(flags))


def _learn(unreached: set[Hashable], keys: list[Hashable], error: tf.errors.OpError) -> bool:
    if found := re.search(rf"{_REACHED}([01]+)", error.message):
        unreached.update(key for key, digit in zip(keys, found[1], strict=False) if digit == "0")
    elif _STOPPED in error.message:
        unreached.clear()
    return bool(found) or _STOPPED in error.message
