"""The guards that can be stated only about a trace as a whole."""

from __future__ import annotations

import random
from typing import Any

from inscope._compat import execution, tensors, variable_twins
from inscope._context import MISSING, PLAIN, TraceLocal, current, refuse
from inscope._state.slots import Content
from inscope._tracing.core import registers, retries
from inscope._tracing.host import context_variables, locks
from inscope._tracing.libraries import callbacks, crossing, draws, hidden_state
from inscope._tracing.reads import access, lifting, tensor_inputs, variable_inputs
from inscope._values import parts

_written_owners: TraceLocal[list[Any]] = TraceLocal(list)


def guard_strategy() -> None:
    scope, label = execution.strategy_scope(), "the distribution strategy"
    current().paths.guard("{0}() == {1}", execution.strategy_scope, scope, label=label)


def note_written() -> None:
    trace = current()
    _written_owners.get().extend(slot.owner for slot in trace.journal.written())
    _written_owners.get().extend(annex.container for annex in registers.all_annexes())


def add() -> None:
    trace = current()
    _guard_backward_reads()
    _guard_watched_inputs()
    if trace.library.has_run:
        _guard_notes()
    hidden_state.check()
    context_variables.check_reset()
    locks.check_released(callbacks.is_any_tied())
    trace.library.guard_settings()
    if trace.library.unsteady:
        trace.memory.changed, trace.is_cacheable = trace.library.unsteady, False
    if random.getstate() != crossing.random_state.get():
        trace.is_cacheable = False  # A library has drawn a seed, as it would on every call.
    for node in variable_inputs.finish():
        draws.step("{0}() or {1}({2})", execution.no_tape, variable_twins.watch, node)
    note_written()
    trace.paths.keep_apart(_written_owners.get())


def _tensor_inputs() -> list[Any]:
    """The inputs that stand for a tensor that the program holds."""
    trace = current()
    return [
        (node, tensor) for node, tensor in trace.inputs.items() if id(tensor) in trace.stand_ins
    ]


def _guard_notes() -> None:
    """Keras would use a mask or logits that it found on an input."""
    for node, _ in _tensor_inputs():
        if tensors.mask_of(node.example) is None:
            current().paths.guard(tensors.NO_MASK, node, label=f"the mask of {node.label}")
        if node.example.dtype.is_floating and tensors.logits_of(node.example) is None:
            current().paths.guard(tensors.NO_LOGITS, node, label=f"the logits of {node.label}")


def _guard_watched_inputs() -> None:
    """A tape that watches one input must see the uses of the same tensor by another path."""
    trace, inputs = current(), _tensor_inputs()
    for watched in (node for node, tensor in inputs if id(tensor) in tensor_inputs.watched.get()):
        for other, tensor in inputs:
            if other is watched or tensor.dtype != watched.example.dtype:
                continue
            if other.example is watched.example and not trace.memory.merges_inputs:
                trace.memory.merges_inputs = True
                retries.restart()
            label = f"{other.label} is {watched.label}"
            trace.paths.guard("{0} is not {1}", other, watched, label=label)


def _guard_backward_reads() -> None:
    """Under a tape outside, a custom gradient is traced once, from the real objects."""
    trace = current()
    if not callbacks.backward_reads.get():
        return
    paths = trace.paths
    paths.guard(
        "{0}() is {1}", execution.no_tape, callbacks.has_no_tape.get(), label="the gradient tape"
    )
    if callbacks.backward_writes.get() and not callbacks.has_no_tape.get():
        refuse(
            "callback-state",
            "A custom gradient changes Python state.",
            callbacks.backward_writes.get()[0],
        )
    for slot in () if callbacks.has_no_tape.get() else callbacks.backward_reads.get():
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
