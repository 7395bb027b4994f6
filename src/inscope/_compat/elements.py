"""The elements of a dataset, as `Dataset.map` passes them to a function and takes them back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorflow.python.data.util import nest, structure


def apply(function: Callable[..., Any], element: Any) -> Any:
    return function(*element) if type(element) is tuple else function(element)


def as_element(result: Any) -> Any:
    return structure.normalize_element(tuple(result) if type(result) is list else result)


def spec_of(element: Any, loosen: Callable[[Any], Any]) -> Any:
    return nest.map_structure(loosen, structure.type_spec_from_value(element))
