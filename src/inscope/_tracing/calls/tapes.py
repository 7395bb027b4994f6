"""Gradient tapes, which see a loop or a branch as one op, where eagerly they see inside."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import current, refuse
from inscope._tracing.containers import conversion, stacks
from inscope._tracing.libraries import crossing
from inscope._tracing.reads import tensor_inputs
from inscope._tracing.regions import branches, loops
from inscope._values import parts
from inscope._values.runs import ItemRun
from inscope._values.standins import Choice

_REGIONS = ("While", "StatelessWhile", "If", "StatelessIf", "Case", "StatelessCase")
_PASSING_ON = ("Identity", "TensorListGetItem", "StopGradient")


def require_own(tape: Any) -> None:
    if not current().journal.birth(tape):
        refuse("eager-only", "This gradient tape was made outside the function.")


def watch(method: Any, /, tape: Any, *args: Any, **kwargs: Any) -> Any:
    if isinstance(tape, tf.GradientTape):
        require_own(tape)
        sources = _sources((args, kwargs))
        inner = [s for s in sources if parts.is_symbolic(s) and s.graph is graphs.default_graph()]
        if inner and not current().journal.is_local(tape):
            refuse("eager-only", "A tape from outside watches a tensor in a tensor loop or branch.")
        tensor_inputs.watched.get().update(map(id, sources))
    return crossing.call(method, tape, *args, **kwargs)


def interrupt(method: Any, /, tape: Any, *args: Any, **kwargs: Any) -> Any:
    """`stop_recording` and `reset`."""
    if isinstance(tape, tf.GradientTape) and not current().journal.is_local(tape):
        refuse("eager-only", "A tape from outside is stopped in a tensor loop or branch.")
    return crossing.call(method, tape, *args, **kwargs)


def differentiate(method: Any, /, tape: Any, *args: Any, **kwargs: Any) -> Any:
    if not isinstance(tape, tf.GradientTape):
        return crossing.call(method, tape, *args, **kwargs)
    require_own(tape)
    trace, named = current(), dict(zip(("target", "sources"), args, strict=False)) | kwargs
    if any(
        loop.body and loop.body.serial > trace.journal.birth(tape) for loop in loops.enclosing.get()
    ):
        refuse("eager-only", "A tape from outside a tensor loop is asked for a gradient inside it.")
    with trace.selecting():
        target = _target(named.pop("target"))
    sources = named.pop("sources")
    for source in _sources(sources):
        _check_is_seen(source, target)
    result = crossing.call(method, tape, target, sources, *args[2:], **named)
    if all(leaf is None for leaf in parts.leaves_of(result)) and _region_behind(target):
        reason = "The target was picked by a tensor loop or branch that the tape may not have seen."
        refuse("eager-only", reason)
    return result


def symbolic_gradients(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`tf.gradients` cannot see out of a loop, and this one may stand for a Python loop."""
    trace = current()
    if loops.enclosing.get() and trace.is_approximate and not trace.memory.exact:
        refuse("eager-only", "`tf.gradients` is called in a loop whose length varies.")
    return crossing.call(function, *args, **kwargs)


def _target(value: Any) -> Any:
    """A tape cannot be asked once for each option of a choice, or for each item of a run."""
    value = branches.resolve(value)
    if type(value) is Choice:
        return conversion.convert(value, None)
    entries = stacks.runs_in(value)
    return value if entries is None else stacks.stack(entries)


def _region_behind(tensor: Any) -> Any:
    """The loop or branch op that `tensor` comes straight out of, if there is one."""
    if not parts.is_symbolic(tensor):
        return None
    while tensor.op.type in _PASSING_ON:
        tensor = tensor.op.inputs[0]
    return tensor.op if tensor.op.type in _REGIONS else None


def _sources(value: Any) -> list[Any]:
    found = [branches.resolve(leaf) for leaf in parts.leaves_of(value)]
    if ItemRun in map(type, found):
        refuse("run-time-list", "A gradient is taken with respect to the items of this list.")
    if Choice in map(type, found):
        refuse("cannot-carry", "A tensor decides what a gradient is taken with respect to.")
    return found


def _check_is_seen(source: Any, target: Any) -> None:
    """A result of a loop or branch may have been used inside it, where the tape cannot tell."""
    if (region := _region_behind(source)) is None:
        return
    targets = [branches.resolve(leaf) for leaf in parts.leaves_of(target)]
    pending, seen = [t for t in targets if parts.is_symbolic(t)], {id(source)}
    while pending:
        tensor = pending.pop()
        if id(tensor) not in seen and (tensor.dtype.is_floating or tensor.dtype == tf.variant):
            seen.add(id(tensor))
            if tensor.op is region:
                refuse(
                    "eager-only",
                    "A gradient's source comes from inside a tensor loop or branch.",
                )
            pending += tensor.op.inputs
