"""Each kind answers as Python does, for an old value and a new one, or else it refuses."""

import array
import collections
import copy
import inspect
import types

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import compiled

import inscope
from inscope._tracing.core.kinds import Kind
from inscope._tracing.value_kinds import table


def store(value, key):
    value[key] = 7


def doubled(value, key):
    value += value
    return value


USES = {
    "truth": lambda value, key: bool(value),
    "length": lambda value, key: len(value),
    "membership": lambda value, key: key in value,
    "item": lambda value, key: value[key],
    "store": store,
    "in place": doubled,
    "iteration": lambda value, key: [item for item in value],  # noqa: C416 (`list` is another use)
    "type": lambda value, key: isinstance(value, (list, dict, str, np.ndarray)),
    "text": lambda value, key: repr(value),
}
_ITEMS = st.lists(st.integers(0, 3), max_size=3)
_DICTS = st.dictionaries(st.integers(0, 3), st.integers(0, 3), max_size=3)
MAKERS = {
    **{cls.__name__: (cls, _ITEMS) for cls in (list, tuple, set, frozenset, bytes)},
    "deque": (collections.deque, _ITEMS),
    "array": (lambda items: np.array(items, np.int64), _ITEMS),
    "str": (str, _ITEMS),
    "range": (lambda items: range(len(items)), _ITEMS),
    "dict": (dict, _DICTS),
    "ordered dict": (collections.OrderedDict, _DICTS),
    "keys": (lambda items: dict(items).keys(), _DICTS),
    "mapping proxy": (lambda items: types.MappingProxyType(dict(items)), _DICTS),
    "namespace": (lambda items: types.SimpleNamespace(items=tuple(items)), _ITEMS),
}


def outcomes(holder, make, content, key):
    """What each use gives or raises, and what it leaves. They are stored, to stay as they are."""
    for name, use in USES.items():
        value = holder.old[name] if holder.old else make(content)
        try:
            holder.seen.append((name, use(value, key), value))
        except (TypeError, LookupError, ValueError) as error:
            holder.seen.append((name, type(error), value))


@pytest.mark.parametrize("is_old", [True, False], ids=["old", "new"])
@pytest.mark.parametrize(("make", "contents"), MAKERS.values(), ids=MAKERS)
@settings(max_examples=5, deadline=None, derandomize=True, phases=[Phase.generate])
@given(data=st.data())
def test_a_known_kind_answers_as_python_does(make, contents, is_old, data):
    twin = compiled(lambda holder, key: outcomes(holder, make, holder.content, key))
    for content in data.draw(st.lists(contents, min_size=2, max_size=2)):
        key, seen = data.draw(st.integers(-1, 3)), []
        for run in (twin, twin.python_function):
            old = {name: make(content) for name in USES} if is_old else None
            holder = types.SimpleNamespace(old=old, content=copy.copy(content), seen=[])
            run(holder, key)
            seen.append([repr(outcome) for outcome in holder.seen])
        assert seen[0] == seen[1]


UNKNOWN = {
    "bytearray": bytearray([1, 2]),
    "array.array": array.array("i", [1, 2]),
    "memoryview": memoryview(bytearray([1, 2])),
    "masked array": np.ma.array([1, 2], mask=[0, 1]),
    "record array": np.array([1, 2]).view(np.recarray),
}
READS = {
    **{name: use for name, use in USES.items() if name != "type"},
    "attribute": lambda value, key: value.size,
    "library": lambda value, key: tf.constant(value),
    "NumPy": lambda value, key: np.sum(value),
}


@pytest.mark.parametrize("use", READS.values(), ids=READS)
@pytest.mark.parametrize("value", UNKNOWN.values(), ids=UNKNOWN)
def test_an_unknown_kind_is_refused(value, use):
    holder = types.SimpleNamespace(value=value)
    assert table.kind_of(value) is table.UNKNOWN
    with pytest.raises(inscope.CompileError) as refusal:
        compiled(lambda: use(holder.value, 0))()
    assert refusal.value.kind in ("unknown-value", "unknown-call")


@pytest.mark.parametrize("value", UNKNOWN.values(), ids=UNKNOWN)
def test_an_unknown_kind_may_be_passed_on(value):
    holder = types.SimpleNamespace(value=value)
    compiled(lambda: setattr(holder, "other", holder.value))()
    assert holder.other is value


@pytest.mark.parametrize("name", [n for n in vars(Kind) if n[0] != "_" and n != "refuse_use"])
def test_every_default_refuses(name):
    method = getattr(Kind(), name)
    with pytest.raises(inscope.CompileError):
        method(*[None] * len(inspect.signature(method).parameters))
