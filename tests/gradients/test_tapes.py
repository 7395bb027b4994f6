"""The options of a tape, and the ops with unusual rules, give what they give eagerly."""

import pytest
import tensorflow as tf
from support import assert_close, compiled, floats

WEIGHT, OTHER = tf.Variable([0.5, -0.3]), tf.Variable([1.5, 0.7])
BOTH = [WEIGHT, OTHER]


def recurrent(xs):
    state = OTHER * 1
    for x in xs:
        if x > 0:
            state = tf.sin(state * WEIGHT + x)
    return state


def zeros_for_unconnected(model, xs):
    with tf.GradientTape() as tape:
        state = model(xs)
    return tape.gradient(state, BOTH, floats(1, 2), unconnected_gradients="zero")


def watching_by_hand(model, xs):
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        early = model(xs)
        tape.watch([WEIGHT, xs])
        with tape.stop_recording():
            hidden = model(xs)
        state = model(xs) * early * hidden
    return tape.gradient(state, {"variables": BOTH, "input": xs})


def inside_a_persistent_tape(model, xs):
    with tf.GradientTape(persistent=True) as tape:
        slope = tape.gradient(model(xs), OTHER)
    return tape.gradient(slope, BOTH)


def penalty_on_a_jacobian(model, xs):
    with tf.GradientTape() as outer:
        with tf.GradientTape() as tape:
            state = model(xs)
        size = tf.reduce_sum(tape.jacobian(state, OTHER) ** 2 * OTHER)
    return outer.gradient(size, OTHER)


def jacobian_row_by_row(model, xs):
    with tf.GradientTape(persistent=True) as tape:
        state = model(xs)
    return tape.jacobian(state, BOTH, experimental_use_pfor=False)


def through_a_python_function(model, xs):
    with tf.GradientTape() as tape:
        risky = tf.py_function(lambda w: tf.math.log(w * 0), [WEIGHT], tf.float32)
        checked = tf.debugging.check_numerics(WEIGHT * 1, "finite") / xs[0]
        state = model(xs) * (risky + checked if xs[0] > 5 else 1.0)
    return tape.gradient(state, BOTH)


@pytest.mark.parametrize(
    "ask",
    [
        *(zeros_for_unconnected, watching_by_hand, inside_a_persistent_tape),
        *(penalty_on_a_jacobian, jacobian_row_by_row, through_a_python_function),
    ],
)
@pytest.mark.parametrize("is_inside", [True, False], ids=["inside", "outside"])
def test_a_tape(ask, is_inside):
    inside, twin = compiled(lambda xs: ask(recurrent, xs)), compiled(recurrent)
    for xs in floats(1, 0, 2), floats(0, 0, 0):
        assert_close(inside(xs) if is_inside else ask(twin, xs), ask(recurrent, xs))
