"""Whose code is this: the user's, a trusted library's, or Python's own?"""

from __future__ import annotations

import enum
import functools
import importlib.machinery
import os
import sys
import sysconfig
import types
from typing import Any

from inscope._compat import generated_ops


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
_LIBRARIES = {
    "tensorflow": "python",
    "keras": "src",
    "tf_keras": "src",
    "tensorflow_probability": "substrates",
    "tensorboard": "plugins",
    "optree": "_C",
    "tree": "_tree",
    "ml_dtypes": "_ml_dtypes_ext",
}
"""Each with a module that it holds, which tells it from a package of the user's of that name."""
_STANDARD_PACKAGES = {"numpy": "linalg", "absl": "flags"}
_STANDARD_FOLDERS = {
    os.path.realpath(folder)
    for folder in (os.path.dirname(os.__file__), sysconfig.get_config_var("DESTSHARED"))
    if folder
} | {os.path.realpath(os.path.join(sys.base_exec_prefix, "DLLs"))}

_IN_C = (types.BuiltinFunctionType, types.WrapperDescriptorType, types.MethodDescriptorType)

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


_known: dict[str, tuple[str, object, Origin]] = {}
"""By a module's name: its package, the object that bore that name, and the origin."""


def module_origin(module: Any) -> Origin:
    if type(module) is not str:
        return Origin.USER
    if trusted_modules and any(f"{module}.".startswith(f"{m}.") for m in trusted_modules):
        return Origin.LIBRARY
    known = _known.get(module)
    return known[2] if known and sys.modules.get(known[0]) is known[1] else packaged_origin(module)


def packaged_origin(module: str) -> Origin:
    """A module's origin, whatever the user trusts."""
    known = _known.get(module)
    if known is None or sys.modules.get(known[0]) is not known[1]:
        name = module.partition(".")[0]
        package = sys.modules.get(name)
        known = _known[module] = name, package, _origin_in(package, name, module)
    return known[2]


def _origin_in(package: object, name: str, module: str) -> Origin:
    """A name only ever takes trust away: a library's own tests are programs like any other."""
    if name == "inscope":
        return Origin.OURS
    if name in _LIBRARIES and _holds(package, _LIBRARIES[name]):
        return Origin.USER if module.endswith("_test") else Origin.LIBRARY
    if generated_ops.is_generated(sys.modules.get(module)):
        return Origin.LIBRARY
    if name in _STANDARD_PACKAGES and _holds(package, _STANDARD_PACKAGES[name]):
        return Origin.STANDARD
    is_standard = name in sys.stdlib_module_names and _is_pythons(package)
    return Origin.STANDARD if is_standard else Origin.USER


@functools.cache
def _holds(package: object, module: str) -> bool:
    folders = list(getattr(package, "__path__", ()))
    return importlib.machinery.PathFinder.find_spec(module, folders) is not None


def _is_pythons(package: object) -> bool:
    """False for a user's own module that hides one of the standard library's, such as `code`."""
    location = next(iter(getattr(package, "__path__", ())), getattr(package, "__file__", None))
    if location is None:
        return True  # It is built in, or only a class in C names it.
    return os.path.realpath(os.path.dirname(location)) in _STANDARD_FOLDERS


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
    if type(thing) is not types.FunctionType:
        return module_origin(module_of(thing))
    return origin_of_globals(thing.__globals__)


def origin_of_globals(namespace: dict[str, Any]) -> Origin:
    origin = module_origin(namespace.get("__name__"))
    return origin if origin is Origin.USER or not _is_from_namesake(namespace) else Origin.USER


def _is_from_namesake(namespace: dict[str, Any]) -> bool:
    """Whether a module was loaded from a file of its own, beside an imported one of its name."""
    imported = sys.modules.get(namespace["__name__"])
    if type(imported) is not types.ModuleType or vars(imported) is namespace:
        return False
    return "__file__" in namespace and namespace["__file__"] != vars(imported).get("__file__")


def is_users_callable(thing: Any) -> bool:
    """Whether calling `thing` runs Python of the user's."""
    if type(thing) in (types.MethodType, functools.partial):
        return is_users_callable(thing.__func__ if type(thing) is types.MethodType else thing.func)
    if type(thing) in _IN_C:
        return False
    function = thing if type(thing) is types.FunctionType else lookup(type(thing), "__call__")
    return type(function) is types.FunctionType and origin_of(function) is Origin.USER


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
    modules = set(map(module_of, cls.__mro__))
    return {m.partition(".")[0] for m in modules if module_origin(m) is Origin.LIBRARY}


def lookup(cls: type, name: str, default: Any = None) -> Any:
    """A class's attribute, found without running a descriptor or recording a guard."""
    for base in cls.__mro__:
        if name in (members := vars(base)):
            return members[name]
    return default
