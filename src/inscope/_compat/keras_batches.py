"""Feeding one batch to a Keras model's own compiled functions, with no input pipeline."""

from __future__ import annotations

import importlib
import threading
from typing import Any

import tensorflow as tf

_MOST_ITERATORS = 64


class _Iterators(threading.local):
    def __init__(self) -> None:
        self.by_spec: dict[str, Any] = {}


_iterators = _Iterators()


def iterator_over(data: Any, specs: Any) -> Any:
    """An iterator that gives the dense tensors `data` once. It lasts until the next such call.

    To make an iterator takes milliseconds, and to point an old one at new data does not.
    """
    key, flat = repr(specs), tf.nest.flatten(specs)
    if key not in _iterators.by_spec:
        if len(_iterators.by_spec) >= _MOST_ITERATORS:
            _iterators.by_spec.clear()
        variant = tf.data.experimental.to_variant(tf.data.Dataset.from_tensors(data))
        _iterators.by_spec[key] = iter(tf.data.experimental.from_variant(variant, specs))
    iterator = _iterators.by_spec[key]
    shapes = [spec.shape for spec in flat]
    dataset = tf.raw_ops.TensorDataset(components=tf.nest.flatten(data), output_shapes=shapes)
    tf.raw_ops.MakeIterator(dataset=dataset, iterator=iterator._iterator_resource)
    return iterator


class Keras2:
    def __init__(self, package: str) -> None:
        self._adapter = importlib.import_module(f"{package}.src.engine.data_adapter")
        self._utilities = importlib.import_module(f"{package}.src.utils.tf_utils")
        self._training = importlib.import_module(f"{package}.src.engine.training")
        self.single_batch_iterator = self._adapter.single_batch_iterator

    def runs_one_step(self, model: Any) -> bool:
        steps = model._steps_per_execution
        is_tuned = getattr(model, "autotune_steps_per_execution", False)
        return not is_tuned and (steps is None or int(steps.numpy()) == 1)

    def verbosity(self, model: Any, verbose: Any) -> Any:
        return self._training._get_verbosity(verbose, model.distribute_strategy)

    def predict(self, model: Any, iterator: Any) -> Any:
        model._check_call_args("predict")
        model.predict_function = model.make_predict_function()
        model._predict_counter.assign(0)
        return self._utilities.sync_to_numpy_or_python_type(model.predict_function(iterator))
