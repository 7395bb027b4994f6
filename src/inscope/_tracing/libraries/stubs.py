"""Code that has a function's signature, and hands each call on.

A library may call any method of an object that it is given, and calls few. Rewriting takes
milliseconds, so each method gets a stub at first, and is rewritten when that is called.
"""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any

_TARGET = "the function that takes the call"
_PACKS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_SUSPENDING = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class _Target:
    def __init__(self, call: Callable[..., Any]) -> None:
        self.call = call


def suits(code: types.CodeType) -> bool:
    """A library may ask whether a function is a generator, and a stub is none."""
    return not code.co_flags & _SUSPENDING


def stub_for(code: types.CodeType, call: Callable[..., Any]) -> types.CodeType:
    count = code.co_argcount + code.co_kwonlyargcount + (code.co_flags & _PACKS).bit_count()
    keywords = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]
    shape = code.co_posonlyargcount, code.co_argcount, keywords, code.co_flags & _PACKS
    template = _template(*shape, len(code.co_freevars))
    return template.replace(
        co_varnames=code.co_varnames[:count],
        co_freevars=code.co_freevars,
        co_consts=tuple(_Target(call) if each == _TARGET else each for each in template.co_consts),
        co_name=code.co_name,
        co_filename=code.co_filename,
        co_firstlineno=code.co_firstlineno,
    )


def is_stub(code: types.CodeType) -> bool:
    return _Target in map(type, code.co_consts)


@functools.cache
def _template(
    by_position: int, count: int, keywords: tuple[str, ...], packs: int, cells: int
) -> types.CodeType:
    positional = [f"__positional{index}" for index in range(count)]
    rest = ["*__rest"] if packs & inspect.CO_VARARGS else []
    named = ["**__named"] if packs & inspect.CO_VARKEYWORDS else []
    parameters = [
        *(*positional[:by_position], *["/"][:by_position], *positional[by_position:]),
        *(*(rest or ["*"][: len(keywords)]), *keywords, *named),
    ]
    arguments = [*positional, *rest, *(f"{name}={name}" for name in keywords), *named]
    free = ", ".join(f"__cell{index}" for index in range(cells))
    body = f"return {_TARGET!r}.call({', '.join(arguments)}); ({free})"
    source = f"def outer({free}):\n def stub({', '.join(parameters)}): {body}"
    return _only_code(_only_code(compile(source, "<stub>", "exec")))


def _only_code(code: types.CodeType) -> types.CodeType:
    return next(each for each in code.co_consts if type(each) is types.CodeType)
