"""Gradients that are None on some paths, as the program holds them and as a library does.

The program gets a choice. A library can test no choice, so it gets a tensor of zeros with a note.
Those that know of the note, as the optimizers do, look it up. If any other op is given such a
tensor, the call is checked to be one in which eager code would have the gradient too.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import gradients
from inscope._compat.patches import Patch
from inscope._context import TraceLocal, speaks_for_program, thread
from inscope._gradients import cotangents
from inscope._gradients.cotangents import Cotangent, Dense
from inscope._gradients.flags import ALWAYS, Flag, either
from inscope._values import checks, choices, parts
from inscope._values.standins import Choice

_UNTAUGHT = "A gradient is None or sparse on this path, and a library was given dense zeros for it."


@dataclasses.dataclass
class Uncertain:
    """A gradient whose presence or kind the graph decides."""

    value: Any
    """All of it as one tensor or `IndexedSlices`, which adds nothing where it is None."""
    present: Flag
    is_as_eagerly: Flag
    """Where eager code has `value`, and not None or a sparse form of it."""
    choice: Callable[[], Any] | None = None

    def with_value(self, value: Any) -> Uncertain:
        return Uncertain(value, self.present, self.is_as_eagerly)


_notes: TraceLocal[dict[int, tuple[Any, Uncertain]]] = TraceLocal(dict)
"""By the id of each tensor that a library was given, and of each choice that the program was."""
_tags: TraceLocal[dict[tuple[Any, ...], tf.Tensor]] = TraceLocal(dict)


def of_cotangent(cotangent: Cotangent, like: tf.Tensor, absent: Any) -> Any:
    """What a tape returns. `absent` is None, or else the zeros that it was asked for."""
    if not cotangent:
        return absent
    cotangent = tuple(part.cleaned() for part in cotangent)
    first, whole = cotangent[0], cotangents.as_one(cotangent, like).gradient(like)
    if first.present == ALWAYS or (absent is not None and list(map(type, cotangent)) == [Dense]):
        return whole
    options = [(first.present, whole), *((p.present, p.gradient(like)) for p in cotangent[1:])]
    present = cotangents.presence(cotangent)
    choice = functools.partial(_choice, options, absent)
    is_known = (present, first.present) if absent is None else (ALWAYS, ALWAYS)
    return noted(Uncertain(whole, *is_known, choice))


def _choice(options: list[tuple[Flag, Any]], otherwise: Any) -> Any:
    """The first option whose flag holds. Gradients with the same flags share a tag."""
    flags = tuple(flag for flag, _ in options)
    key = tf.compat.v1.get_default_graph(), flags
    if key not in _tags.get():
        tag = tf.cast(flags[0].tensor(), tf.int32)
        _tags.get()[key] = (
            tag
            if len(flags) == 1
            else tf.where(tag > 0, 1, 2 * tf.cast(flags[1].tensor(), tf.int32))
        )
    listed = {index: value for index, (_, value) in enumerate(options, 1)}
    return Choice(_tags.get()[key], listed if either(flags) == ALWAYS else {0: otherwise, **listed})


def noted(uncertain: Uncertain) -> Any:
    """What a library is given."""
    value = uncertain.value
    if uncertain.is_as_eagerly == ALWAYS and uncertain.choice is None:
        return value
    leaf = tf.identity(_leaf_of(value))
    _notes.get()[id(leaf)] = leaf, uncertain
    is_sparse = isinstance(value, tf.IndexedSlices)
    return tf.IndexedSlices(leaf, value.indices, value.dense_shape) if is_sparse else leaf


def only_if(present: Flag, value: Any) -> Any:
    return None if value is None else noted(Uncertain(value, present, present))


def noted_like(value: Any, original: Any) -> Any:
    """`value` was computed from a gradient, by code that would have kept None as None."""
    uncertain = note_of(original)
    return value if uncertain is None else noted(uncertain.with_value(value))


def _leaf_of(value: Any) -> Any:
    return value.values if type(value) is tf.IndexedSlices else value


def note_of(value: Any) -> Uncertain | None:
    known = _notes.get().get(id(_leaf_of(value)))
    return known[1] if known else None


def for_program(value: Any) -> Any:
    """A choice in place of a tensor that has a note."""
    if (uncertain := note_of(value)) is None:
        return value
    if uncertain.choice is not None:
        choice = uncertain.choice()
    else:
        choice = _choice([(uncertain.present, uncertain.value)], None)
    _notes.get()[id(choice)] = choice, uncertain
    return choice


def for_library(value: Any) -> Any:
    """A tensor with a note, in place of a choice that `for_program` has made."""
    uncertain = note_of(value) if type(value) is Choice else None
    return value if uncertain is None else noted(uncertain)


def as_gradient(value: Any) -> Any:
    """The same for any choice between None and gradients of one kind, which the program made."""
    value = for_library(choices.narrow(value))
    if type(value) is not Choice:
        return value
    options = [option for option in _options(value) if option is not None]
    is_sparse = all(type(option) is tf.IndexedSlices for option in options)
    if len(options) != 1 or not (is_sparse or parts.is_tensor(options[0])):
        return value
    is_there = choices.where(value, lambda option: option is not None)
    present = Flag.of(is_there.tensor)
    (part,) = cotangents.of_gradient(options[0], present)
    leaves = part.cleaned().leaves
    clean = tf.IndexedSlices(*leaves, options[0].dense_shape) if is_sparse else leaves[0]
    return noted(Uncertain(clean, present, present))


def _options(value: Any) -> list[Any]:
    value = choices.narrow(value)
    if type(value) is not Choice:
        return [value]
    return [leaf for option in value.options.values() for leaf in _options(option)]


def unchecked(value: Any) -> Any:
    """The zeros themselves, for code that has looked at the note."""
    uncertain = note_of(value)
    return value if uncertain is None else uncertain.value


def require(holds: Flag, reason: str = _UNTAUGHT, error: type[Exception] | None = None) -> None:
    key = tf.compat.v1.get_default_graph(), holds, reason
    if holds != ALWAYS and key not in _tags.get():
        _tags.get()[key] = holds.tensor()
        checks.require(_tags.get()[key], reason, error)


def _checking_uses(stock: Callable[..., Any]) -> Any:
    @speaks_for_program
    def create_op(graph: tf.Graph, op_type: str, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if thread.trace is not None and (notes := _notes.get()):
            for known in filter(None, [notes.get(id(tensor)) for tensor in inputs]):
                require(known[1].is_as_eagerly)
        return stock(graph, op_type, inputs, *args, **kwargs)

    return create_op


PATCH = Patch(*gradients.CREATE_OP, _checking_uses)
