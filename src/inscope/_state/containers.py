"""The registry of container kinds, and how an object is taken apart and made again.

A *wrapper* is a library's tracking container. Rewritten code works on the plain list or dict
inside it, so that every container is one of `BASES` in the end.
"""

from __future__ import annotations

import collections
import dataclasses
import functools
import gc
import types
from collections.abc import Callable, Sequence
from typing import Any

from inscope._context import MISSING
from inscope._state.journal import keys_of
from inscope._state.slots import Cell, Content, Entries, Item, Member, Slot

BASES = (list, dict, set, collections.deque)
_HEAP_TYPE = 1 << 9
_BUILDABLE_BASES = {object, *BASES, collections.OrderedDict, collections.defaultdict}
_BUILDABLE_BASES |= {types.SimpleNamespace}


@dataclasses.dataclass(frozen=True)
class Wrapper:
    storage: Callable[[Any], Any]
    """The plain container inside; the wrapper itself where it is a subclass of one."""
    admit: Callable[[Any, Any, Any], Any]
    """`admit(wrapper, key, value)` tracks a value on its way in, and returns what to store."""
    resync: Callable[[Any, Any], None] | None = None
    """`resync(wrapper, appended)` follows a raw write. `appended` is None unless it only added."""
    around: Callable[[Any], Any] | None = None
    """Makes a wrapper of a plain container, if not by calling the class."""


WRAPPERS: dict[type, Wrapper] = {}


def is_container(value: Any) -> bool:
    return issubclass(type(value), BASES) or type(value) in WRAPPERS


def storage_of(value: Any) -> Any:
    wrapper = WRAPPERS.get(type(value))
    return wrapper.storage(value) if wrapper else value


@dataclasses.dataclass(frozen=True)
class Recipe:
    """How to make an object like a given one from its children.

    A mutable object has `slots`: it is allocated by `make(*fixed)` and then filled, which allows
    cycles. Any other is `make(*fixed, children)`.
    """

    make: Callable[..., Any]
    fixed: tuple[Any, ...]
    slots: tuple[tuple[Any, Any], ...] | None = None

    @property
    def is_wrapper(self) -> bool:
        return self.make is _wrap

    def assemble(self, children: Sequence[Any]) -> Any:
        if self.slots is None:
            return self.make(*self.fixed, children)
        return self.fill(self.make(*self.fixed), children)

    def fill(self, blank: Any, children: Sequence[Any]) -> Any:
        for slot, child in zip(self.slots_of(blank), children, strict=True):
            slot.set(child)
        return blank

    def slots_of(self, owner: Any) -> list[Slot]:
        return [kind(owner, key) for kind, key in self.slots or ()]


def attribute(owner: Any, name: str) -> Item:
    return Item(object.__getattribute__(owner, "__dict__"), name)


def take_apart(value: Any) -> tuple[Recipe, list[Any]] | None:
    """The recipe and children of a container, a function or a plain instance; else None."""
    cls = type(value)
    if cls in WRAPPERS and (storage := storage_of(value)) is not value:
        return Recipe(_wrap, (cls,)), [storage]
    if issubclass(cls, tuple):
        return Recipe(tuple.__new__, (cls,)), list(tuple.__iter__(value))
    if cls in _FROZEN:
        return _FROZEN[cls](value)
    if cls is types.CellType:
        return Recipe(types.CellType, (), ((Cell, None),)), [Cell(value).get()]
    base = _native_base(cls)
    if cls is object or not (base in _BUILDABLE_BASES or issubclass(base, BaseException)):
        return None
    recipe = Recipe(_allocate, (cls, base, _setting(value)), tuple(_slot_kinds(value)))
    return recipe, [slot.get() for slot in recipe.slots_of(value)]


def blank_like(container: Any) -> Any:
    cls = type(container)
    return _allocate(cls, _native_base(cls), _setting(container))


def _native_base(cls: type) -> type:
    """The nearest base that is written in C, which decides how an instance is allocated."""
    for base in cls.__mro__:
        constructor = vars(base).get("__new__")
        if not base.__flags__ & _HEAP_TYPE or isinstance(constructor, types.BuiltinFunctionType):
            return base
        if base in _BUILDABLE_BASES:
            return base
    return object


def _setting(value: Any) -> Any:
    if isinstance(value, collections.deque):
        return value.maxlen
    return value.default_factory if isinstance(value, collections.defaultdict) else None


def _allocate(cls: type, base: Any, setting: Any) -> Any:
    blank = base.__new__(cls)
    if base is collections.deque:
        base.__init__(blank, (), setting)
    elif base is collections.defaultdict:
        blank.default_factory = setting
    return blank


def _slot_kinds(value: Any) -> list[tuple[Any, Any]]:
    cls = type(value)
    kinds: list[tuple[Any, Any]] = []
    if issubclass(cls, dict):
        kinds += [(Item, key) for key in keys_of(value)]
    elif issubclass(cls, BASES):
        kinds.append((Content, None))
    elif issubclass(cls, BaseException):
        kinds.append((Member, BaseException.args))
    if cls.__dictoffset__:
        kinds += [(attribute, name) for name in object.__getattribute__(value, "__dict__")]
    for base in cls.__mro__:
        if "__slots__" in vars(base):
            members = (m for m in vars(base).values() if type(m) is types.MemberDescriptorType)
            kinds += [(Member, m) for m in members if Member(value, m).get() is not MISSING]
    return kinds


def _wrap(cls: Any, children: Sequence[Any]) -> Any:
    return (WRAPPERS[cls].around or cls)(children[0])


def _spread(cls: Any, children: Sequence[Any]) -> Any:
    return cls(*children)


def _partial(children: Sequence[Any]) -> Any:
    return functools.partial(children[0], *children[1], **dict(children[2]))


def _function(code: types.CodeType, namespace: dict[str, Any], children: Sequence[Any]) -> Any:
    defaults, cells, keyword_defaults, attributes = children
    function = types.FunctionType(code, namespace, None, defaults, cells)
    function.__kwdefaults__ = dict(keyword_defaults) or None
    vars(function).update(attributes)
    return function


def _function_parts(function: Any) -> tuple[Recipe, list[Any]]:
    named = [tuple((function.__kwdefaults__ or {}).items()), tuple(vars(function).items())]
    children = [function.__defaults__, function.__closure__, *named]
    return Recipe(_function, (function.__code__, function.__globals__)), children


def behind_proxy(proxy: types.MappingProxyType[Any, Any]) -> Any:
    return gc.get_referents(proxy)[0]


_FROZEN: dict[type, Callable[[Any], tuple[Recipe, list[Any]]]] = {
    slice: lambda s: (Recipe(_spread, (slice,)), [s.start, s.stop, s.step]),
    types.MethodType: lambda m: (Recipe(_spread, (types.MethodType,)), [m.__func__, m.__self__]),
    functools.partial: lambda p: (
        Recipe(_partial, ()),
        [p.func, p.args, tuple(p.keywords.items())],
    ),
    types.FunctionType: _function_parts,
    types.MappingProxyType: lambda p: (Recipe(_spread, (type(p),)), [behind_proxy(p)]),
}


def is_structural(value: Any) -> bool:
    """Whether `value` is an immutable holder of other values, whose identity does not matter."""
    cls = type(value)
    return (issubclass(cls, tuple) and cls is not Entries) or cls in (slice, types.MethodType)
