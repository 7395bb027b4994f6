"""Random ops draw eager's numbers, and leave every stream where eager code leaves it."""

import random
import threading

import numpy as np
import pytest
import tensorflow as tf
from support import assert_close, compiled, graph_ops

import inscope
from inscope._tracing.libraries import draws
from inscope._values import seeds

BOX = [[[0.0, 0.0, 1.0, 1.0]]]


@pytest.fixture(autouse=True)
def _unseeded_afterwards():
    yield
    tf.random.set_seed(None)


def in_branch(n, seed):
    noise = tf.random.normal([2], seed=seed)
    if n > 1:
        noise += tf.random.normal([2], seed=seed) * tf.random.uniform([], seed=seed)
    return noise, tf.random.normal([2], seed=seed)


def with_gradient(n, seed):
    alpha = tf.cast(n, tf.float32) + tf.constant([0.5, 2.0])
    with tf.GradientTape() as tape:
        tape.watch(alpha)
        drawn = tf.random.gamma([3], alpha, seed=seed) + tf.random.shuffle(alpha, seed=seed)
    return drawn, tape.gradient(drawn, alpha)


def in_loop(n, seed):
    total = tf.zeros([2])
    for _ in tf.range(n):
        total += tf.random.normal([2], seed=seed)
        total += tf.cast(tf.random.categorical([[0.0] * 9], 2, seed=seed)[0], tf.float32)
    return total, tf.random.uniform([], seed=seed)


DRAWS = {
    "basic": lambda n, seed: (
        tf.random.uniform([3], seed=seed),
        tf.random.uniform([3], 0, 99, tf.int64, seed=seed),
        tf.random.normal([3], dtype=tf.float64, seed=seed),
        tf.random.truncated_normal([3], seed=seed),
    ),
    "sized by a tensor": lambda n, seed: (
        tf.random.normal([2], seed=seed),
        tf.random.normal([n], seed=seed),
        tf.random.normal([2], seed=seed),
    ),
    "dropout": lambda n, seed: [tf.nn.dropout(tf.ones(9), rate, seed=seed) for rate in (0, 0.5)],
    "categorical": lambda n, seed: tf.random.categorical(tf.zeros([2, 9]), 4, seed=seed),
    "poisson": lambda n, seed: tf.random.poisson([4], [1.0, 30.0], seed=seed),
    "image": lambda n, seed: tf.image.random_crop(tf.range(30.0)[:, None], [3, 1], seed=seed),
    "box": lambda n, seed: tuple(
        tf.compat.v1.image.sample_distorted_bounding_box([90, 80, 3], BOX, seed=seed or 1)
    ),
    "sampler": lambda n, seed: tuple(
        tf.random.log_uniform_candidate_sampler([[1]], 1, 4, True, 99, seed=seed)
    ),
    "dataset": lambda n, seed: next(iter(tf.data.Dataset.range(9).shuffle(9, seed).batch(9))),
    "branch": in_branch,
    "gradient": with_gradient,
}


def history(function, *args, global_seed=3):
    """Compiled or not, the calls lie between eager draws of the same streams."""
    found = []
    for offset in (0, 1):
        tf.random.set_seed(global_seed and global_seed + offset)
        for n in (2, 0, 3):
            found += [function(tf.constant(n), *args), tf.random.normal([2], seed=args[0])]
    return found


@pytest.mark.parametrize("seed", [None, 7])
@pytest.mark.parametrize("name", DRAWS)
def test_draws_are_eagers(name, seed):
    assert_close(history(compiled(DRAWS[name]), seed), history(DRAWS[name], seed))


def test_an_own_seed_needs_no_global_one():
    found, wanted = (history(f, 7, global_seed=None) for f in (compiled(in_branch), in_branch))
    assert_close(found, wanted)


def test_a_loop_draws_eagers_numbers_with_no_python_and_one_trace():
    twin = compiled(in_loop)
    assert_close(history(twin, None), history(in_loop, None))
    assert twin.experimental_get_tracing_count() == 1
    assert not any("PyFunc" in op for op in graph_ops(twin))


def rows(n, seed):
    return tf.stack([tf.random.uniform([4], seed=seed) for _ in tf.range(n)])


@pytest.mark.parametrize("seed", [None, 7])
def test_a_loop_never_repeats_a_draw_and_follows_reseeding(seed, monkeypatch):
    monkeypatch.setattr(draws, "SEEDS_FOR_LOOPS", 4)
    first, second = compiled(rows), compiled(lambda n, seed: rows(n, seed))
    tf.random.set_seed(1)
    found = np.concatenate([f(tf.constant(n), seed) for f in (first, second) for n in (3, 20, 20)])
    assert len(np.unique(found, axis=0)) == len(found)
    tf.random.set_seed(1)
    assert np.array_equal(second(tf.constant(3), seed), found[:3])


def test_xla_draws_eagers_floats():
    def draw(n, seed):
        return tf.random.normal([3], seed=seed), tf.random.uniform([2, 2], seed=seed)

    for seed in (None, 7):
        assert_close(history(compiled(draw, jit_compile=True), seed), history(draw, seed))


def test_without_a_seed_the_graph_is_tensorflows_own():
    twin = compiled(lambda: tf.random.normal([2]))
    twin()
    assert "RandomStandardNormal" in graph_ops(twin)
    tf.random.set_seed(1)
    found = twin()
    tf.random.set_seed(1)
    assert_close(found, tf.random.normal([2]))


def test_a_seed_that_varies_does_not_retrace():
    def draw(step):
        tf.random.set_seed(step)
        return tf.random.normal([2]), tf.random.normal([2], seed=step + 1)

    twin = compiled(draw)
    assert_close([twin(step) for step in range(9)], [draw(step) for step in range(9)])
    assert twin.experimental_get_tracing_count() <= 5


def test_rows_that_are_vectorized_draw_apart():
    tf.random.set_seed(1)
    twin = compiled(lambda x: tf.vectorized_map(lambda row: row + tf.random.normal([]), x))
    assert len(np.unique([twin(tf.zeros(3)), twin(tf.zeros(3))])) == 6


def test_threads_never_share_a_draw():
    tf.random.set_seed(1)
    twin, found = compiled(lambda n: in_branch(n, None)[1]), []

    def work():
        found.extend(twin(tf.constant(n % 3)).numpy().tobytes() for n in range(100))

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(set(found)) == 300


def test_an_exported_graph_draws_apart_with_standard_ops():
    def draw(n):
        inner = tf.cond(n > 0, lambda: tf.random.normal([]), lambda: 0.0)
        return [inner, tf.random.normal([]), *(tf.random.normal([], seed=1) for _ in range(2))]

    tf.random.set_seed(1)
    concrete = inscope.function(draw).get_concrete_function(tf.TensorSpec([], tf.int32))
    assert len(np.unique(concrete(tf.constant(1)))) == 4
    assert "PyFunc" not in str(concrete.graph.as_graph_def())


def test_the_queue_gives_what_pythons_generator_gives():
    queue, plain = seeds.Queue(random.Random(5), 5), random.Random(5)
    assert all(queue.randint(0, 2**31 - 1) == plain.randint(0, 2**31 - 1) for _ in range(3_000))


class Lazy(tf.Module):
    weight = None

    def __call__(self, n, seed):
        total = tf.random.normal([2])
        for _ in tf.range(n):
            if self.weight is None:
                self.weight = tf.Variable(tf.random.normal([2], seed=seed) * tf.random.uniform([]))
            total += self.weight * tf.random.normal([2])
        return total


@pytest.mark.parametrize("seed", [None, 7])
def test_a_first_trip_draws_a_variable_once(seed):
    def calls(function):
        tf.random.set_seed(1)
        return [function(tf.constant(3), seed) for _ in range(2)]

    assert_close(calls(compiled(Lazy().__call__)), calls(Lazy()))
