"""What a tape outside knows of the tensors and variables of a compiled call."""

import pytest
import tensorflow as tf
from support import assert_close, compiled, floats

import inscope

WEIGHT, OTHER = tf.Variable([0.5, -0.3]), tf.Variable([1.5, 0.7])


def layers(x):
    first = tf.tanh(x * WEIGHT)
    second = tf.sin(first * OTHER) + x
    third = second * first
    return third, first, tf.reduce_sum(third * second * WEIGHT), second


@pytest.mark.parametrize("asked", [(1,), (3,), (0, 1, 3), ()])
def test_the_gradient_of_one_result_by_others(asked):
    def gradients(function):
        with tf.GradientTape() as outer:
            with tf.GradientTape() as tape:
                results = function(floats(1, 2))
                loss = results[2] + tf.reduce_sum(results[3] ** 2)
            found = tape.gradient(loss, [WEIGHT, *(results[index] for index in asked)])
        return found, outer.gradient(found, [WEIGHT, OTHER, results[1]])

    assert_close(gradients(compiled(layers)), gradients(layers))


def logs(xs):
    found = []
    for x in xs:
        found.append(tf.math.log(WEIGHT**2 * x))
    return found


def prefixes(xs):
    found = []
    for index in tf.range(3):
        found.append(tf.math.log(WEIGHT[0] * xs[index:]))
    return found


@pytest.mark.parametrize("function", [logs, prefixes], ids=["of one shape", "uneven"])
@pytest.mark.parametrize("used", [slice(2, 3), slice(0, 3)], ids=["one", "all"])
def test_the_unused_items_of_a_returned_list_have_no_gradient(function, used):
    def gradients(function):
        with tf.GradientTape() as outer:
            with tf.GradientTape() as tape:
                items = function(floats(used.start or 3, 1, 2) * floats(not used.start, 1, 1))[used]
            found = tape.gradient(items, [WEIGHT, items[0]])
        return found, outer.gradient(found[0], WEIGHT)

    assert_close(gradients(compiled(function)), gradients(function))


def states(xs):
    state, found = WEIGHT * 1, []
    for x in xs:
        state = tf.tanh(state * x)
        found.append(state)
    return found


def test_a_gradient_by_what_a_loop_goes_on_to_use_is_an_error():
    with tf.GradientTape() as tape:
        found = compiled(states)(floats(1, 2, 3))
    with pytest.raises(inscope.CompileError, match="inside a loop"):
        tape.gradient(found[-1], found[0])


def gated(xs):
    total = tf.zeros(2)
    for x in xs:
        if x > 0:
            total += WEIGHT if x > 1 else OTHER
    return total


def test_a_tape_watches_the_variables_of_the_path_taken():
    def watched(function, xs):
        with tf.GradientTape() as tape:
            total = function(xs)
        return tape.watched_variables(), tape.gradient(total, [WEIGHT, OTHER])

    twin = compiled(gated)
    for xs in floats(0, 0), floats(1, 0), floats(2, 0), floats(1, 2):
        assert_close(watched(twin, xs), watched(gated, xs))


def test_an_op_without_a_gradient_matters_only_where_it_is_reached():
    with tf.GradientTape() as tape:
        first = compiled(lambda x: (x * WEIGHT, tf.raw_ops.TruncateMod(x=x, y=OTHER)))(
            floats(1, 2)
        )[0]
    assert_close(tape.gradient(first, [WEIGHT, OTHER]), [floats(1, 2), None])
