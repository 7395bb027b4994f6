"""The laws of the lattice, on random values: joins obey them, and forms lose nothing.

A *sketch* stands for a value that a region has made. In it, a NumPy array stands for a tensor.
"""

import collections
import dataclasses
import itertools
import types

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from support import compiled

import inscope
from inscope._context import current
from inscope._values import forms, scalars
from inscope._values.lattice import Describer, join, join_all
from inscope._values.standins import Dynamic

Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass
class Computed:
    """A Python scalar that the graph computes."""

    value: object


@dataclasses.dataclass
class Ragged:
    rows: list


@dataclasses.dataclass
class Merged:
    """What comes out of a branch whose arms give `taken` and `other`: a choice, a run, ..."""

    taken: object
    other: object


NUMBERS = [0, 1, -7, True, False, 1.0, 0.0, -0.0, 0.1, float("nan"), 2j, np.float32(1), np.int8(1)]
TEXTS = ["", "a", "b", "c", "d", "e", "é", "a\0", b"a", b"\xff"]
OPAQUE = [None, len, int, 2**70, tf.float32]
TENSORS = [
    np.arange(np.prod(shape), dtype=dtype).reshape(shape)
    for dtype in (np.float32, np.int32)
    for shape in ((1,), (0,), (2,), (2, 1))
]
LEAVES = st.one_of(
    *map(st.sampled_from, (NUMBERS, TEXTS, OPAQUE, TENSORS)),
    st.sampled_from([3, 2.5, True, "a"]).map(Computed),
    st.sampled_from([[[1.0], []], [[2.0, 3.0]], [[4]]]).map(Ragged),
)


def containers_of(items):
    """Strategies for containers, each of one kind, since it is like values that merge."""
    return [
        st.lists(items, max_size=3),
        st.lists(items, max_size=3).map(tuple),
        st.dictionaries(st.sampled_from("xy"), items),
        st.builds(Pair, items, items),
        st.builds(types.SimpleNamespace, x=items),
        st.builds(Merged, items, items),
        st.builds(Merged, st.lists(items, max_size=2), st.lists(items, max_size=2)),
    ]


SKETCHES = st.recursive(LEAVES, lambda items: st.one_of(containers_of(items)), max_leaves=4)


def groups(least, most):
    kinds = [SKETCHES, LEAVES, *containers_of(SKETCHES)]
    return st.one_of([st.lists(kind, min_size=least, max_size=most) for kind in kinds])


def realized(sketch):
    """The value, as a trace holds it or, outside one, as eager code does."""
    is_traced, kind = tf.inside_function(), type(sketch)
    if kind is np.ndarray:
        return tf.constant(sketch)
    if kind is Ragged:
        return tf.ragged.constant(sketch.rows)
    if kind is Computed:
        kind = type(sketch.value)
        return (
            Dynamic(scalars.exact_tensor(sketch.value, kind), kind) if is_traced else sketch.value
        )
    if kind is Merged and is_traced:
        taken, other = realized(sketch.taken), realized(sketch.other)
        form = join(form_of(taken), form_of(other))
        return form.build(map(tf.identity, form.flatten(taken)))
    if kind is Merged:
        return realized(sketch.taken)
    if kind in (tuple, Pair):
        return tuple.__new__(kind, map(realized, sketch))
    if kind is list:
        made = list(map(realized, sketch))
    elif kind is dict:
        made = {key: realized(item) for key, item in sketch.items()}
    elif kind is types.SimpleNamespace:
        made = kind(x=realized(sketch.x))
    else:
        return sketch
    return current().made(made) if is_traced else made


def form_of(value):
    region = current().journal.region
    return Describer(region.serial, region.graph)(value)


def in_a_trace(body, sketches):
    """Calls `body(values, forms)` while tracing. Returns its result, once the graph has run."""

    @tf.autograph.experimental.do_not_convert
    def describe():
        values = list(map(realized, sketches))
        return body(values, list(map(form_of, values)))

    def keep():
        results.append(describe())

    results = []
    inscope.trust(describe)
    compiled(keep)()
    return results[0]


def are_equivalent(left, right):
    """Equality, but for the order of a union's alternatives and the place where a tail begins.

    `["a"]`, `["a", 1]` and `[0, ...]` keep a fixed first item or not, by the order of the joins.
    Either form carries all three.
    """
    if type(left) is not type(right):
        return False
    if type(left) is forms.Items and len(left.head) != len(right.head):
        if not (left.tail and right.tail):
            return False
        left, right = (join(side, forms.Items(())) for side in (left, right))
    ours, theirs = forms.children_of(left), forms.children_of(right)
    if len(ours) != len(theirs):
        return False
    if type(left) is forms.Union:
        return all(any(are_equivalent(a, b) for b in theirs) for a in ours)
    if type(left) is forms.Struct and left.recipe != right.recipe:
        return False
    return all(map(are_equivalent, ours, theirs)) if ours else left == right


def broken_laws(a, b, c):
    """That a join absorbs what was joined is what lets the forms of a loop settle."""
    pair = join(a, b)
    triple = join(pair, c)
    laws = {
        "idempotent": join(pair, pair) == pair,
        "commutative": are_equivalent(pair, join(b, a)),
        "associative": are_equivalent(triple, join(a, join(b, c))),
        "absorbing": are_equivalent(join(triple, a), triple),
    }
    return [name for name, holds in laws.items() if not holds]


def assert_carried_unchanged(sketches):
    """The join is an upper bound: each value flattens to its specs, and is built again."""

    def round_trips(values, described):
        joined = join_all(described)
        specs, rebuilt = joined.specs(), []
        for leaves in (*map(joined.flatten, values), joined.dummies()):
            for spec, leaf in zip(specs, leaves, strict=True):
                assert tf.TensorSpec(leaf.shape, leaf.dtype).is_subtype_of(spec)
            remaining = map(tf.identity, leaves)
            rebuilt.append(joined.build(remaining))
            assert next(remaining, None) is None
        return tuple(rebuilt[:-1])

    assert repr(in_a_trace(round_trips, sketches)) == repr(tuple(map(realized, sketches)))


few_examples = settings(
    max_examples=30,
    derandomize=True,
    database=None,
    deadline=None,
    # The values are small already, and each attempt to shrink one costs a trace.
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)

FAMILIES = {
    "scalars": [None, 0, 1, 1.0, True, 2**70, Computed(1), Merged(None, 1), *TENSORS[:3]],
    "texts": [*TEXTS, Computed("a")],
    "tuples": [(), (0,), ("a",), (0, 1), (0, 1, 2), (TENSORS[0],), Pair(0, 1), Merged((0,), ())],
    "lists": [[], [0], ["a"], [0, 1], ["a", 1], [TENSORS[0]], Merged([0], [0, 1]), [[0], []]],
    "dicts": [{}, {"x": 0}, {"x": "a"}, {"x": 0, "y": 1}, {"y": 1, "x": 0}, {"x": [0]}],
}
"""Values that differ little, which random ones seldom do."""


@pytest.mark.parametrize("family", FAMILIES)
def test_the_laws_hold_for_every_three_of_a_family(family):
    broken = []

    def check(values, described):
        for triple in itertools.product(zip(FAMILIES[family], described, strict=True), repeat=3):
            sketches, their_forms = zip(*triple, strict=True)
            broken.extend((law, sketches) for law in broken_laws(*their_forms))

    in_a_trace(check, FAMILIES[family])
    assert broken == []


@few_examples
@given(groups(3, 7))
@example(TEXTS)
@example(FAMILIES["tuples"])
def test_the_laws_hold_for_random_values(sketches):
    def check(values, described):
        return tuple(broken_laws(*(join_all(described[start::3]) for start in range(3))))

    assert in_a_trace(check, sketches) == ()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_join_carries_a_whole_family(family):
    assert_carried_unchanged(FAMILIES[family])


@few_examples
@given(groups(1, 3))
def test_a_join_carries_random_values(sketches):
    assert_carried_unchanged(sketches)
