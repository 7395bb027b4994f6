"""`compile`: from a callable to one that is the same in all but speed."""

from __future__ import annotations

import functools
import inspect
import types
import weakref
from typing import Any

from inscope._dispatch.caller import describe
from inscope._pieces import calls
from inscope._pieces.program import Program, drivers
from inscope._pieces.settings import Settings
from inscope._state import origins


def compile_callable(target: Any, settings: Settings) -> Any:
    if isinstance(target, staticmethod | classmethod):
        return type(target)(compile_callable(target.__func__, settings))
    if not callable(target):
        raise TypeError(f"`compile` takes something to call, not {type(target).__name__}.")
    if inspect.iscoroutinefunction(target) or inspect.isasyncgenfunction(target):
        return target
    return in_pieces(target, Program(*describe(target), settings))


def in_pieces(target: Any, program: Program) -> Any:
    """For a function this is the driver itself, so that no frame stands between it and a caller."""
    if type(target) is types.MethodType and _is_users_function(target.__func__):
        return types.MethodType(in_pieces(target.__func__, program), target.__self__)
    driver = program.root(target) if _is_users_function(target) else None
    made = functools.update_wrapper(driver, target) if driver else CompiledObject(target, program)
    weakref.finalize(made, program.release).atexit = False
    return made


def program_of(compiled: Any) -> Program | None:
    if type(compiled) is CompiledObject:
        return compiled.inscope_program  # type: ignore[no-any-return]
    code = getattr(compiled, "__code__", None)
    return drivers[code]() if code is not None and code in drivers else None


def _is_users_function(target: Any) -> bool:
    return type(target) is types.FunctionType and origins.origin_of(target) is origins.Origin.USER


class CompiledObject:
    """Stands for a callable that is no function of the user's. Attributes are the callable's."""

    __slots__ = ("__weakref__", "__wrapped__", "inscope_call", "inscope_program")

    def __init__(self, target: Any, program: Program) -> None:
        object.__setattr__(self, "__wrapped__", target)
        object.__setattr__(self, "inscope_program", program)
        object.__setattr__(self, "inscope_call", program.root(calls.call) or calls.call)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return self.inscope_call(self.__wrapped__, args, kwargs)
        except BaseException as error:
            calls.drop_our_frames(error)
            raise

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.__wrapped__)

    def __reduce__(self) -> tuple[Any, ...]:
        return compile_callable, (self.__wrapped__, self.inscope_program.settings)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        binds = instance is not None and hasattr(type(self.__wrapped__), "__get__")
        return types.MethodType(self, instance) if binds else self

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.__wrapped__, name, value)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)
