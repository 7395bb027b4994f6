"""The scopes that a layer call had opened round a compiled function, such as Keras's autocast.

To save a function, TensorFlow traces it again from its signature, outside any layer call.
"""

from __future__ import annotations

import contextlib
import types
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from inscope._compat import functions
from inscope._tracing.libraries.adoption import LibraryObjects, Scope

_Key = tuple[tf.DType, ...]
_scopes: weakref.WeakKeyDictionary[Any, dict[_Key, list[Scope]]] = weakref.WeakKeyDictionary()
"""By a function's Python function, and then by the dtypes of its arguments."""


def note(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    target, _ = functions.target_of(function)
    if type(target) is types.FunctionType:
        scopes = [each.scope() for each in LibraryObjects.extensions() if each.scope]
        _scopes.setdefault(target, {})[_key(args, kwargs)] = scopes


@contextlib.contextmanager
def as_called(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Iterator[None]:
    """While a model is saved, enters the scopes of the last call with such arguments."""
    target, _ = functions.target_of(function)
    is_known = functions.is_saving() and type(target) is types.FunctionType and target in _scopes
    with contextlib.ExitStack() as stack:
        for scope in _scopes[target].get(_key(args, kwargs), ()) if is_known else ():
            stack.enter_context(scope())
        yield


def _key(args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Key:
    given = (*args, *kwargs.values())
    return tuple(v.dtype for v in given if issubclass(type(v), (tf.Tensor, tf.TensorSpec)))
