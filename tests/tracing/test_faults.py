"""An exception of inscope's own is a refusal, and one of Python's is the program's."""

import contextlib
import dataclasses
import math
import types

import numpy as np
import pytest
import tensorflow as tf
from support import compiled

import inscope
from inscope._dispatch import write_back
from inscope._tracing.containers import sequences


def plainly(items, x):
    return x + len(items)


def in_a_try(items, x):
    try:
        return x + len(items)
    except Exception:
        return x


def in_a_with(items, x):
    with contextlib.suppress(Exception):
        x += len(items)
    return x


def in_a_branch(items, x):
    return x + len(items) if x > 0 else x


def in_a_loop(items, x):
    for _ in tf.range(x):
        x += len(items)
    return x


class Sized:
    def __init__(self, items):
        self.items = items

    @property
    def size(self):
        return len(self.items)


def behind_a_default(items, x):
    return x + getattr(Sized(items), "size", 0)


@pytest.mark.parametrize(
    "program", [plainly, in_a_try, in_a_with, in_a_branch, in_a_loop, behind_a_default]
)
def test_a_fault_while_tracing_is_refused_and_falls_back(program, monkeypatch):
    monkeypatch.setattr(sequences, "Content", None)
    monkeypatch.setattr(sequences, "changing_keys", None)
    arguments = [1, 2], tf.constant(1)
    with pytest.raises(inscope.CompileError, match=r"AttributeError at sequences\.py") as refusal:
        compiled(program)(*arguments)
    assert (refusal.value.kind, refusal.value.site.filename) == ("internal", __file__)
    with pytest.warns(inscope.FallbackWarning):
        assert inscope.function(program)(*arguments) == 3


def test_a_fault_after_the_body_is_refused_and_undone(monkeypatch):
    monkeypatch.setattr(write_back, "aliases", None)
    log = []
    with pytest.raises(inscope.CompileError) as refusal:
        compiled(lambda: log.append(1))()
    assert (refusal.value.kind, log) == ("internal", [])


@dataclasses.dataclass
class Point:
    x: int


class Slotted:
    __slots__ = ("x",)


def takes_one(x):
    return x


def assign(owner, key):
    owner[key] = 0


def delete(owner, key):
    del owner[key]


def unpack(items):
    first, second = items
    return first, second


TEXT = "a"
MISTAKES = {
    "index": lambda: [1][3],
    "index of a tuple": lambda: (1,)[-3],
    "index by text": lambda: [1][TEXT],
    "slice by text": lambda: [1][TEXT:],
    "store past the end": lambda: assign([1], 3),
    "store by text": lambda: assign([1], "a"),
    "store in a tuple": lambda: assign((1,), 0),
    "store in a tensor": lambda: assign(tf.ones(2), 0),
    "store past an array": lambda: assign(np.zeros(1), 3),
    "delete past the end": lambda: delete([1], 3),
    "delete a key": lambda: delete({}, "a"),
    "pop nothing": lambda: [].pop(),
    "pop past the end": lambda: [1].pop(3),
    "remove": lambda: [1].remove(2),
    "remove from a set": lambda: {1}.remove(2),
    "key": lambda: {}["a"],
    "list as a key": lambda: {}[[1]],
    "list in a set": lambda: [1] in {1},
    "division": lambda: 1 / 0,
    "sum of unlike": lambda: 1 + "a",
    "sum of list and tuple": lambda: [1].__add__((2,)),
    "negation": lambda: -"a",
    "order of unlike": lambda: sorted([1, "a"]),
    "domain": lambda: math.sqrt(-1),
    "number": lambda: int("a"),
    "range": lambda: range(1.5),
    "length": lambda: len(None),
    "length of an object": lambda: len(Point(1)),
    "length of a scalar": lambda: len(tf.constant(1)),
    "truth of a vector": lambda: bool(tf.ones(2)),
    "truth of an array": lambda: bool(np.ones(2)),
    "iteration": lambda: list(3),
    "membership": lambda: 1 in None,
    "next": lambda: next(iter([])),
    "strict zip": lambda: list(zip([1], [], strict=True)),
    "maximum": lambda: max([]),
    "unpacking": lambda: unpack([1]),
    "attribute": lambda: Point(1).y,
    "attribute of a class": lambda: Point.y,
    "attribute of a module": lambda: math.y,
    "attribute of a namespace": lambda: types.SimpleNamespace().y,
    "empty slot": lambda: Slotted().x,
    "arguments": lambda: takes_one(),
    "arguments through map": lambda: list(map(takes_one, [1], [2])),
    "arguments of a class": lambda: Point(),
    "arguments of a method": lambda: Sized(),
    "call": lambda: Point(1)(),
    "classes": lambda: isinstance(1, 2),
    "format": lambda: f"{'a':d}",
    "join": lambda: "".join([1]),
    "conversion": lambda: tf.constant([[1], [1, 2]]),
}


@pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)
def test_the_programs_own_mistake_raises_pythons_error(mistake):
    with pytest.raises(Exception) as eager:
        mistake()
    with pytest.raises(eager.type):
        compiled(mistake)()
