"""Python numbers that the graph computes give Python's own results, and joins keep their types."""

import operator

import pytest
import tensorflow as tf
from support import compiled

import inscope

OPERATORS = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "ge", "eq"]


@pytest.mark.parametrize(("left", "right"), [(-7, 2), (7, -2), (2.5, 2), (-7.5, 2.0), (True, 3)])
def test_arithmetic_in_the_graph_is_pythons(left, right):
    found = {}

    @compiled
    def compute(a, b):
        a, b = type(left)(a), type(right)(b)
        for name in OPERATORS:
            found[name] = getattr(operator, name)(a, b)

    compute(tf.constant(left), tf.constant(right))
    wanted = {name: getattr(operator, name)(left, right) for name in OPERATORS}
    assert {name: type(value) for name, value in found.items()} == {
        n: type(v) for n, v in wanted.items()
    }
    assert found == pytest.approx(wanted)


@pytest.mark.parametrize(
    "body", [lambda n: n**40, lambda n: 1 / (n - 10), lambda n: tf.constant(1) + n**10]
)
def test_what_the_graph_cannot_follow_after_a_write_is_an_error(body):
    count = tf.Variable(9)
    with pytest.raises(inscope.CompileError) as refusal:
        compiled(lambda: body(int(count.assign_add(1))))()
    assert refusal.value.kind == "run-time-check"


VALUES = [None, 3, 3.0, True, "three", b"3", (1, "a"), [1.5], {"a": None}, len, tf.constant([1, 2])]


@pytest.mark.parametrize("first", VALUES, ids=repr)
def test_a_join_gives_back_each_value_with_its_own_type(first):
    found = []

    @compiled
    def pick(test):
        found[:] = [first if test else other for other in VALUES]

    pick(tf.constant(True))
    assert repr(found) == repr([first] * len(VALUES))
    pick(tf.constant(False))
    assert repr(found) == repr(VALUES)
