"""Functions that are listed by their public paths, and then known by their identity.

So neither another function of the same name, nor one that a later version adds, gets an entry.
"""

from __future__ import annotations

import sys
import types
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing.core import unwatched

T = TypeVar("T")
_SETTERS = {"__setattr__", "__delattr__", "__setstate__", "__init__"}


class Catalogue(Generic[T]):
    """`table` gives, for each entry and module, the paths in that module, with spaces between.

    A later entry overrides an earlier one. No module is imported for the table's sake.
    """

    def __init__(self, table: Mapping[T, Mapping[str, str]], origin: Origin) -> None:
        self._table, self._origin = table, origin
        self._waiting = {name for modules in table.values() for name in modules}
        self._found: dict[int, tuple[object, T]] = {}

    def find(self, function: object) -> T | None:
        if id(function) not in self._found and (waiting := sys.modules.keys() & self._waiting):
            for name in self._that_may_list(function, waiting):
                unwatched.call(self._resolve, name)
        found = self._found.get(id(function))
        return found[1] if found else None

    def _that_may_list(self, function: object, modules: set[str]) -> Iterable[str]:
        """Looking up a module's paths takes milliseconds, and few programs need all modules."""
        if (home := _home_of(function)) is None:
            return modules
        if self._origin not in (origins.packaged_origin(home), origins.origin_of(function)):
            return ()
        return filter(_is_pythons, modules) if _is_pythons(home) else modules

    def _resolve(self, name: str) -> None:
        module = sys.modules[name]
        if getattr(getattr(module, "__spec__", None), "_initializing", False):
            return
        self._waiting.discard(name)
        if origins.packaged_origin(name) is not self._origin:
            return
        for entry, modules in self._table.items():
            for path in modules.get(name, "").split():
                self._found.update({id(each): (each, entry) for each in functions_at(module, path)})


def _home_of(function: Any) -> str | None:
    """The module that a function or a class says it is from."""
    if type(function) in (types.MethodDescriptorType, types.WrapperDescriptorType):
        function = function.__objclass__
    if issubclass(type(function), type):
        return origins.module_of(function)
    says = type(function) in (types.FunctionType, types.BuiltinFunctionType)
    return function.__module__ if says and type(function.__module__) is str else None


def _is_pythons(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


def unpatched(function: object) -> object:
    """The library's own function, where one of ours stands in its place for now."""
    while type(function) is types.FunctionType and "__wrapped__" in vars(function):
        if origins.origin_of(function) is not Origin.OURS:
            break
        function = vars(function)["__wrapped__"]
    return function


def _attribute(owner: object, name: str) -> object:
    """One that a module does not hold yet may be imported now, which the watcher must see."""
    held = vars(owner).get(name) if type(owner) is types.ModuleType else None
    return unwatched.watched(getattr, owner, name, None) if held is None else held


def _heirs(cls: type) -> Iterator[type]:
    heirs: list[type] = type.__subclasses__(cls)
    for heir in heirs:
        if origins.origin_of(heir) is Origin.LIBRARY:
            yield heir
            yield from _heirs(heir)


def functions_at(module: types.ModuleType, path: str) -> Iterator[object]:
    """What a dotted path names, as the tracer meets it. A version that lacks it gives nothing.

    `Class.*` is each method and property that the class itself defines, but for the setters.
    `Class.method` is also each method that this one overrides, or that overrides it in a library.
    """
    *owners, last = path.split(".")
    owner: object = module
    for name in owners:
        owner = _attribute(owner, name)
    if owner is None or issubclass(type(owner), types.ModuleType):
        members = [_attribute(owner, last)] if owner is not None else []
    elif not isinstance(owner, type):
        members = [origins.lookup(type(owner), last)]
    elif last == "*":
        members = [member for name, member in vars(owner).items() if name not in _SETTERS]
    else:
        relatives = (*owner.__mro__[:-1], *_heirs(owner))
        members = [vars(cls)[last] for cls in relatives if last in vars(cls)]
    for member in members:
        function = member.fget if isinstance(member, property) else member
        function = unpatched(getattr(function, "__func__", function))
        # What the user has put in place of a listed function is not that function.
        if callable(function) and not origins.is_users_callable(function):
            yield function
