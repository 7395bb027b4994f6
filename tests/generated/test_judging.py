"""The judge sees each kind of difference, and the shrinker keeps only what causes it."""

import textwrap

import pytest

from generated.campaign import numbered_program
from generated.comparison import judge
from generated.shrinking import shrink

# `tf.executing_eagerly` keeps its graph meaning, so a program can differ on purpose.
PROGRAM = """\
import time

import tensorflow as tf

first, second, table = [], [], dict(a=1, b=2)


@tf.function
def main(x):
    global first, second, table
    eager = tf.executing_eagerly()
{body}


def state():
    return [first, second, table]


def drive(call):
    call(main, tf.constant(1.0))
"""


def program(body):
    return PROGRAM.format(body=textwrap.indent(body, "    "))


@pytest.mark.parametrize(
    "body",
    [
        pytest.param("return x if eager else x + 0.01", id="value"),
        pytest.param("return 1 if eager else 1.0", id="dtype"),
        pytest.param("return x if eager else x[None]", id="shape"),
        pytest.param("return [x] if eager else (x,)", id="structure"),
        pytest.param("first.append(1 if eager else True)", id="python type"),
        pytest.param("first.append(1.0 if eager else x)", id="number or tensor"),
        pytest.param("second = first if eager else second", id="aliasing"),
        pytest.param("first = first if eager else []", id="identity"),
        pytest.param("table = dict(a=1, b=2) if eager else dict(b=2, a=1)", id="key order"),
        pytest.param("if eager:\n    raise ValueError", id="lost exception"),
        pytest.param("raise ValueError(eager)", id="message"),
    ],
)
def test_a_difference_is_a_failure(body):
    assert judge(program(body)).status == "failed"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("first.append(x)\nreturn len(first), 'a'", ("compiled", "")),
        ("first.append(x)\nif x > 0:\n    raise ValueError('a')", ("compiled", "")),
        ("first.append(x)\nreturn time.time() > 0", ("refused", "unknown-call")),
        ("return missing", ("discarded", "NameError")),
        ("return x * 1e6", ("discarded", "large numbers")),
        ("while True:\n    x = x", ("discarded", "too long")),
    ],
)
def test_other_verdicts(body, expected):
    assert judge(program(body))[:2] == expected


def test_shrinking_keeps_only_what_matters():
    source = "a = 1\nfor i in range(3):\n    if a:\n        b = abs(a + needle)\n    c = 2\n"
    assert shrink(source, lambda text: "needle" in text) == "b = needle\n"


def test_a_program_depends_only_on_its_seed_and_number():
    assert numbered_program(1, 2) == numbered_program(1, 2)
    assert len({numbered_program(seed, number) for seed in range(5) for number in range(5)}) == 25
