"""The elements of a dataset, as an iterator gives them and as `Dataset.map` passes them on."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.data.ops import iterator_ops
from tensorflow.python.data.util import nest, structure
from tensorflow.python.ops import gen_dataset_ops

from inscope._compat import effects

Iterator = iterator_ops.OwnedIterator
_TAKE = "_next_internal"


def take(iterator: Any, is_dense: bool) -> list[Any]:
    """The next element's tensors. The iterator's own method costs several times its op."""
    if not is_dense or _TAKE in vars(iterator) or effects.is_asynchronous():
        leaves = tf.nest.flatten(iterator._next_internal(), expand_composites=True)
        return [leaf for leaf in leaves if leaf is not None]
    layout = iterator._flat_output_types, iterator._flat_output_shapes
    return gen_dataset_ops.iterator_get_next(iterator._iterator_resource, *layout)  # type: ignore[no-any-return]


def from_tensors(element_spec: Any, tensors: list[Any]) -> Any:
    return tf.nest.pack_sequence_as(element_spec, tensors, expand_composites=True)


def put_back(iterator: Any, give: Callable[[], Any]) -> None:
    """Makes the iterator's next eager step call `give` instead."""
    later = vars(iterator).get(_TAKE)

    def take_again() -> Any:
        del vars(iterator)[_TAKE]
        if later is not None:
            vars(iterator)[_TAKE] = later
        return give()

    vars(iterator)[_TAKE] = take_again


def apply(function: Callable[..., Any], element: Any) -> Any:
    return function(*element) if type(element) is tuple else function(element)


def as_element(result: Any) -> Any:
    return structure.normalize_element(tuple(result) if type(result) is list else result)


def spec_of(element: Any, loosen: Callable[[Any], Any]) -> Any:
    return nest.map_structure(loosen, structure.type_spec_from_value(element))
