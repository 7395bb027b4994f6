"""The guards that can be stated only about a trace as a whole."""

from __future__ import annotations

import random
from typing import Any

from inscope._compat import execution, tensors
from inscope._context import MISSING, PLAIN, current, refuse
from inscope._state.slots import Content
from inscope._tracing.core.trace import Restart
from inscope._tracing.reads import access, lifting
from inscope._values import parts


def guard_strategy() -> None:
    scope, label = execution.strategy_scope(), "the distribution strategy"
    current().paths.guard("{0}() == {1}", execution.strategy_scope, scope, label=label)


def note_written() -> None:
    trace = current()
    trace.written_owners += [slot.owner for slot in trace.journal.written()]
    trace.written_owners += [members for members, _ in trace.set_flags.values()]
    trace.written_owners += [container for container, _ in trace.pending_stores.values()]


def add() -> None:
    trace = current()
    _guard_backward_reads()
    _guard_watched_inputs()
    if trace.library.has_run:
        _guard_masks()
    trace.library.guard_settings()
    if trace.unsteady:
        trace.memory.changed, trace.is_cacheable = trace.unsteady, False
    if random.getstate() != trace.random_state:
        trace.is_cacheable = False  # A library has drawn a seed, as it would on every call.
    note_written()
    trace.paths.keep_apart(trace.written_owners)


def _tensor_inputs() -> list[Any]:
    """The inputs that stand for a tensor that the program holds."""
    trace = current()
    return [
        (node, tensor) for node, tensor in trace.inputs.items() if id(tensor) in trace.stand_ins
    ]


def _guard_masks() -> None:
    for node, _ in _tensor_inputs():
        if tensors.mask_of(node.example) is None:
            current().paths.guard(tensors.NO_MASK, node, label=f"the mask of {node.label}")


def _guard_watched_inputs() -> None:
    """A tape that watches one input must see the uses of the same tensor by another path."""
    trace, inputs = current(), _tensor_inputs()
    for watched in (node for node, tensor in inputs if id(tensor) in trace.watched_inputs):
        for other, tensor in inputs:
            if other is watched or tensor.dtype != watched.example.dtype:
                continue
            if other.example is watched.example and not trace.memory.merges_inputs:
                trace.memory.merges_inputs = True
                raise Restart
            label = f"{other.label} is {watched.label}"
            trace.paths.guard("{0} is not {1}", other, watched, label=label)


def _guard_backward_reads() -> None:
    """Under a tape outside, a custom gradient is traced once, from the real objects."""
    trace = current()
    if not trace.backward_reads:
        return
    paths = trace.paths
    paths.guard("{0}() is {1}", execution.no_tape, trace.has_no_tape, label="the gradient tape")
    if trace.backward_writes and not trace.has_no_tape:
        refuse(
            "callback-state", "A custom gradient changes Python state.", trace.backward_writes[0]
        )
    for slot in () if trace.has_no_tape else trace.backward_reads:
        if type(slot) is Content or trace.journal.is_written(slot):
            continue
        if trace.journal.birth(slot.owner):
            _pin(slot.get())
        else:
            if type(slot.owner) is dict and paths.find(slot.owner) is None:
                access.globals_of(slot.owner)
            if slot.get() is not MISSING:
                _pin(access.read(slot))


def _pin(value: Any) -> None:
    if type(value) not in PLAIN and not (
        parts.is_symbolic(value) and current().node_of(value) is None
    ):
        lifting.pin_lifted(value)
        current().paths.pin_identity(value)
