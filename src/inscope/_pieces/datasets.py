"""A function for `Dataset.map` or `Dataset.filter` that is refused runs for each element."""

from __future__ import annotations

import functools
import itertools
import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from inscope._compat import elements
from inscope._compat.patches import Patch
from inscope._dispatch import caller, guest
from inscope.errors import FallbackWarning


class _Mapped:
    """Gives a function's results, in order.

    Their type is learnt from one more call, as it is from a trace. The element for that call is
    kept with its iterator for the first pass, so that the input loses none.
    """

    def __init__(self, source: Any, function: Callable[..., Any]) -> None:
        self._source, self._function = source, function
        iterator = iter(source)
        self.first = list(itertools.islice(iterator, 1))
        self._begun = [itertools.chain(self.first, iterator)]
        self.spec = self._learn_spec() if self.first else None

    def _learn_spec(self) -> Any:
        states = random.getstate(), np.random.get_state()
        try:
            return elements.spec_of(self._result(self.first[0]), _without_sizes)
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])

    def _result(self, element: Any) -> Any:
        return elements.as_element(elements.apply(self._function, element))

    def _checked_result(self, element: Any) -> Any:
        """`from_generator` would cast it, and so turn 2.5 into 2."""
        result = self._result(element)
        if (spec := elements.spec_of(result, _without_sizes)) != self.spec:
            raise TypeError(f"A mapped function gave {self.spec} at first, and now gives {spec}.")
        return result

    def __call__(self) -> Iterator[Any]:
        return map(self._checked_result, self._begun.pop() if self._begun else self._source)


class _Filtered:
    def __init__(self, source: Any, predicate: Callable[..., Any]) -> None:
        self._source, self._predicate = source, predicate

    def __call__(self) -> Iterator[Any]:
        return filter(functools.partial(elements.apply, self._predicate), self._source)


def _without_sizes(spec: Any) -> Any:
    """One result does not show which of its sizes the next will have."""
    if type(spec) is tf.RaggedTensorSpec:
        sizes = [None] * spec.shape.rank
        return tf.RaggedTensorSpec(sizes, spec.dtype, spec.ragged_rank, spec.row_splits_dtype)
    is_plain = type(spec) in (tf.TensorSpec, tf.SparseTensorSpec)
    return type(spec)([None] * spec.shape.rank, spec.dtype) if is_plain else spec


def _map(source: Any, map_func: Callable[..., Any], *_: Any, **__: Any) -> Any:
    mapped = _Mapped(source, map_func)
    if not mapped.first:
        return source
    dataset = tf.data.Dataset.from_generator(mapped, output_signature=mapped.spec)
    size = source.cardinality()
    is_known = size != tf.data.UNKNOWN_CARDINALITY
    return dataset.apply(tf.data.experimental.assert_cardinality(size)) if is_known else dataset


def _filter(source: Any, predicate: Callable[..., Any], *_: Any, **__: Any) -> Any:
    filtered = _Filtered(source, predicate)
    return tf.data.Dataset.from_generator(filtered, output_signature=source.element_spec)


def _or_else(in_python: Callable[..., Any], stock: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(stock)
    def method(source: Any, *args: Any, **kwargs: Any) -> Any:
        if not tf.executing_eagerly():
            return stock(source, *args, **kwargs)
        try:
            with guest.declining():
                return stock(source, *args, **kwargs)
        except guest.Declined as declined:
            error = declined.error
        message = f"{error}\nIt runs in Python for each element instead."
        caller.warn(FallbackWarning(message), error.site)
        return in_python(source, *args, **kwargs).with_options(source.options())

    return method


PATCHES = [
    Patch(tf.data.Dataset, "map", functools.partial(_or_else, _map)),
    Patch(tf.data.Dataset, "filter", functools.partial(_or_else, _filter)),
]
