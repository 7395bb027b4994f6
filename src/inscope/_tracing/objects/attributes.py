"""Python's attribute protocol, with each step of the look-up guarded."""

from __future__ import annotations

import contextlib
import enum
import functools
import types
from collections.abc import Callable, Hashable
from typing import Any

import tensorflow as tf

from inscope._compat import functions, tracking
from inscope._context import MISSING, PLAIN, TraceLocal, current, refuse
from inscope._state import containers, origins
from inscope._state.origins import Origin
from inscope._state.slots import ClassAttribute, Item, Member, Slot
from inscope._tracing.core import ops, refusals, unwatched
from inscope._tracing.libraries import crossing, rewriting
from inscope._tracing.objects import proxies, value_attributes
from inscope._tracing.reads import access, lifting, names
from inscope._tracing.regions import branches
from inscope._values import choices, parts
from inscope._values.standins import Choice

_IMMUTABLE_TYPE, HEAP_TYPE = 1 << 8, 1 << 9
_NATIVE_METHODS = (types.MethodDescriptorType, types.WrapperDescriptorType)
_FIXTURES = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, type)
_BY_DESCRIPTOR = object()
_opaque: TraceLocal[dict[int, tuple[type, bool]]] = TraceLocal(dict)
tracked_stores: TraceLocal[dict[Hashable, Any]] = TraceLocal(dict)
"""The slots whose new value their `tf.Module` must be told of."""


@unwatched.always
def class_attribute(cls: type, name: str, after: type | None = None) -> Any:
    """Looks `name` up along the bases, guarding the misses and the hit in the user's classes."""
    bases = cls.__mro__ if after is None else cls.__mro__[cls.__mro__.index(after) + 1 :]
    for base in bases:
        is_users = origins.origin_of(base) is Origin.USER and not base.__flags__ & _IMMUTABLE_TYPE
        slot = ClassAttribute(base, name)
        found = choices.narrow(access.read(slot)) if is_users else slot.get()
        if type(found) is Choice:
            return _or_inherited(found, class_attribute(cls, name, after=base))
        if found is not MISSING:
            return found
    return MISSING


def _or_inherited(found: Choice, inherited: Any) -> Any:
    return choices.mapped(found, lambda option: inherited if option is MISSING else option)


def special(value: Any, name: str) -> Any:
    """A special method that is written in Python, bound to `value`; else None."""
    if type(origins.lookup(type(value), name)) in (type(None), *_NATIVE_METHODS):
        return None
    if type(value) in containers.WRAPPERS or type(value) is tracking.TupleWrapper:
        return None
    return bind(class_attribute(type(value), name), value, type(value))


def get(owner: Any, name: str, default: Any = MISSING) -> Any:
    """A `default` is used only where the graph decides whether the attribute exists."""
    if type(owner) is Choice and type(owner := choices.narrow(owner)) is Choice:
        return _of_choice(owner, name)
    if type(owner) is types.ModuleType:
        if default is not MISSING:
            return _of_module(owner, name, default)
        return names.read_once(_of_module, owner, vars(owner), name)
    if (found := ops.kind_of(owner).attribute(owner, name)) is not MISSING:
        return found
    if issubclass(type(owner), types.ModuleType):
        _load_if_lazy(owner, name)
    try:
        if _has_own_look_up(owner) and (custom := special(owner, "__getattribute__")):
            return ops.call(custom, name)
        return get_plainly(owner, name, default)
    except AttributeError as error:
        refusals.refuse_if_internal(error)
        if (fallback := special(owner, "__getattr__")) is None:
            raise
    return ops.call(fallback, name)


def _of_module(module: types.ModuleType, name: str, default: Any = MISSING) -> Any:
    try:
        return get_plainly(module, name, default)
    except AttributeError as error:
        refusals.refuse_if_internal(error)
        return refusals.as_python(getattr, module, name)


def _load_if_lazy(module: types.ModuleType, name: str) -> None:
    """Lets a library's lazy module fill itself, as an import, before a guard says it is empty."""
    loader = origins.lookup(type(module), "__getattr__")
    if type(loader) is not types.FunctionType or origins.origin_of(loader) is not Origin.LIBRARY:
        return
    if name not in vars(module) and origins.lookup(type(module), name, MISSING) is MISSING:
        with current().outside(), contextlib.suppress(AttributeError):
            refusals.as_python(loader, module, name)


def _has_own_look_up(owner: Any) -> bool:
    method = origins.lookup(type(owner), "__getattribute__")
    if type(method) in _NATIVE_METHODS:
        return False
    return origins.origin_of(method) is Origin.USER or not parts.is_atom(owner)


def _of_choice(choice: Choice, name: str) -> Any:
    found = [origins.lookup(type(option), name) for option in choice.options.values()]
    if all(type(method) in (types.FunctionType, *_NATIVE_METHODS) for method in found):
        return Choice(choice.tag, {i: get(option, name) for i, option in choice.options.items()})
    return branches.split(choice, lambda option: get(option, name))


def get_plainly(owner: Any, name: str, default: Any = MISSING) -> Any:
    """What `object.__getattribute__` and its kin for classes, modules and `super` do."""
    cls = type(owner)
    if cls is super:
        return _through_super(owner, name)
    if issubclass(cls, type):
        return _of_class(owner, name, default)
    if cls is types.ModuleType and origins.origin_of(owner) is not Origin.USER:
        found = vars(owner).get(name, MISSING)
        if found is MISSING or callable(found) or type(found) in (*_FIXTURES, tf.DType):
            return refusals.as_python(getattr, owner, name)
    if cls in PLAIN or (_is_opaque(owner) and not _is_added(owner, name)):
        return value_attributes.of_library_object(owner, name)
    if name == "__dict__" and has_attributes(owner):
        return access.attributes_of(owner)
    inherited, found = _look_up(owner, name)
    if found is _BY_DESCRIPTOR:
        return bind(inherited, owner, cls, name)

    def from_class() -> Any:
        return bind(_present(inherited, cls, name, default), owner, cls, name)

    if found is MISSING:
        return from_class()
    if type(found) is Choice and inherited is MISSING and default is not MISSING:
        return branches.present(found, lambda: default, may_fail=False)
    return branches.present(found, from_class)


@unwatched.always
def _look_up(owner: Any, name: str) -> tuple[Any, Any]:
    """The attribute of the class, and the object's own."""
    inherited = class_attribute(type(owner), name)
    if _is_data_descriptor(inherited):
        return inherited, _BY_DESCRIPTOR
    if not has_attributes(owner):
        return inherited, MISSING
    return inherited, access.read(Item(access.attributes_of(owner), name))


def _present(found: Any, cls: type, name: str, default: Any = MISSING) -> Any:
    def missing() -> None:
        raise AttributeError(f"{cls.__name__!r} object has no attribute {name!r}", name=name)

    if type(found) is Choice and default is not MISSING:
        return branches.present(found, lambda: default, may_fail=False)
    return branches.present(found, missing)


def has_attributes(owner: Any) -> bool:
    cls = type(owner)
    if issubclass(cls, tuple) or cls is types.MethodType:
        return bool(cls.__dictoffset__) and cls is not types.MethodType
    return bool(cls.__dictoffset__) or value_attributes.is_thread_local(owner)


def _is_opaque(owner: Any) -> bool:
    """Whether `owner` is TensorFlow's own, whose attributes are no state of the program."""
    cls, known = type(owner), _opaque.get()
    if id(cls) not in known:
        known[id(cls)] = cls, cls is types.MethodType or _is_of_core(cls)
    return known[id(cls)][1]


def _is_of_core(cls: type) -> bool:
    origin = origins.origin_of(cls)
    if origin is not Origin.LIBRARY:
        return origin is Origin.OURS
    in_core = origins.module_of(cls).startswith("tensorflow.") and cls is not tf.Module
    return in_core and cls.__name__ not in tracking.HOLDERS


def _is_added(owner: Any, name: str) -> bool:
    """Whether the user has put `name` there: on an old object, or as a class's descriptor."""
    member = origins.lookup(type(owner), name)
    getter = member.fget if type(member) is property else origins.lookup(type(member), "__get__")
    if origins.is_users_callable(getter):
        return True
    is_old = current().paths.find(owner) is not None
    return is_old and not name.startswith("_") and name in getattr(owner, "__dict__", ())


def _is_data_descriptor(value: Any) -> bool:
    cls = type(value)
    if cls is types.FunctionType or value is MISSING or origins.lookup(cls, "__get__") is None:
        return False
    return any(origins.lookup(cls, name) is not None for name in ("__set__", "__delete__"))


def _of_class(cls: type, name: str, default: Any) -> Any:
    of_meta = class_attribute(type(cls), name)
    if issubclass(cls, enum.Enum) or type(of_meta) in _C_FIELDS:
        return refusals.as_python(getattr, cls, name)
    found = MISSING if _is_data_descriptor(of_meta) else class_attribute(cls, name)
    if found is not MISSING:
        return bind(_present(found, cls, name, default), None, cls, name)
    return (
        refusals.as_python(getattr, cls, name)
        if of_meta is MISSING
        else bind(of_meta, cls, type(cls), name)
    )


_C_FIELDS = (types.GetSetDescriptorType, types.MemberDescriptorType)


def _through_super(proxy: Any, name: str) -> Any:
    owner, cls = proxy.__self__, proxy.__self_class__
    found = class_attribute(cls, name, after=proxy.__thisclass__)
    if found is MISSING:
        raise AttributeError(f"'super' object has no attribute {name!r}")
    return bind(found, None if owner is cls else owner, cls, name)


def bind(found: Any, owner: Any, cls: type, name: str = "") -> Any:
    """Applies the descriptor protocol to an attribute of `cls`. `owner` is None for the class."""
    return bind_as(type(found), found, owner, cls, name)


def bind_as(kind: type, found: Any, owner: Any, cls: type, name: str) -> Any:
    """`kind.__get__`, which the class of `found` may override."""
    getter = origins.lookup(kind, "__get__")
    kind = property if getter is property.__get__ else kind
    if getter is None or (owner is None and kind in (types.FunctionType, property, *_C_FIELDS)):
        return found
    if kind is types.FunctionType or (owner is not None and functions.is_compiled(found)):
        return value_attributes.bind_method(found, owner)
    if kind in (staticmethod, classmethod):
        function = _part(found, "__func__")
        return function if kind is staticmethod else types.MethodType(function, cls)
    if kind is property:
        if found.fget is None:
            raise AttributeError(f"property {name!r} has no getter")
        return ops.call(_part(found, "fget"), owner)
    if kind is functools.cached_property and owner is not None:
        value = ops.call(get(found, "func"), owner)
        access.write(Item(access.attributes_of(owner), found.attrname), value)
        return value
    if kind is types.MemberDescriptorType and "__slots__" in vars(found.__objclass__):
        return branches.present(
            access.read(Member(owner, found)), lambda: refusals.as_python(found.__get__, owner)
        )
    if type(getter) is types.FunctionType and not issubclass(type(owner), enum.Enum):
        return ops.call(getter, found, owner, cls)
    if kind in _C_FIELDS and name != "__class__" and not issubclass(type(owner), BaseException):
        node = current().paths.find(owner)
        if node is not None:
            return lifting.lift_attribute(node, name)
    return refusals.as_python(getter, found, owner, cls)


def _part(descriptor: Any, name: str) -> Any:
    node = current().paths.find(descriptor)
    return getattr(descriptor, name) if node is None else lifting.lift_attribute(node, name)


def store(owner: Any, name: str, value: Any) -> None:
    """Sets an attribute, or deletes it if `value` is MISSING."""
    owner = choices.narrow(owner)
    if type(owner) is Choice:
        branches.split(owner, lambda option: store(option, name, value))
        return
    if proxies.is_weak(owner):
        owner = proxies.target_of(owner)
    custom = special(owner, "__delattr__" if value is MISSING else "__setattr__")
    if custom is None:
        store_plainly(owner, name, value)
    else:
        ops.call(custom, *((name,) if value is MISSING else (name, value)))


def store_plainly(owner: Any, name: str, value: Any) -> None:
    cls = type(owner)
    if issubclass(cls, type):
        _write(ClassAttribute(owner, name), value)
        return
    descriptor = class_attribute(cls, name)
    if _is_data_descriptor(descriptor):
        store_through(type(descriptor), descriptor, owner, name, value)
    elif parts.is_symbolic(owner):
        value_attributes.annotate(owner, name, value)
    elif has_attributes(owner):
        _write(Item(access.attributes_of(owner), name), value)
    else:
        raise AttributeError(f"{cls.__name__!r} object has no attribute {name!r}")


def _write(slot: Slot, value: Any) -> None:
    if value is MISSING and access.read(slot) is MISSING:
        raise AttributeError(access.label_of(slot))
    access.write(slot, value)


def store_through(kind: type, descriptor: Any, owner: Any, name: str, value: Any) -> None:
    arguments = (owner,) if value is MISSING else (owner, value)
    method = origins.lookup(kind, "__delete__" if value is MISSING else "__set__")
    if method is property.__set__ or method is property.__delete__:
        function = _part(descriptor, "fdel" if value is MISSING else "fset")
        if function is None:
            raise AttributeError(f"property {name!r} of {type(owner).__name__!r} cannot be changed")
        # A library's setter changes state at the user's wish, so it goes in the journal too.
        rewriting.rewritten_even_if_library(function)(*arguments)
    elif type(method) is types.FunctionType:
        ops.call(method, descriptor, *arguments)
    elif "__slots__" in vars(getattr(descriptor, "__objclass__", object)):
        _write(Member(owner, descriptor), value)
    elif issubclass(type(owner), BaseException) or current().journal.is_local(owner):
        refusals.as_python(method, descriptor, *arguments)
    else:
        refuse("unknown-call", f"`{name}` is kept by C code, where a change cannot be undone.")


def store_tracked(stock: Callable[..., Any], owner: Any, name: str, value: Any = MISSING) -> None:
    """Stands in for the `__setattr__` and `__delattr__` of `tf.Module` and Keras objects."""
    trace = current()
    if _is_data_descriptor(class_attribute(type(owner), name)) or parts.is_tensor_like(owner):
        store_plainly(owner, name, value)
        return
    slot = Item(access.attributes_of(owner), name)
    if parts.holds_trackables(value) and not parts.holds_graph_values(value):
        access.prepare_write(slot)
        trace.journal.touch(slot)
        trace.paths.pin_identity(owner)
        crossing.run(stock, owner, name, value)
        crossing.absorb(slot.get())
        return
    if containers.is_container(value) and issubclass(type(owner), tracking.Trackable):
        value = trace.library.wrap_for(owner, name, value)
        tracked_stores.get()[slot.identity] = owner
    _write(slot, value)
