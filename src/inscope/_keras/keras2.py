"""Keras 2 keeps losses in a list for each thread, and totals them with `tf.add_n`."""

from __future__ import annotations

import functools
from typing import Any

import tensorflow as tf

from inscope._compat import keras2
from inscope._compat.patches import Patch
from inscope._keras import losses
from inscope._tracing import attributes, list_methods, switch
from inscope._tracing.library import Extension
from inscope._values.runs import Run


def extension(package: str) -> Extension:
    names = keras2.Names(package)
    return Extension(
        opened=frozenset(names.stateful_functions),
        patches=(
            Patch(*names.step_losses, _journalled_losses),
            Patch(*names.clear_losses, _clearing_in_place),
            Patch(*names.total_losses, _totalling_runs),
        ),
        bookkeeping=keras2.BOOKKEEPING,
        scratch=keras2.SCRATCH,
        ambient=names.ambient,
    )


def _losses_of(layer: Any) -> Any:
    return attributes.get(*keras2.place_of_losses(layer, attributes.get))


def _journalled_losses(stock: property) -> property:
    def get(layer: Any) -> Any:
        return _losses_of(layer) if switch.is_tracing() else stock.__get__(layer)

    return property(get, stock.fset)


def _clearing_in_place(stock: Any) -> Any:
    """A new list on each trip would have to be carried; an empty one that stays empty is not."""

    def clear(root: Any) -> None:
        if not switch.is_tracing():
            return stock(root)  # type: ignore[no-any-return]
        for layer in keras2.layers_within(root):
            list_methods.replace(_losses_of(layer), [])
        return None

    return clear


def _totalling_runs(stock: Any) -> Any:
    @functools.wraps(stock)
    def call(
        container: Any,
        y_true: Any,
        y_pred: Any,
        sample_weight: Any = None,
        regularization_losses: Any = None,
    ) -> Any:
        terms = regularization_losses
        if terms and switch.is_tracing():
            terms = [losses.total(t, _as_float) if type(t) is Run else t for t in terms]
        return stock(container, y_true, y_pred, sample_weight, terms)

    return call


def _as_float(loss: Any) -> Any:
    return loss if loss.dtype.is_floating else tf.cast(loss, tf.float32)
