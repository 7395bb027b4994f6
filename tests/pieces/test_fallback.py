"""Pieces as the fallback of `function` and `enable`."""

import random

import keras
import numpy as np
import pytest
import tensorflow as tf
from support import assert_close, floats

import inscope
from pieces.compare import lines_marked, report_of

X = floats(1, -2, 3)


@inscope.function
def inner(x):
    return tf.sin(x) + 1


@inscope.function
def roll():
    return random.Random(0).choice([1.0, 2.0]) + random.random() * 0


def step(x):
    y = tf.tanh(x) * 2
    k = roll()
    return tf.exp(y) * k, 3


def test_pieces_keep_the_boundary_and_warn_once():
    twin = inscope.function(step)
    with pytest.warns(inscope.FallbackWarning, match="runs in pieces") as caught:
        results = [twin(X.numpy()) for _ in range(3)]
    assert len(caught) == 1
    assert_close(results, [(tf.exp(tf.tanh(X) * 2) * 2, tf.constant(3))] * 3)
    assert lines_marked(twin, "compiled") == ["y = tf.tanh(x) * 2", "return tf.exp(y) * k, 3"]


def test_a_compiled_function_inside_stays_compiled():
    twin = inscope.function(lambda x: inner(x * random.random()))
    before = report_of(inner)
    with pytest.warns(inscope.FallbackWarning):
        twin(X)
    assert (report_of(inner).calls, report_of(inner).eager_calls) == (before.calls + 1, 0)


def test_jit_compile_holds_for_the_pieces():
    def clamped(x, index):
        random.random()
        return tf.gather(x * 2, index)

    twin = inscope.function(clamped, jit_compile=True)
    with pytest.warns(inscope.FallbackWarning):
        twin(X, tf.constant(0))
    # Only XLA takes an index that is out of range.
    assert twin(X, tf.constant(7)) == 6


def mapped(dataset, function):
    with inscope.enable(), pytest.warns(inscope.FallbackWarning, match="each element") as caught:
        result = dataset.map(function, num_parallel_calls=2)
    assert len(caught) == 1
    return result


def test_map_runs_for_each_element_of_each_pass():
    def positives(row, label):
        return {"kept": row.numpy()[row.numpy() > 0], "label": label, "draw": np.random.rand()}

    source = tf.data.Dataset.from_tensor_slices((tf.stack([abs(X), X, -X]), ["a", "b", "c"]))
    np.random.seed(1)
    dataset = mapped(source, positives)
    found = [*dataset, *dataset]
    np.random.seed(1)
    wanted = [positives(*element) for element in source.repeat(2)]
    assert_close(found, tf.nest.map_structure(tf.convert_to_tensor, wanted))
    assert len(dataset) == 3


def test_map_loses_no_element_of_a_source_that_is_read_once():
    numbers = iter(range(4))
    source = tf.data.Dataset.from_generator(lambda: numbers, tf.int32, ())
    dataset = mapped(source, lambda n: np.cumsum(np.arange(n.numpy() + 1)).argmax() + int(n))
    assert list(dataset.as_numpy_iterator()) == [0, 2, 4, 6]


def test_map_says_when_a_result_has_another_type():
    dataset = mapped(tf.data.Dataset.range(3), lambda n: [1, 2.5, 3][np.sort([n.numpy()])[0]])
    with pytest.raises(tf.errors.InvalidArgumentError, match="int32"):
        list(dataset)


def test_filter():
    with inscope.enable(), pytest.warns(inscope.FallbackWarning, match="each element"):
        dataset = tf.data.Dataset.range(9).filter(lambda n: random.random() < 0.5)
    random.seed(2)
    wanted = [n for n in range(9) if random.random() < 0.5]
    random.seed(2)
    assert list(dataset.as_numpy_iterator()) == wanted


class Ranks(keras.layers.Layer):
    def compute_output_shape(self, shape):
        return shape

    def call(self, inputs):
        return inputs * np.argsort(inputs.numpy(), -1).astype("float32")


def numpy_loss(labels, outputs):
    return tf.square(labels - outputs) * np.median(np.abs(labels.numpy()))


def numpy_metric(labels, outputs):
    return np.median(np.abs(labels.numpy() - outputs.numpy()))


@pytest.mark.parametrize(
    ("middle", "loss", "metrics"),
    [([Ranks], "mse", []), ([], numpy_loss, []), ([], "mse", [numpy_metric])],
)
def test_fit_with_host_code_compiles_the_rest(middle, loss, metrics):
    def fit(run_eagerly):
        keras.utils.set_random_seed(0)
        layers = [keras.layers.Dense(3, "tanh"), *(cls() for cls in middle), keras.layers.Dense(1)]
        # Given an input, Keras 2 calls each layer on a symbolic tensor, with or without inscope.
        inputs = [] if keras.__version__.startswith("2.") and middle else [keras.Input((2,))]
        model = keras.Sequential([*inputs, *layers])
        model.compile("sgd", loss, metrics=metrics, run_eagerly=run_eagerly)
        x = np.random.randn(40, 2).astype("float32")
        return model.fit(x, x[:, :1], 2, verbose=0, shuffle=False).history, model.get_weights()

    wanted = fit(run_eagerly=True)
    with inscope.enable(), pytest.warns(inscope.FallbackWarning) as caught:
        assert_close(fit(run_eagerly=False), wanted)
    tf.random.set_seed(None)
    assert sum(each.category is inscope.FallbackWarning for each in caught) == 1
    steps = ("one_step_on_data", "train_function")
    reports = [each for each in inscope.explain().functions if each.name in steps]
    assert [each.share_in_graphs > 0.5 for each in reports if each.share_in_graphs][-1]
