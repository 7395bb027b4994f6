"""Adding up the losses of a tensor loop, whose number only the graph knows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._context import refuse
from inscope._tracing.containers import sequences
from inscope._tracing.core import ops, prelude
from inscope._values import forms, parts
from inscope._values.runs import ItemRun


def total(run: ItemRun, reduce: Callable[..., Any]) -> Any:
    """The sum of `reduce(loss)` over a run. `reduce` is linear, and gives a float."""
    form = run.item
    if (
        type(form) is forms.Tensor
        and form.spec.shape.is_fully_defined()
        and form.spec.dtype.is_floating
    ):
        return reduce(run.total())
    (reduced,) = sequences.opened(ops.call(prelude.mapped, reduce, sequences.new_list([run])))
    if parts.is_tensor(reduced):
        return reduced
    if type(reduced.item) is not forms.Tensor:
        refuse("cannot-carry", "The losses that a layer adds in this loop differ in dtype.")
    return tf.reduce_sum(reduced.stacked(), 0)
