"""Keras 2 keeps losses in a list for each thread, and totals them with `tf.add_n`."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import keras2
from inscope._compat.patches import Patch
from inscope._context import current
from inscope._keras import crossentropy, losses
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing.containers import list_methods
from inscope._tracing.core import switch
from inscope._tracing.core.registers import Register
from inscope._tracing.libraries import crossing, random_ops
from inscope._tracing.libraries.adoption import Extension
from inscope._tracing.objects import attributes, comparisons
from inscope._tracing.reads import access
from inscope._tracing.regions import branches
from inscope._values import choices, parts
from inscope._values.runs import ItemRun

_MASKS = ("dropout", "recurrent_dropout")


def extension(package: str) -> Extension:
    names = keras2.Names(package)
    return Extension(
        opened=frozenset(names.stateful_functions),
        patches=(
            Patch(*names.step_losses, _journalled_losses),
            Patch(*names.clear_losses, _clearing_in_place),
            Patch(*names.total_losses, _totalling_runs),
            Patch(*names.over_time, functools.partial(_stepping_as_eagerly, names)),
            Patch(*names.numpy_of_backend, _NumPyOfBackend),
            Patch(
                *names.find_logits,
                functools.partial(crossentropy.finding_logits, names.epsilon, True),
            ),
            *(patch for kind in _MASKS for patch in _mask_patches(names.cell, kind)),
        ),
        bookkeeping=keras2.BOOKKEEPING,
        fixed=names.fixed_classes,
        first_users=names.first_users,
        scratch=keras2.SCRATCH,
        ambient=names.ambient,
        scope=names.autocasting,
    )


class _NumPyOfBackend:
    """NumPy, but for the seeds that the backend picks, which are picked anew on each call."""

    def __init__(self, numpy: types.ModuleType) -> None:
        self._numpy = numpy

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._numpy, name)
        if name != "random" or sys._getframe(1).f_code.co_name not in keras2.SEED_PICKERS:
            return found
        return types.SimpleNamespace(
            randint=lambda limit: random_ops.picked_seed(lambda: found.randint(limit))
        )


def _stepping_as_eagerly(names: keras2.Names, stock: Callable[..., Any]) -> Any:
    """`TimeDistributed` steps through time only if it has a batch size, as eagerly it does."""

    @functools.wraps(stock)
    def call(layer: Any, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        first = tf.nest.flatten(inputs)[0]
        is_open = switch.is_tracing() and parts.is_symbolic(first) and first.shape[0] is None
        if is_open and not keras2.folds_time_into_batch(layer):
            return crossing.run(names.step_through_time, layer.layer, inputs, training, mask)
        return stock(layer, inputs, training, mask)

    return call


def _losses_of(layer: Any) -> Any:
    return attributes.get(*keras2.place_of_losses(layer, attributes.get))


def _is_idle(layer: Any) -> bool:
    """Whether a layer has no losses. One guard checks that for all such layers."""
    trace = current()
    if keras2.raw_losses(layer):
        return False
    if "idle" not in trace.library.registers:
        idle = trace.library.registers["idle"] = keras2.IdleLayers()
        trace.paths.guard("{0}()", idle.hold, label="which layers have losses")
    if id(keras2.raw_losses(layer)) not in access.write_counts.get():
        trace.library.registers["idle"].add(layer)
    return True


def _journalled_losses(stock: property) -> property:
    def get(layer: Any) -> Any:
        if not switch.is_tracing():
            return stock.__get__(layer)
        if origins.module_origin(sys._getframe(1).f_globals["__name__"]) is not Origin.LIBRARY:
            return _losses_of(layer)
        return [] if _is_idle(layer) else crossing.export_result(_losses_of(layer))

    return property(get, stock.fset)


def _clearing_in_place(stock: Callable[..., Any]) -> Any:
    """A new list on each trip would have to be carried; an empty one that stays empty is not."""

    def clear(root: Any) -> None:
        if not switch.is_tracing():
            stock(root)
            return
        for layer in keras2.layers_within(root):
            if not _is_idle(layer):
                list_methods.replace(_losses_of(layer), [])

    return clear


def _totalling_runs(stock: Callable[..., Any]) -> Any:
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
            terms = [losses.total(t, _as_float) if type(t) is ItemRun else t for t in terms]
        return stock(container, y_true, y_pred, sample_weight, terms)

    return call


def _as_float(loss: Any) -> Any:
    return loss if loss.dtype.is_floating else tf.cast(loss, tf.float32)


def _mask_patches(mixin: Any, kind: str) -> list[Patch]:
    """A cell keeps a mask for each graph, so in a loop it would draw a new one on each trip."""

    def getting(stock: Callable[..., Any]) -> Any:
        def get(cell: Any, *args: Any, **kwargs: Any) -> Any:
            if not switch.is_tracing() or getattr(cell, kind) == 0:
                return stock(cell, *args, **kwargs)
            mask = _mask_of(cell, kind)

            def draw() -> Any:
                drawn = keras2.draw_mask(cell, kind, *args, **kwargs)
                # A tuple has no identity to keep, so the two arms join without a tag.
                return tuple(drawn) if isinstance(drawn, list) else drawn

            is_unset = comparisons.identical(mask.get(), None)
            mask.put(branches.choose(is_unset, draw, lambda: choices.narrow(mask.get())))
            return mask.get()

        return get

    def resetting(stock: Callable[..., Any]) -> Any:
        def reset(cell: Any) -> None:
            stock(cell)
            if switch.is_tracing() and getattr(cell, kind, 0) != 0:
                _mask_of(cell, kind).put(None)

        return reset

    return [
        Patch(mixin, f"get_{kind}_mask_for_cell", getting),
        Patch(mixin, f"reset_{kind}_mask", resetting),
    ]


def _mask_of(cell: Any, kind: str) -> Register:
    registers = current().library.registers
    if (id(cell), kind) not in registers:
        registers[id(cell), kind] = Register.beside(cell, None)
    return registers[id(cell), kind]  # type: ignore[no-any-return]
