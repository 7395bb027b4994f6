"""Whose code is this: the user's, a trusted library's, or Python's own?"""

from __future__ import annotations

import enum
import functools
import sys
import types
from typing import Any


class Origin(enum.Enum):
    USER = enum.auto()
    """Rewritten. This includes installed packages that are not named below."""
    LIBRARY = enum.auto()
    """Builds graphs, and runs unrewritten at trace time."""
    STANDARD = enum.auto()
    """The standard library and NumPy, which go by the table of calls."""
    OURS = enum.auto()


KERAS_PACKAGES = frozenset({"keras", "tf_keras"})
STATEFUL_PACKAGES = KERAS_PACKAGES | {"tensorflow_probability"}
"""Libraries whose objects hold settings that users change between calls."""
_LIBRARIES = STATEFUL_PACKAGES | {"tensorflow", "tensorboard", "optree", "tree", "ml_dtypes"}
_STANDARD = sys.stdlib_module_names | {"numpy", "absl"}

trusted_modules: set[str] = set()
trusted_callables: dict[int, Any] = {}


def trust_callable(function: Any) -> None:
    if not callable(function) or id(function) in trusted_callables:
        return
    trusted_callables[id(function)] = function
    if isinstance(function, type):
        for member in vars(function).values():
            trust_callable(getattr(member, "__func__", None) or getattr(member, "fget", member))
    elif type(function) is types.FunctionType:
        trusted_callables[id(function.__code__)] = function.__code__


@functools.cache
def _packaged_origin(module: str) -> Origin:
    package = module.partition(".")[0]
    if package == "inscope":
        return Origin.OURS
    if package in _LIBRARIES and not module.endswith("_test"):
        return Origin.LIBRARY
    if package in _STANDARD and _is_installed(package):
        return Origin.STANDARD
    return Origin.USER


def _is_installed(package: str) -> bool:
    """False for a user's own module that hides one of the standard library's, such as `code`."""
    filename = getattr(sys.modules.get(package), "__file__", None)
    if filename is None or package not in sys.stdlib_module_names:
        return True
    return bool(filename.startswith((sys.base_prefix, sys.base_exec_prefix)))


def module_origin(module: Any) -> Origin:
    if not isinstance(module, str):
        return Origin.USER
    if trusted_modules and any(f"{module}.".startswith(f"{m}.") for m in trusted_modules):
        return Origin.LIBRARY
    return _packaged_origin(module)


def module_of(thing: Any) -> str:
    """The name of the module that defines a function or class, or else an object's class."""
    if type(thing) is types.FunctionType:
        return str(thing.__globals__.get("__name__"))
    if type(thing) is types.ModuleType:
        return str(thing.__name__)
    cls = thing if issubclass(type(thing), type) else type(thing)
    return str(type.__getattribute__(cls, "__module__"))


def origin_of(thing: Any) -> Origin:
    if trusted_callables and is_trusted(thing):
        return Origin.LIBRARY
    return module_origin(module_of(thing))


def is_trusted(thing: Any) -> bool:
    """Whether the user has vouched for `thing`."""
    if id(thing) in trusted_callables or id(type(thing)) in trusted_callables:
        return True
    if not trusted_modules:
        return False
    name = getattr(thing, "__module__", None) if type(thing) is types.BuiltinFunctionType else None
    owner = getattr(thing, "__self__", None) if type(thing) is types.BuiltinFunctionType else None
    names = [name, module_of(thing), owner and module_of(owner)]
    return any(f"{name}.".startswith(f"{module}.") for name in names for module in trusted_modules)


def packages_of(cls: type) -> set[str]:
    """The libraries that define a class or any of its bases."""
    modules = [module_of(base) for base in cls.__mro__]
    return {m.partition(".")[0] for m in modules if module_origin(m) is Origin.LIBRARY}


def lookup(cls: type, name: str, default: Any = None) -> Any:
    """A class's attribute, found without running a descriptor or recording a guard."""
    for base in cls.__mro__:
        if name in vars(base):
            return vars(base)[name]
    return default
