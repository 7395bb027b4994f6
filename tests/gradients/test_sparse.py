"""Gradients through loops and branches are eager's: sparse where they are, and None where it is."""

import pytest
import tensorflow as tf
from support import assert_close, compiled, floats

TABLE = tf.Variable(tf.reshape(tf.range(12.0), [6, 2]) / 10)


def in_a_loop(look_up, ids):
    state = floats(1, 1)
    for index in ids:
        state = tf.tanh(state * look_up(index) + look_up(0))
    return state


def in_a_branch_in_a_loop(look_up, ids):
    state = floats(1, 1)
    for index in ids:
        state = state * look_up(index) if index % 2 else state + 1
    return state


def in_nested_loops_and_outside(look_up, ids):
    state = look_up(5)
    for index in ids:
        for other in tf.range(index):
            state = tf.sin(state) + look_up(other)
    return state


def in_a_branch(look_up, ids):
    return look_up(ids) if ids[0] > 0 else look_up(tf.cast(ids[1:], tf.int64)) * 2


def also_as_a_whole(look_up, ids):
    state = floats(1, 1)
    for index in ids:
        state = state * look_up(index) + tf.reduce_mean(TABLE)
    return state


def _rows(gradient):
    """What norms and optimizers see: each row by itself, in any order."""
    if not isinstance(gradient, tf.IndexedSlices):
        return gradient
    pairs = zip(gradient.indices.numpy().tolist(), gradient.values.numpy().tolist(), strict=True)
    indices, values = zip(*sorted(pairs), strict=True)
    return indices, floats(*values)


@pytest.mark.parametrize(
    "look_up",
    [lambda ids: tf.nn.embedding_lookup(TABLE, ids), lambda ids: tf.gather(TABLE.value(), ids)],
    ids=["of the variable", "of its value"],
)
@pytest.mark.parametrize(
    "model",
    [in_a_loop, in_a_branch_in_a_loop, in_nested_loops_and_outside, in_a_branch, also_as_a_whole],
)
def test_gathered_rows(model, look_up):
    def gradient(ids):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(model(look_up, ids) ** 2)
        return tape.gradient(loss, TABLE)

    twin = compiled(gradient, input_signature=[tf.TensorSpec([None], tf.int32)])
    for ids in map(tf.constant, ([3, 1, 3], [0, 1], [1, 2, 3, 4] * 5)):
        assert_close(_rows(twin(ids)), _rows(gradient(ids)))


@pytest.mark.parametrize("is_inside", [True, False], ids=["tape inside", "tape outside"])
def test_second_derivative_of_gathered_rows(is_inside):
    def norm(ids):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(in_a_loop(lambda index: tf.gather(TABLE, index), ids))
        return tf.reduce_sum(tf.convert_to_tensor(tape.gradient(loss, TABLE)) ** 2)

    def second(ids, norm=norm):
        with tf.GradientTape() as tape:
            result = norm(ids)
        return tf.convert_to_tensor(tape.gradient(result, TABLE))

    ids = tf.constant([1, 2, 1])
    assert_close(compiled(second)(ids) if is_inside else second(ids, compiled(norm)), second(ids))


def test_a_value_that_both_a_skipped_and_a_taken_arm_use():
    def gradient(x, first, second):
        with tf.GradientTape() as tape:
            tape.watch(x)
            root, total = tf.sqrt(x), 3 * x
            if first:
                total += root
            if second:
                total *= root
        return tape.gradient(total, x)

    twin, flags = compiled(gradient), [tf.constant(False), tf.constant(True)]
    for args in [(tf.constant(x), a, b) for x in (4.0, -1.0) for a in flags for b in flags]:
        assert_close(twin(*args), gradient(*args))
