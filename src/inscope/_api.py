"""The public functions. TensorFlow is imported when the first of them is called."""

from __future__ import annotations

import contextlib
import functools
import importlib
import operator
import os
import sys
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar, overload

from inscope._compat import versions

if TYPE_CHECKING:
    from inscope._report import Report

P = ParamSpec("P")
R = TypeVar("R", covariant=True)
T = TypeVar("T")


class Compiled(Protocol[P, R]):
    """A function with the signature of the one it wraps, and the methods of a `tf.function`."""

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...

    def __getattr__(self, name: str) -> Any: ...

    @overload
    def __get__(self, instance: None, owner: Any = None) -> Compiled[P, R]: ...

    @overload
    def __get__(self, instance: object, owner: Any = None) -> Compiled[..., R]: ...


@functools.cache
def _module(name: str) -> Any:
    with versions.private_names():
        return importlib.import_module(f"inscope.{name}")


@overload
def function(
    func: Callable[P, T], *, strict: bool | None = None, **options: Any
) -> Compiled[P, T]: ...


@overload
def function(
    func: None = None, *, strict: bool | None = None, **options: Any
) -> Callable[[Callable[P, T]], Compiled[P, T]]: ...


def function(func: Any = None, *, strict: bool | None = None, **options: Any) -> Any:
    """Compiles `func` as `tf.function` does, with the behaviour that it has eagerly.

    `options` are those of `tf.function`. What cannot be one graph runs in pieces, with one
    `FallbackWarning`, or raises `CompileError` if `strict`. `strict=None` follows `enable`.
    """
    return _module("_install").function(func, strict, options)


@overload
def compile(func: None = None, *, warmup: int | None = None) -> Callable[[T], T]: ...


@overload
def compile(func: T, *, warmup: int | None = None) -> T: ...


def compile(func: Any = None, *, warmup: int | None = None) -> Any:
    """Makes an eager function, method or callable object faster, and changes nothing else.

    Python runs what a graph cannot, and the stretches between run as graphs. A stretch is compiled
    once it has run eagerly `warmup` times or, by default, once that is likely to repay its cost.
    """
    if warmup is not None and operator.index(warmup) < 0:
        raise ValueError(f"`warmup` is a number of runs, and cannot be {warmup}.")
    if func is None:
        return functools.partial(compile, warmup=warmup)
    return _module("_install").compile(func, warmup)


def enable(*, strict: bool = False) -> contextlib.AbstractContextManager[None]:
    """Makes every `tf.function` in the process, Keras's too, an `inscope.function`.

    It also lets `tf.saved_model.load` give gradients for TensorFlow 1 models. It takes effect at
    once; used as a context manager, it is undone at the end of the block.
    """
    return _module("_install").enable(strict)  # type: ignore[no-any-return]


def disable() -> None:
    """Restores all that `enable` replaced."""
    if is_enabled():
        _module("_install").disable()


def is_enabled() -> bool:
    return "inscope._install" in sys.modules and bool(_module("_install").is_enabled())


def trust(func_or_module: T) -> T:
    """Lets a function, a class or a whole module run at trace time only, as under `tf.function`.

    Nothing that it reads is guarded, and its effects are not repeated. Returns its argument, so
    that it serves as a decorator.
    """
    _module("_install").trust(func_or_module)
    return func_or_module


def explain(func: Any = None) -> Report:
    """What was carried, guarded, retraced, cut or refused, for one compiled function or for all."""
    _module("_install")
    return _module("_report").explain(func)  # type: ignore[no-any-return]


def load_v1(
    path: str | os.PathLike[str],
    *,
    tags: str | Collection[str] | None = None,
    inputs: Mapping[str, str] | None = None,
    outputs: Mapping[str, str] | None = None,
) -> Any:
    """Loads a TensorFlow 1 model so that it can be differentiated and trained.

    `path` is a SavedModel, a Hub module, a frozen GraphDef or a `.meta` file. `inputs` and
    `outputs` map names to tensor names, and make the signature "serving_default". Raises
    `LoadError` if the model cannot be read or converted faithfully.
    """
    return _module("_tf1").load_v1(path, tags=tags, inputs=inputs, outputs=outputs)


def compiling_main(name: str) -> contextlib.AbstractContextManager[None]:
    """For `inscope run --compile`."""
    return _module("_install").compiling_main(name)  # type: ignore[no-any-return]


def load_ipython_extension(ipython: Any) -> None:
    """`%load_ext inscope`, which also defines `%%compile`."""

    def compile_cell(line: str, cell: str) -> Any:
        """Runs the cell as `inscope.compile` runs a function."""
        __tracebackhide__ = True
        if line.partition("#")[0].strip():
            raise ValueError(f"`%%compile` takes no options, and was given {line!r}.")
        return _module("_install").run_cell(ipython, cell)

    enable()
    ipython.register_magic_function(compile_cell, "cell", "compile")


def unload_ipython_extension(ipython: Any) -> None:
    disable()
    ipython.magics_manager.magics["cell"].pop("compile", None)
