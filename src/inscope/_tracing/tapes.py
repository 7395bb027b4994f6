"""Gradient tapes. A tape sees a loop or a branch as one op, where eagerly it sees each op inside."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import current, refuse
from inscope._tracing import branches, conversion, foreign
from inscope._values import parts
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
        current().watched_inputs.update(map(id, sources))
    return foreign.call(method, tape, *args, **kwargs)


def interrupt(method: Any, /, tape: Any, *args: Any, **kwargs: Any) -> Any:
    """`stop_recording` and `reset`."""
    if isinstance(tape, tf.GradientTape) and not current().journal.is_local(tape):
        refuse("eager-only", "A tape from outside is stopped in a tensor loop or branch.")
    return foreign.call(method, tape, *args, **kwargs)


def differentiate(method: Any, /, tape: Any, *args: Any, **kwargs: Any) -> Any:
    if not isinstance(tape, tf.GradientTape):
        return foreign.call(method, tape, *args, **kwargs)
    require_own(tape)
    trace, named = current(), dict(zip(("target", "sources"), args, strict=False)) | kwargs
    if any(loop.body and loop.body.serial > trace.journal.birth(tape) for loop in trace.loops):
        refuse("eager-only", "A tape from outside a tensor loop is asked for a gradient inside it.")
    if type(target := branches.resolve(named.get("target"))) is Choice:
        # A tape cannot be asked once for each option.
        named["target"] = conversion.convert(target, None)
    for source in _sources(named.get("sources")):
        _check_is_seen(source, named.get("target"))
    return foreign.call(method, tape, named.pop("target"), named.pop("sources"), *args[2:], **named)


def _sources(value: Any) -> list[Any]:
    found = [branches.resolve(leaf) for leaf in parts.leaves_of(value)]
    if Choice in map(type, found):
        refuse("cannot-carry", "A tensor decides what a gradient is taken with respect to.")
    return found


def _check_is_seen(source: Any, target: Any) -> None:
    """A result of a loop or branch may have been used inside it, where the tape cannot tell."""
    if not parts.is_symbolic(source):
        return
    origin = source
    while origin.op.type in _PASSING_ON:
        origin = origin.op.inputs[0]
    if origin.op.type not in _REGIONS:
        return
    targets = [branches.resolve(leaf) for leaf in parts.leaves_of(target)]
    pending, seen = [t for t in targets if parts.is_symbolic(t)], {id(source)}
    while pending:
        tensor = pending.pop()
        if id(tensor) not in seen and (tensor.dtype.is_floating or tensor.dtype == tf.variant):
            seen.add(id(tensor))
            if tensor.op is origin.op:
                refuse(
                    "eager-only",
                    "A gradient is taken with respect to a value from inside a tensor loop or branch.",
                )
            pending += tensor.op.inputs
