"""`predict` and the `*_on_batch` methods, without the input pipeline that is most of their time.

The model's own compiled function still runs, on the tensors that the pipeline would have given it.
Whatever is not one batch of plain arrays on one device goes the usual way.
"""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import execution, keras_batches
from inscope._state import origins

_DEFAULT_BATCH_SIZE = 32
_ON_BATCH = ("train_on_batch", "test_on_batch", "predict_on_batch")


class Shortcuts:
    """Those of one of the two Kerases."""

    def __init__(self, package: str) -> None:
        self._keras = sys.modules[package]
        is_second = package != "keras" or self._keras.__version__.startswith("2.")
        self._second = keras_batches.Keras2(package) if is_second else None
        self.replacements: dict[Any, Callable[..., Any]] = {
            self._keras.Model.predict: self._predict
        }
        self.leading: set[Any] = set()
        """The functions that are outlined because they call one of the `replacements`."""
        if self._second is not None:
            self.replacements[self._second.single_batch_iterator] = self._single_batch_iterator
            self.leading = {getattr(self._keras.Model, name) for name in _ON_BATCH}

    def _predict(self, model: Any, /, *args: Any, **kwargs: Any) -> Any:
        request = _plain_request(*args, **kwargs)
        batch = request and self._runs_plainly(model) and self._tensors(request[0])
        if batch is None or batch is False or not 0 < _rows(batch) <= request[1]:
            return self._keras.Model.predict(model, *args, **kwargs)
        _, batch_size, verbose = request
        if verbose == 0:
            return self._predict_batch(model, batch, batch_size)
        verbose = verbose if self._second is None else self._second.verbosity(model, verbose)
        callbacks = self._keras.callbacks.CallbackList(
            add_progbar=True, model=model, verbose=verbose, epochs=1, steps=1
        )
        callbacks.on_predict_begin()
        callbacks.on_predict_batch_begin(0)
        outputs = self._predict_batch(model, batch, batch_size)
        callbacks.on_predict_batch_end(0, {"outputs": outputs})
        callbacks.on_predict_end()
        return outputs

    def _runs_plainly(self, model: Any) -> bool:
        if not _is_alone(model.distribute_strategy):
            return False
        return self._second.runs_one_step(model) if self._second else model.steps_per_execution == 1

    def _predict_batch(self, model: Any, batch: Any, batch_size: int) -> Any:
        data = batch if tf.is_tensor(batch) else (batch,)
        if self._second is None:
            model.make_predict_function()
            return tf.nest.map_structure(_as_numpy, model.predict_function([data]))
        rows = batch_size if _rows(batch) == batch_size else None
        specs = tf.nest.map_structure(lambda t: tf.TensorSpec([rows, *t.shape[1:]], t.dtype), data)
        return self._second.predict(model, keras_batches.iterator_over(data, specs))

    def _single_batch_iterator(
        self, strategy: Any, x: Any, y: Any = None, weights: Any = None, class_weight: Any = None
    ) -> Any:
        assert self._second is not None
        given = (x,) if y is None else (x, y) if weights is None else (x, y, weights)
        data = tuple(map(self._tensors, given))
        is_plain = _is_alone(strategy) and not class_weight and all(p is not None for p in data)
        if not (is_plain and _rows(data)):
            return self._second.single_batch_iterator(strategy, x, y, weights, class_weight)
        specs = tf.nest.map_structure(lambda t: tf.TensorSpec(t.shape, t.dtype), data)
        return keras_batches.iterator_over(data, specs)

    def _tensors(self, value: Any) -> Any:
        """An array, or a flat list or dict of them, as Keras would feed it. Else None."""
        if type(value) not in (list, tuple, dict):
            return self._tensor(value)
        found = [self._tensor(item) for item in (value.values() if type(value) is dict else value)]
        if not found or any(item is None for item in found):
            return None
        return dict(zip(value, found, strict=True)) if type(value) is dict else tuple(found)

    def _tensor(self, value: Any) -> Any:
        floatx = self._keras.backend.floatx()
        if type(value) is np.ndarray and value.ndim and value.dtype.kind in "biuf":
            return tf.constant(value.astype(floatx) if value.dtype.kind == "f" else value)
        is_batch = type(value) is execution.EagerTensor and value.shape.rank
        return value if is_batch and (value.dtype == floatx or value.dtype.is_integer) else None


def _plain_request(*args: Any, **kwargs: Any) -> Any:
    """The data, the batch size and the verbosity, if `predict` is given nothing else."""
    names = ("x", "batch_size", "verbose")
    given = dict(zip(names, args, strict=False), **kwargs)
    if len(given) != len(args) + len(kwargs) or "x" not in given or given.keys() - names:
        return None
    return given["x"], given.get("batch_size") or _DEFAULT_BATCH_SIZE, given.get("verbose", "auto")


def _rows(data: Any) -> int:
    """The number of rows that all the tensors have, or 0 if they disagree."""
    counts = {len(tensor) for tensor in tf.nest.flatten(data)}
    return counts.pop() if len(counts) == 1 else 0


def _is_alone(strategy: Any) -> bool:
    is_default = not tf.distribute.has_strategy() and strategy is tf.distribute.get_strategy()
    return is_default and execution.is_eager()


def _as_numpy(output: Any) -> Any:
    return output.numpy() if isinstance(output, tf.Tensor) else output


@functools.cache
def _of_package(package: str) -> Shortcuts:
    return Shortcuts(package)


def shortcuts_for(function: types.FunctionType) -> Shortcuts | None:
    package = origins.module_of(function).partition(".")[0]
    return _of_package(package) if package in origins.KERAS_PACKAGES else None
