"""What a graph could skip, or do ahead of time, happens exactly where eager code gets to it."""

import contextlib

import pytest
import tensorflow as tf
from support import assert_close, compiled

import inscope


def look_up(index):
    return tf.gather([1.0, 2.0, 3.0], index)


def in_an_arm_with_a_result(x, index):
    if x > 0:
        look_up(index)
        x += 1
    return x


def in_an_arm_with_none(x, index):
    if x > 0:
        look_up(index)
    return x + 1


def in_an_arm_in_a_loop(x, index):
    for trip in tf.range(2):
        if trip > 0:
            look_up(index)
    return x + 1


def in_a_loop_in_an_arm(x, index):
    if x > 0:
        for _ in tf.range(2):
            look_up(index)
            x += 1
    return x


def in_a_case(x, index):
    return tf.switch_case(tf.cast(x, tf.int32), [lambda: x, lambda: (look_up(index), x + 1)[1]])


def as_an_arms_unread_result(x, index):
    return tf.cond(x > 0, lambda: (x + 1, look_up(index)), lambda: (x, x))[0]


def as_a_loops_unread_result(x, index):
    return tf.while_loop(lambda i, _: i < 2, lambda i, _: (i + 1, look_up(index)), (0, x))[0]


def as_an_inner_arms_unread_result(x, index):
    def inner():
        return tf.cond(index > 0, lambda: (x + 1, look_up(index)), lambda: (x, x))

    return tf.cond(x > 0, inner, lambda: (x, x))[0]


def passed_through_an_arm(x, index):
    found = look_up(index)
    return tf.cond(x > 0, lambda: (x + 1, found), lambda: (x, x))[0]


def dropped_by_an_arm(x, index):
    found = look_up(index)
    if x > 0:
        tf.negative(found)
        x += 1
    return x


def as_the_start_of_a_loops_unread_result(x, index):
    return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, -y), (0, look_up(index)))[0]


def read_by_an_arm_that_is_never_taken(x, index):
    found = look_up(index)
    return tf.cond(tf.constant(1) > 0, lambda: x + 1, lambda: found)


def under_a_tape(x, index):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = in_a_loop_in_an_arm(x * x, index)
    return tape.gradient(y, x)


@pytest.mark.parametrize(
    "function",
    [
        *(in_an_arm_with_a_result, in_an_arm_with_none, in_an_arm_in_a_loop, in_a_loop_in_an_arm),
        *(in_a_case, as_an_arms_unread_result, as_a_loops_unread_result, under_a_tape),
        *(as_an_inner_arms_unread_result, passed_through_an_arm, dropped_by_an_arm),
        *(as_the_start_of_a_loops_unread_result, read_by_an_arm_that_is_never_taken),
    ],
)
def test_an_op_whose_result_is_dropped_still_fails(function):
    twin, x = compiled(function), tf.constant(1.0)
    assert_close(twin(x, tf.constant(2)), tf.convert_to_tensor(function(x, tf.constant(2))))
    with pytest.raises(tf.errors.InvalidArgumentError):
        twin(x, tf.constant(3))


def concrete(function, *args):
    return tf.function(function, autograph=False).get_concrete_function(*args)


IGNORING = {
    "stack": lambda x, found: tf.stack([x, found])[0],
    "where": lambda x, found: tf.where(True, x, found),
    "identity_n": lambda x, found: tf.identity_n([x, found])[0],
    "and": lambda x, found: x + tf.cast(tf.logical_and(False, found > 0), x.dtype),
    "power": lambda x, found: x * found**0,
    "product": lambda x, found: x + tf.cast(tf.cast(found, tf.int32) * 0, x.dtype),
    "zeros": lambda x, found: x + tf.raw_ops.ZerosLike(x=found),
    "arm": lambda x, found: tf.cond(x > 0, lambda: (x, found), lambda: (x, x))[0],
}


@pytest.mark.parametrize("ignore", IGNORING.values(), ids=IGNORING)
def test_an_op_whose_value_does_not_matter_fails_before_a_later_write(ignore):
    total = tf.Variable(0.0)

    @compiled
    def step(x, index):
        total.assign_add(1.0)
        total.assign_add(ignore(x, look_up(index + tf.cast(total * 0.0, tf.int32))))

    step(tf.constant(1.0), tf.constant(2))
    assert_close(total, 2.0)
    with pytest.raises(tf.errors.InvalidArgumentError):
        step(tf.constant(1.0), tf.constant(3))
    assert_close(total, 3.0)


def test_an_op_fails_beside_or_inside_a_plain_concrete_function():
    x, index = tf.constant(1.0), tf.constant(3)
    first = concrete(lambda x, _: x + 1, x, x)
    both = concrete(lambda x, index: (x + 1, look_up(index)), x, index)
    for function in (lambda x, index: first(x, look_up(index)), lambda x, index: both(x, index)[0]):
        assert_close(compiled(function)(x, index - 1), x + 1)
        with pytest.raises(tf.errors.InvalidArgumentError):
            compiled(function)(x, index)


def test_an_op_that_a_result_needs_costs_no_assertion():
    def step(x, index):
        found, total = look_up(index), x
        for _ in tf.range(index):
            if x > 0:
                x, total = found * 2, total + x
        return total

    graph = compiled(step).get_concrete_function(tf.constant(1.0), tf.constant(2)).graph
    assert "Assert" not in {op.type for op in graph.get_operations()}


@pytest.fixture
def _unseeded_afterwards():
    yield
    tf.random.set_seed(None)


@pytest.mark.usefixtures("_unseeded_afterwards")
@pytest.mark.filterwarnings("ignore::inscope.FallbackWarning")
@pytest.mark.parametrize(
    ("later", "strict"),
    [
        (lambda: tf.random.uniform([]), True),
        (lambda: tf.random.uniform([], seed=3), True),
        (lambda: tf.random.set_seed(5) or tf.zeros([]), False),
    ],
    ids=["global seed", "own seed", "set_seed"],
)
def test_a_raise_leaves_later_draws_undone(later, strict):
    def step(x):
        if x > 0:
            raise ValueError
        return later()

    def draws(function):
        tf.random.set_seed(1)
        found = []
        for x in (1.0, -1.0, 1.0, -1.0):
            with contextlib.suppress(ValueError):
                found.append(function(tf.constant(x)))
            found.append(tf.random.uniform([]))
        return found

    assert_close(draws(inscope.function(step, strict=strict)), draws(step))


@pytest.mark.parametrize("trips", [range, tf.range])
def test_a_raise_leaves_a_later_layer_unbuilt(trips):
    def outcomes(wrap):
        layer, found = tf.keras.layers.Dense(1, kernel_initializer="ones"), []

        @wrap
        def step(x):
            for _ in trips(2):
                if x[0, 0] > 0:
                    raise ValueError
                x = layer(x)
            return x

        for x in (1.0, -1.0, 1.0, -2.0):
            with contextlib.suppress(ValueError):
                found.append(step(tf.constant([[x]])))
            found.append(layer.built)
        return found

    assert_close(outcomes(compiled), outcomes(lambda step: step))
