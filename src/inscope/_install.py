"""Applying and undoing the patches that bring every `tf.function` to inscope."""

from __future__ import annotations

import contextlib
import threading
import types
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from inscope._compat import versions
from inscope._compat.functions import LIST_TO_SAVE, Function
from inscope._compat.patches import Patch
from inscope._dispatch import caller
from inscope._dispatch import function as functions
from inscope._dispatch.caller import mode
from inscope._keras import xla_setting
from inscope._pieces import datasets, decorator, fallback, modules
from inscope._pieces.settings import Settings
from inscope._state import origins
from inscope._tracing.core.keeping import keep_sources
from inscope._tracing.libraries import held_draws

_lock = threading.RLock()
_applied = contextlib.ExitStack()
versions.warn_if_untested()
caller.Caller.in_pieces = staticmethod(fallback.in_pieces)
compiling_main, run_cell = modules.compiling_main, modules.run_cell


def function(target: Any, strict: bool | None, options: dict[str, Any]) -> Any:
    keep_sources()
    if target is None:
        tf.function(**options)  # Raises now for an unknown option.
        return lambda target: functions.compiled(target, strict, options)
    return functions.compiled(target, strict, options)


def compile(target: Any, warmup: int | None) -> Any:
    keep_sources()
    return decorator.compile_callable(target, Settings(warmup))


def _loading_v1(stock: Any) -> Any:
    from inscope import _tf1

    return _tf1.adapt_saved_model_load(stock)


def _load_patches() -> list[Patch]:
    stock = tf.saved_model.load
    modules = {
        id(m): m for m in (tf.saved_model, tf.compat.v2.saved_model, tf.compat.v1.saved_model)
    }
    places = [(m, name) for m in modules.values() for name in ("load", "load_v2")]
    return [Patch(m, name, _loading_v1) for m, name in places if getattr(m, name, None) is stock]


class Enabled:
    """What `enable` returns. Leaving it as a context manager restores the earlier setting."""

    def __init__(self) -> None:
        self._was_enabled, self._was_strict = mode.is_enabled, mode.is_strict

    def __enter__(self) -> None:
        return None

    def __exit__(self, *_: Any) -> None:
        if self._was_enabled:
            enable(self._was_strict)
        else:
            disable()


def enable(strict: bool) -> Enabled:
    keep_sources()
    with _lock:
        before = Enabled()
        if not mode.is_enabled:
            optional = *_load_patches(), *xla_setting.patches()
            for patch in (*functions.PATCHES, *datasets.PATCHES, *optional):
                _applied.enter_context(patch)
        mode.is_enabled, mode.is_strict = True, bool(strict)
        return before


def disable() -> None:
    with _lock:
        mode.is_enabled = mode.is_strict = False
        _applied.close()
        held_draws.drop()
        for each in caller.awaiting_export():
            if type(each) is Function:
                each.__class__ = _AwaitingExport


def _list_with_earlier_calls(function: Any) -> Any:
    with _lock, enable(mode.is_strict):
        return getattr(Function, LIST_TO_SAVE)(function)


_AwaitingExport = type("_AwaitingExport", (Function,), {LIST_TO_SAVE: _list_with_earlier_calls})
"""A plain `tf.function` again, but for saving, which would lose the calls made under `enable`."""


def is_enabled() -> bool:
    return mode.is_enabled


def trust(thing: Callable[..., Any] | types.ModuleType) -> None:
    if isinstance(thing, types.ModuleType):
        origins.trusted_modules.add(thing.__name__)
    elif callable(thing):
        origins.trust_callable(getattr(thing, "__func__", thing))
    else:
        raise TypeError(
            f"`trust` takes a function, a class or a module, not {type(thing).__name__}."
        )
