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
from typing import Any

import tensorflow as tf

from inscope._compat import graphs, rewiring
from inscope._context import TraceLocal, current
from inscope._effects import ordering, traits, undo
from inscope._effects.traits import Trait
from inscope._tracing.core import retries, sites
from inscope._tracing.core.registers import Register
from inscope._tracing.core.trace import Unreachable
from inscope._values import forms, scalars

_REACHED, _STOPPED = "inscope reached ", "inscope stopped:"
_RETRACES = Trait.IS_HANDLED | Trait.NEEDS_UNDOING


@dataclasses.dataclass(frozen=True)
class _Region:
    key: Hashable
    """It is the same in each trace of the call."""
    specs: Any = dataclasses.field(default=None, compare=False)


@dataclasses.dataclass
class _Place:
    """The region that is being traced."""

    key: Hashable = None
    children: collections.Counter[Hashable] = dataclasses.field(default_factory=collections.Counter)
    inner_set_ups: int = 0


_place: TraceLocal[_Place] = TraceLocal(_Place)
_flags: TraceLocal[dict[_Region, Register]] = TraceLocal(dict)
"""For each region that has set something up, whether it has run."""
_check: TraceLocal[tf.Operation | None] = TraceLocal(lambda: None)


def watched(body: Callable[..., Any], is_raw: bool = False) -> Callable[..., Any]:
    """What to trace in place of an arm, or of a loop's trip. A raw arm is one of `tf.cond`."""
    if current().is_guest or graphs.in_xla():
        return body
    frame, parent = sites.user_frame(), _place.get()
    site = frame and (frame.f_code.co_filename, frame.f_lineno)
    parent.children[site] += 1
    return functools.partial(_run, (parent.key, site, parent.children[site]), is_raw, body)


def _run(key: Hashable, is_raw: bool, body: Callable[..., Any], *args: Any) -> Any:
    for region in current().memory.unreached:
        if isinstance(region, _Region) and region.key == key:
            return _stop(region, is_raw)
    log, place, parent = undo.log.get(), _Place(key), _place.get()
    before = log.set_ups
    with _place.holding(place):
        result = body(*args)
    parent.inner_set_ups += log.set_ups - before
    if log.set_ups - before > place.inner_set_ups:
        _add_flag(key, result if is_raw else None)
    if (flag := _flags.get().get(_Region(key))) is not None:
        flag.put(True)
    return result


def _add_flag(key: Hashable, result: Any) -> None:
    """A stop in a raw arm must give results like the arm's own, and can only for plain tensors."""
    if all(leaf is None or isinstance(leaf, tf.Tensor) for leaf in tf.nest.flatten(result)):
        region = _Region(key, tf.nest.map_structure(_spec_of, result))
        _flags.get().setdefault(region, Register.beside(None, False))


def _stop(region: _Region, is_raw: bool) -> Any:
    ordering.note([tf.raw_ops.Assert(condition=False, data=[_STOPPED])], _RETRACES)
    if not is_raw:
        raise Unreachable
    return tf.nest.map_structure(_zeros_for, region.specs)


def _spec_of(leaf: tf.Tensor | None) -> tf.TensorSpec | None:
    return None if leaf is None else tf.TensorSpec(leaf.shape, leaf.dtype)


def _zeros_for(spec: tf.TensorSpec | None) -> tf.Tensor | None:
    if spec is None:
        return None
    (zeros,) = forms.Tensor(spec).dummies()
    return tf.compat.v1.placeholder_with_default(zeros, spec.shape)


def check() -> Callable[[tf.errors.OpError], bool]:
    """Ends the graph. Gives a function that learns from its failure, if this check is the cause."""
    trace = current()
    flags = {key: flag.get() for key, flag in _flags.get().items() if type(flag.get()) is not bool}
    if flags:
        reached = tf.stack([scalars.exact_tensor(flag, bool) for flag in flags.values()])
        digits = tf.strings.reduce_join(tf.as_string(tf.cast(reached, tf.int32)))
        failure = tf.raw_ops.Assert(condition=tf.reduce_all(reached), data=[_REACHED + digits])
        ordering.note([failure], Trait.IS_HANDLED)
        _check.set(failure)
    return functools.partial(_learn, trace.memory.unreached, list(flags))


def drop_if_late(order: ordering.Order) -> None:
    """A check or a stop cannot follow an effect for good, so then every arm is set up at once."""
    if not order.whole & traits.FINAL:
        return
    if (failure := _check.get()) in order.late:
        with graphs.at_top_of(order.graph):
            rewiring.replace_inputs(failure, {"condition": True})
    if any(Trait.NEEDS_UNDOING in order.traits[op] for op in order.late):
        current().memory.unreached.clear()
        retries.restart()


def _learn(unreached: set[Hashable], regions: list[_Region], error: tf.errors.OpError) -> bool:
    if found := re.search(rf"{_REACHED}([01]+)", error.message):
        unreached.update(
            region for region, digit in zip(regions, found[1], strict=False) if digit == "0"
        )
    elif _STOPPED in error.message:
        unreached.clear()
    return bool(found) or _STOPPED in error.message
