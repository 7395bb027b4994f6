"""Gradient tapes, which see a loop or a branch as one op, where eagerly they see inside."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from inscope._compat import graphs
from inscope._context import current, refuse
from inscope._effects import ordering
from inscope._effects.traits import Trait
from inscope._gradients import paths
from inscope._tracing.containers import conversion, sequences, stacks
from inscope._tracing.core import ops
from inscope._tracing.libraries import crossing, missing_gradients
from inscope._tracing.reads import tensor_inputs
from inscope._tracing.regions import branches, loops
from inscope._values import parts
from inscope._values.runs import ItemRun
from inscope._values.standins import Choice

OPTIMIZERS: set[type] = set()
"""The classes that have been taught of gradients that may be None."""


def require_own(tape: tf.GradientTape) -> None:
    if not current().journal.birth(tape):
        refuse("eager-only", "This gradient tape was made outside the function.")


def watch(method: Callable[..., Any], /, tape: tf.GradientTape, *args: Any, **kwargs: Any) -> Any:
    if isinstance(tape, tf.GradientTape):
        require_own(tape)
        sources = _sources((args, kwargs))
        inner = [s for s in sources if parts.is_symbolic(s) and s.graph is graphs.default_graph()]
        if inner and not current().journal.is_local(tape):
            refuse("eager-only", "A tape from outside watches a tensor in a tensor loop or branch.")
        tensor_inputs.watched.get().update(map(id, sources))
    return crossing.call(method, tape, *args, **kwargs)


def interrupt(
    method: Callable[..., Any], /, tape: tf.GradientTape, *args: Any, **kwargs: Any
) -> Any:
    """`stop_recording` and `reset`."""
    if isinstance(tape, tf.GradientTape) and not current().journal.is_local(tape):
        refuse("eager-only", "A tape from outside is stopped in a tensor loop or branch.")
    return crossing.call(method, tape, *args, **kwargs)


def differentiate(
    method: Callable[..., Any], /, tape: tf.GradientTape, *args: Any, **kwargs: Any
) -> Any:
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
    targets = [
        leaf for leaf in map(branches.resolve, parts.leaves_of(target)) if parts.is_symbolic(leaf)
    ]
    if any(paths.is_used_unseen(source, targets) for source in _sources(sources)):
        refuse("eager-only", "A gradient's source comes from inside a tensor loop or branch.")
    with ordering.noting(Trait.MAY_BE_UNUSED):
        result = crossing.call(method, tape, target, sources, *args[2:], **named)
    if all(leaf is None for leaf in parts.leaves_of(result)) and paths.is_handed_on(target):
        reason = "The target was picked by a tensor loop or branch that the tape may not have seen."
        refuse("eager-only", reason)
    return result


def symbolic_gradients(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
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


def _sources(value: Any) -> list[Any]:
    found = [branches.resolve(leaf) for leaf in parts.leaves_of(value)]
    if ItemRun in map(type, found):
        refuse("run-time-list", "A gradient is taken with respect to the items of this list.")
    if Choice in map(type, found):
        refuse("cannot-carry", "A tensor decides what a gradient is taken with respect to.")
    return found


def taking_gradients(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A method of an optimizer, which knows what to do where a gradient is None."""
    current().library.install()
    if args and issubclass(type(args[0]), tuple(OPTIMIZERS)):
        # The method may have been looked up before it was patched.
        methods = (vars(cls).get(function.__name__) for cls in OPTIMIZERS)
        function = next((m for m in methods if getattr(m, "__wrapped__", m) is function), function)
        args, kwargs = tuple(map(_with_notes, args)), {k: _with_notes(v) for k, v in kwargs.items()}
    return crossing.call(function, *args, **kwargs)


def global_norm(function: Callable[..., Any], /, t_list: Any, *args: Any, **kwargs: Any) -> Any:
    """`tf.linalg.global_norm` and `tf.clip_by_global_norm`, for which zeros are as good as None."""
    given = _with_notes(t_list) if sequences.is_sequence(t_list) else None
    notes = list(map(missing_gradients.note_of, given or ()))
    if not any(notes) or any(note and note.is_as_eagerly != note.present for note in notes):
        return crossing.call(function, t_list, *args, **kwargs)
    zeros = current().made(list(map(missing_gradients.unchecked, given or ())))
    result = crossing.call(function, zeros, *args, **kwargs)
    if type(result) is not tuple:
        return result
    clipped = list(map(missing_gradients.noted_like, result[0], given or ()))
    return crossing.absorb(clipped), result[1]


def _with_notes(value: Any) -> Any:
    """Gradients, or pairs of a gradient and a variable, in any iterable."""
    is_listed = sequences.is_sequence(value) or isinstance(value, Iterator)
    if not is_listed or stacks.runs_in(value) is not None:
        return missing_gradients.as_gradient(value)
    items = list(map(_with_notes, ops.iterate(value)))
    return tuple(items) if type(value) is tuple else current().made(items)
