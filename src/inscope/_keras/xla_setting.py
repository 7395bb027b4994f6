"""Whether the user has turned XLA off for a model.

Keras 2 does not tell `tf.function` so. Keras 3 says `jit_compile=False` also where the user left it
at "auto" on a machine with no accelerator, which can be told only while `compile` is called.
"""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable
from typing import Any

from inscope._compat import keras_settings
from inscope._compat.patches import Patch
from inscope._state.slots import Cell

_left_to_keras: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def is_off_for(target: Any) -> bool | None:
    """None unless `target` is one of the functions that Keras makes for a model."""
    if getattr(target, "__module__", None) not in keras_settings.STEP_MODULES:
        return None
    for cell in getattr(inspect.unwrap(target), "__closure__", None) or ():
        if (is_off := keras_settings.has_xla_off(model := Cell(cell).get())) is not None:
            return is_off and id(model) not in _left_to_keras
    return None


def patches() -> list[Patch]:
    if (trainer := keras_settings.third_trainer()) is None:
        return []
    return [Patch(trainer, "compile", _noting_auto), Patch(trainer, "jit_compile", _noting_choice)]


def _noting_auto(stock: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(stock)
    def compile(model: Any, *args: Any, **kwargs: Any) -> Any:
        result = stock(model, *args, **kwargs)
        given = inspect.signature(stock).bind(model, *args, **kwargs).arguments
        if given.get("jit_compile", "auto") == "auto":
            _left_to_keras[id(model)] = model
        return result

    return compile


def _noting_choice(stock: property) -> property:
    def choose(model: Any, value: Any) -> None:
        _left_to_keras.pop(id(model), None)
        stock.__set__(model, value)

    return stock.setter(choose)
