"""Which kind each value is of. What is neither listed nor a plain object is unknown."""

from __future__ import annotations

import collections
import datetime
import decimal
import functools
import io
import re
import types
import weakref

import numpy as np
import tensorflow as tf

from inscope._compat import tracking
from inscope._context import PLAIN, TraceLocal, thread
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing.containers import views
from inscope._tracing.core.kinds import Kind
from inscope._tracing.iteration import iterators, sources
from inscope._tracing.objects import proxies
from inscope._tracing.value_kinds import (
    container_kinds,
    proxy_kinds,
    real_kinds,
    shape_kinds,
    stand_in_kinds,
    tensor_kinds,
)
from inscope._values import parts, shapes
from inscope._values.runs import Marker
from inscope._values.standins import Choice, Deferred, Dynamic, HostValue, Poison

_CONSTANTS = (
    *PLAIN,
    *(frozenset, decimal.Decimal, re.Match, types.GenericAlias, types.UnionType),
    *(datetime.timedelta, np.generic, np.dtype),
)
KINDS: dict[type, Kind] = {
    **dict.fromkeys(_CONSTANTS, real_kinds.Constant()),
    **dict.fromkeys(
        (types.FunctionType, types.MethodType, functools.partial), real_kinds.Function()
    ),
    slice: real_kinds.Slice(),
    sources.Range: real_kinds.VaryingRange(),
    sources.Cursor: real_kinds.Cursor(),
    tf.TensorArray: tensor_kinds.TensorArray(),
    **dict.fromkeys((list, collections.deque), container_kinds.List()),
    **dict.fromkeys((tuple, tracking.TupleWrapper), container_kinds.Tuple()),
    tf.TensorShape: shape_kinds.Static(),
    shapes.Shape: shape_kinds.Varying(),
    shapes.LentShape: shape_kinds.Lent(),
    set: container_kinds.Set(),
    **dict.fromkeys((dict, tracking.DictWrapper), container_kinds.Dict()),
    **dict.fromkeys(views.VIEWS, container_kinds.View()),
    types.MappingProxyType: container_kinds.MappingProxy(),
    **dict.fromkeys(weakref.ProxyTypes, proxy_kinds.WeakProxy()),
    **dict.fromkeys(proxies.WRAPPERS, proxy_kinds.FunctionWrapper()),
    HostValue: stand_in_kinds.OfHost(),
    Dynamic: stand_in_kinds.OfGraph(),
    Deferred: stand_in_kinds.AfterGraph(),
    Choice: stand_in_kinds.OneOfSeveral(),
    Marker: stand_in_kinds.ManyItems(),
    Poison: stand_in_kinds.Lost(),
}
"""By class, for its subclasses too."""
ARRAY, DENSE, TENSOR_LIKE = tensor_kinds.Array(), tensor_kinds.Dense(), tensor_kinds.TensorLike()
NATIVE_ITERATOR, STREAM = real_kinds.NativeIterator(), real_kinds.Stream()
OBJECT, UNKNOWN = real_kinds.Object(), real_kinds.Unknown()

_by_class: TraceLocal[dict[int, tuple[type, Kind]]] = TraceLocal(dict)
_SHOWING_CONTENT = ("__bool__", "__len__", "__contains__", "__getitem__", "__iter__")
_NATIVE_METHODS = (types.WrapperDescriptorType, types.MethodDescriptorType)


def kind_of(value: object) -> Kind:
    cls = type(value)
    if (kind := KINDS.get(cls)) is not None:
        return kind
    known = {} if thread.trace is None else _by_class.get()
    if id(cls) not in known:
        known[id(cls)] = cls, _by_bases(value)
    return known[id(cls)][1]


def _by_bases(value: object) -> Kind:
    cls = type(value)
    if cls is np.ndarray:
        return ARRAY  # A subclass may mean anything by its elements, as a masked array does.
    if parts.is_tensor_like(value):
        return DENSE if parts.is_dense(value) else TENSOR_LIKE
    return next((KINDS[base] for base in cls.__mro__ if base in KINDS), None) or _unlisted(value)


def _unlisted(value: object) -> Kind:
    cls = type(value)
    if iterators.is_native(value):
        return STREAM if issubclass(cls, io.IOBase) else NATIVE_ITERATOR
    return UNKNOWN if any(map(_shows_content_natively, cls.__mro__)) else OBJECT


def _shows_content_natively(cls: type) -> bool:
    """A library's own classes are left out: like its functions, they are taken to build graphs."""
    is_native = any(type(vars(cls).get(name)) in _NATIVE_METHODS for name in _SHOWING_CONTENT)
    return is_native and origins.origin_of(cls) is not Origin.LIBRARY
