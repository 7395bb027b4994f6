"""This call's own values in place of stand-ins, which ties the trace to them."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from inscope._compat.execution import to_eager
from inscope._context import PLAIN, current
from inscope._tracing.containers import sequences
from inscope._tracing.regions import branches
from inscope._values import scalars
from inscope._values.standins import Choice, Deferred, Dynamic, HostValue


def settled(value: Any) -> Any:
    """A stand-in as a constant, where that costs no retrace."""
    if type(value) is HostValue and value.steady:
        return value.concrete()
    if type(value) is Dynamic and (known := tf.get_static_value(value.tensor)) is not None:
        return scalars.from_eager(to_eager(known, value.tensor.dtype), value.kind)
    return value


def pinned(value: Any) -> Any:
    """`value` with the real values of this call in it, to which the trace is then tied."""
    value = branches.resolve(value)
    if type(value) in PLAIN:
        return value
    if type(value) in (HostValue, Dynamic, Deferred, Choice):
        value = settled(value)
        return value.concrete() if type(value) in (HostValue, Dynamic, Deferred, Choice) else value
    if type(value) is slice:
        return slice(*map(pinned, (value.start, value.stop, value.step)))
    if type(value) in (tuple, list):
        return type(value)(map(pinned, sequences.items(value)))
    if type(value) is dict and current().paths.find(value) is None:
        return {key: pinned(item) for key, item in value.items()}
    return value


def pinned_shallowly(values: Any) -> Any:
    def pin(value: Any) -> Any:
        return value.concrete() if type(value) is HostValue else value

    return (
        {k: pin(v) for k, v in values.items()} if type(values) is dict else tuple(map(pin, values))
    )
