"""Write TensorFlow as you would eagerly, and it runs the same in graph mode."""

import importlib
from typing import Any

from inscope.errors import LoadError

__all__ = ["LoadError"]


def __getattr__(name: str) -> Any:
    if name == "load_v1":
        return importlib.import_module("inscope._tf1").load_v1
    raise AttributeError(name)
