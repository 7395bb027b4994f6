"""Loops give under XLA what they give eagerly, and so do their gradients and their errors."""

import numpy as np
import pytest
import tensorflow as tf
from support import assert_close, compiled, fates_of_loops

from inscope._xla import kernels, values


def normal(*shape, seed=0):
    return tf.random.stateless_normal(shape, [seed, 1]) / 2


def collects(w, xs):
    state, outs = tf.zeros([2, 3]), []
    for x in xs:
        state = tf.tanh(tf.concat([x, state], 1) @ tf.concat([w, w * w], 0))
        outs.append(state)
    return tf.stack(outs)


def reads_the_last(w, xs):
    outs = [xs[0]]
    for x in xs:
        outs.append(tf.sigmoid(x @ w + outs[-1]))
        outs.append(outs[-1] * x)
    return tf.stack(outs)


def indexes(w, xs):
    by_batch, state = tf.transpose(xs @ w, [1, 0, 2]), xs[0]
    for t in tf.range(tf.shape(xs)[0]):
        state = tf.tanh(state @ w + by_batch[:, t] + xs[-1 - t, ..., None, ::-1][:, 0])
    return state


def fills_arrays(w, xs):
    count = tf.shape(xs)[0]
    rows = tf.TensorArray(tf.float32, count, clear_after_read=False).unstack(xs)
    outs, state = tf.TensorArray(tf.float32, count), xs[0]
    for t in tf.range(count):
        state = tf.tanh(state @ w + rows.read(t) * rows.read(t // 2))
        outs = outs.write(count - 1 - t, state)
    return outs.stack()


def rereads_an_array(w, xs):
    count = tf.shape(xs)[0]
    outs = tf.TensorArray(tf.float32, count, clear_after_read=False, element_shape=[2, 3])
    outs = outs.write(0, xs[0])
    for t in tf.range(1, count):
        outs = outs.write(t, tf.tanh(outs.read(t - 1) @ w + outs.read(t // 2)))
    return outs.stack()


def nests(w, xs):
    state = xs[0]
    for x in xs:
        for _ in tf.range(3):
            state = tf.tanh(state @ w + x)
    return state


def branches(w, xs):
    state = xs[0]
    for x in xs:
        state = tf.sin(state * x) + x if x[0, 0] > 0 else state - 1
        state = tf.tanh(state @ w)
    return state


def ends_early(w, xs):
    state, outs = xs[0], []
    for t in tf.range(4):
        state = tf.tanh(state @ w + xs[t])
        outs.append(state)
        if state[0, 0] < 0:
            break
    return tf.stack(outs)


def converges(w, xs):
    state = xs[0] @ w
    while tf.reduce_max(tf.abs(state)) > 0.01:
        state = state / 2
    return state


def swaps(w, xs):
    one, other, total = xs[0], xs[1], tf.zeros([3, 3])
    for x in xs:
        one, other = other, tf.tanh(one @ w)
        total += tf.matmul(one, x, transpose_a=True)
    return one @ total


def embeds(w, xs):
    state = xs[0]
    for t in tf.range(tf.shape(xs)[0]):
        state = tf.tanh(state * xs[t] + tf.gather(w, [t % 3, 0]))
    return state


def with_gradient(model):
    weight = tf.Variable(normal(3, 3, seed=5))

    def step(xs):
        with tf.GradientTape() as tape:
            tape.watch(xs)
            result = model(weight, xs)
            loss = tf.reduce_sum(tf.sin(result))
        return result, list(map(tf.convert_to_tensor, tape.gradient(loss, [weight, xs])))

    return step


def assert_near(found, wanted):
    for one, other in zip(tf.nest.flatten(found), tf.nest.flatten(wanted), strict=True):
        assert one.shape == other.shape
        np.testing.assert_allclose(one, other, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        collects,
        reads_the_last,
        indexes,
        fills_arrays,
        rereads_an_array,
        swaps,
        ends_early,
        branches,
        nests,
        embeds,
    ],
)
def test_a_loop_and_its_gradient(runs, model):
    step = with_gradient(model)
    twin = compiled(step)
    for seed in range(3):
        assert_near(twin(normal(5, 2, 3, seed=seed)), step(normal(5, 2, 3, seed=seed)))
    assert fates_of_loops() == {"under XLA"}
    assert runs["finished"] == runs["begun"] >= 3


def test_a_loop_with_no_bound(runs):
    twin, weight = compiled(converges), normal(3, 3)
    for seed in range(3):
        xs = normal(5, 2, 3, seed=seed)
        assert_near(twin(weight, xs), converges(weight, xs))
    assert runs["finished"] == 3


@pytest.mark.parametrize("model", [collects, fills_arrays, indexes])
def test_lengths_that_vary_share_one_compiled_form(runs, monkeypatch, model):
    made, compile_ = [], kernels.compiled
    monkeypatch.setattr(kernels, "compiled", lambda *given: made.append(1) or compile_(*given))
    monkeypatch.setattr(values, "MOST_VARIANTS", 1)
    step = with_gradient(model)
    twin = compiled(step, input_signature=[tf.TensorSpec([None, None, 3])])
    for length in (2, 3, 1, 7, 32, 33):
        assert_near(twin(normal(length, 2, 3)), step(normal(length, 2, 3)))
    assert fates_of_loops() == {"under XLA"}
    assert (len(made), runs["finished"]) == (2, 6)


def test_a_product_of_a_row_and_a_large_weight(runs):
    def run(xs, weight):
        state = tf.zeros([1, 512])
        for x in xs:
            state = tf.tanh(x @ weight + state)
        return state

    xs, weight = normal(4, 1, 256), normal(256, 512) / 16
    assert_near(compiled(run)(xs, weight), run(xs, weight))
    assert runs["finished"] == 1


def test_under_a_tape_outside(runs):
    twin = compiled(collects)
    assert_near(with_gradient(twin)(normal(5, 2, 3)), with_gradient(collects)(normal(5, 2, 3)))
    assert runs["finished"] == 2


def test_a_loop_of_no_trips(runs):
    def run(x, count):
        for _ in tf.range(count):
            x = x * 2
        return x

    twin = compiled(run)
    for count in (0, 1, 2, 3, 4, 0, 5):
        assert twin(tf.constant(1.0), tf.constant(count)) == 2**count
    assert runs["finished"] == 6


@pytest.mark.parametrize(
    "check",
    [
        lambda table, at: table[at],
        lambda table, at: tf.gather(table, at),
        lambda table, at: tf.gather(table, [at])[0],
        lambda table, at: tf.cast(5 // (3 - at), tf.float32),
        lambda table, at: tf.debugging.check_numerics(1 / (3 - tf.cast(at, tf.float32)), "ratio"),
        lambda table, at: (tf.debugging.assert_less(at, 3), table[0])[1],
        lambda table, at: tf.nn.sparse_softmax_cross_entropy_with_logits([at], [table])[0],
    ],
    ids=["subscript", "gather", "gather many", "division", "numerics", "assertion", "label"],
)
def test_an_error_is_raised_and_no_later_update_runs(runs, check):
    updates = tf.Variable(0)

    def run(table, indices):
        total = 0.0
        for index in indices:
            total += check(table, index)
        updates.assign_add(1)
        return total

    twin, table = compiled(run), tf.constant([1.0, 2.0, 3.0])
    good, bad = tf.constant([0, 1, 2] * 4), tf.constant([0, 3, 2] * 4)
    assert_close(twin(table, good), run(table, good))
    with pytest.raises(tf.errors.InvalidArgumentError):
        twin(table, bad)
    assert updates == 2
    assert (runs["finished"], runs["stopped by a check"]) == (1, 1)


def test_a_loop_that_would_not_end_is_not_entered(runs):
    @compiled
    def halvings(x):
        tf.debugging.assert_positive(x)
        count = 0
        while x != 1.0:
            x, count = tf.math.ceil(x / 2), count + 1
        return count

    assert [halvings(tf.constant(x)) for x in (8.0, 1.0)] == [3, 0]
    with pytest.raises(tf.errors.InvalidArgumentError):
        halvings(tf.constant(-3.0))
    assert runs["finished"] == 1


def test_an_arm_that_needs_one_size(runs, monkeypatch):
    def run(xs):
        total = tf.reduce_sum(tf.reshape(xs, [4, 2])[0]) if xs.shape[0] == 4 else 0.0
        for x in xs:
            total += x[0]
        return total

    monkeypatch.setattr(values, "MOST_VARIANTS", 1)
    twin = compiled(run, input_signature=[tf.TensorSpec([None, 2])])
    assert [twin(tf.ones([length, 2])) for length in (3, 4, 5, 4)] == [3, 6, 5, 6]
    assert runs["finished"] >= 1


def test_a_variable_that_changes_its_shape(runs):
    weight = tf.Variable([1.0, 2.0], shape=tf.TensorShape([None]))

    @compiled
    def total(x):
        for _ in tf.range(3):
            x += tf.cast(tf.size(weight * 1), tf.float32) + tf.reduce_mean(weight)
        return x

    assert total(tf.constant(0.0)) == 10.5
    weight.assign([1.0, 2.0, 3.0])
    assert total(tf.constant(0.0)) == 15
    assert runs["finished"] == 1


def test_a_check_in_an_arm_counts_only_where_that_is_taken(runs):
    def run(table, indices):
        total = 0.0
        for index in indices:
            total += table[index] if index < 3 else -1.0
        return total

    assert compiled(run)(tf.constant([1.0, 2.0, 3.0]), tf.constant([0, 5, 2] * 4)) == 12
    assert runs["finished"] == 1


def test_draws_and_updates_around_a_loop_are_eagers(runs):
    def trained(decorate):
        tf.random.set_seed(3)
        weight = tf.Variable(normal(3, 3))

        @decorate
        def step(xs):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(tf.nn.dropout(collects(weight, xs), 0.5))
            weight.assign_sub(0.1 * tape.gradient(loss, weight))
            return loss

        return [step(normal(5, 2, 3)) for _ in range(3)], weight * 1

    try:
        assert_near(trained(compiled), trained(lambda function: function))
    finally:
        tf.random.set_seed(None)
    assert runs["finished"] >= 3
