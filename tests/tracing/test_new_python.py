"""What Python 3.14 has added, in a compiled function."""

import functools
import sys

import pytest
import tensorflow as tf
from rewrite.harness import load
from support import assert_close, check, compiled, floats

import inscope

pytestmark = pytest.mark.skipif(sys.version_info < (3, 14), reason="It is new in Python 3.14.")


def test_map_may_be_strict():
    def products(a, b):
        return tf.stack(list(map(lambda x, y: x * y, a, b, strict=True)))

    check(products, (floats(1, 2), floats(3, 4)), ([1.0, 2.0], [3.0, 4.0]))
    with pytest.raises(ValueError, match="shorter"):
        compiled(products)([1.0, 2.0], [3.0])
    with pytest.raises((ValueError, inscope.CompileError)):
        compiled(products)(floats(1, 2), floats(3))


def test_reduce_takes_its_initial_value_by_name():
    check(lambda xs: functools.reduce(tf.maximum, xs, initial=2.5), (floats(1, 2),), (floats(3),))


def test_a_partial_may_hold_placeholders():
    halve = functools.partial(lambda a, b: a / b, functools.Placeholder, 2.0)
    check(lambda x: functools.partial(pow, functools.Placeholder, 3)(halve(x)), (floats(1, 4),))
    with pytest.raises(TypeError, match="missing positional"):
        compiled(lambda: halve())()


def test_a_template_string_is_refused_and_then_holds_the_values_of_each_call():
    function = load("def f(x):\n    y = x + 1\n    return t'got {y:.2f}'.values[0] * 2")["f"]
    with pytest.raises(inscope.CompileError, match="TemplateStr"):
        compiled(function)(floats(1))
    twin = inscope.function(function)
    with pytest.warns(inscope.FallbackWarning):
        assert_close([twin(floats(x)) for x in range(4)], [floats(2 * x + 2) for x in range(4)])
