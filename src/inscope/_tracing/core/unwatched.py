"""Switching the frame watcher off, for code that can run none of the program.

Under `sys.settrace`, Python runs all code at half its speed. From Python 3.12 nothing is switched,
since there a change of the trace function makes Python instrument all code again.
"""

from __future__ import annotations

import functools
import sys
import threading
import types
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])
_CAN_SWITCH = sys.version_info < (3, 12)


class _SetAside(threading.local):
    watcher: Any = None


_set_aside = _SetAside()
transparent: set[types.CodeType] = set()
"""The code whose frames say nothing of who caused an exception."""


def passing_on(function: _Function) -> _Function:
    """Marks a function of ours that only hands a call on."""
    transparent.add(function.__code__)
    return function


@passing_on
def call(function: Callable[..., _Result], /, *args: Any, **kwargs: Any) -> _Result:
    """Calls `function` with the watcher off."""
    watcher = sys.gettrace()
    if watcher is None or not _CAN_SWITCH:
        return function(*args, **kwargs)
    outer = _set_aside.watcher
    try:
        _set_aside.watcher = watcher
        sys.settrace(None)
        return function(*args, **kwargs)
    finally:
        watcher, _set_aside.watcher = _set_aside.watcher, outer
        sys.settrace(watcher)


def always(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Decorates a function of ours that runs the program's code only through `watched`."""
    return functools.wraps(function)(functools.partial(call, function)) if _CAN_SWITCH else function


@passing_on
def watched(function: Callable[..., _Result], /, *args: Any, **kwargs: Any) -> _Result:
    """Calls `function` with the watcher on, if `call` has switched it off."""
    if _set_aside.watcher is None or sys.gettrace() is not None:
        return function(*args, **kwargs)
    try:
        sys.settrace(_set_aside.watcher)
        return function(*args, **kwargs)
    finally:
        _set_aside.watcher = sys.gettrace()  # If the program has changed it, that must show.
        sys.settrace(None)


def watching(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """`function` as a callback for code that runs with the watcher off."""
    return functools.partial(watched, function)
