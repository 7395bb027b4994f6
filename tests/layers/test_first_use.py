"""The trace that builds an optimizer serves later steps, unless the step could tell."""

import numpy as np
import pytest
import tensorflow as tf
from support import assert_close, compiled, floats

import inscope
from inscope._dispatch.caller import caller_of

pytestmark = pytest.mark.filterwarnings("error::inscope.FallbackWarning")


def slots_of(optimizer):
    return list(optimizer.variables)


def train(keras, wrap, before=lambda optimizer: 0, between=lambda optimizer: None, inputs=(1,) * 4):
    weight, optimizer = tf.Variable([1.0, 2.0]), keras.optimizers.Adam(0.1)

    @wrap
    def step(x):
        seen = before(optimizer)
        with tf.GradientTape() as tape:
            loss = tf.debugging.check_numerics(tf.reduce_sum(weight * weight * x), "loss")
        optimizer.apply_gradients([(tape.gradient(loss, weight), weight)])
        return loss + seen, tf.add_n([tf.reduce_sum(slot) for slot in slots_of(optimizer)[-2:]])

    results = []
    for x in inputs:
        try:
            results.append(step(floats(x, x)))
        except tf.errors.InvalidArgumentError:
            results.append(len(slots_of(optimizer)))
        between(optimizer)
    return step, [results, weight.numpy(), [slot.numpy() for slot in slots_of(optimizer)]]


def compare(keras, **options):
    step, found = train(keras, compiled, **options)
    assert_close(found, train(keras, lambda step: step, **options)[1])
    return caller_of(step).traces


def test_a_step_that_builds_its_optimizer_is_traced_once(keras):
    assert compare(keras) == 1


@pytest.mark.parametrize(
    "before",
    [
        lambda optimizer: len(slots_of(optimizer)),
        lambda optimizer: float(any(getattr(optimizer, n, False) for n in ("built", "_built"))),
        lambda optimizer: len(optimizer._variables),
    ],
    ids=["method", "attribute", "container"],
)
def test_a_step_that_looked_before_the_build_is_traced_again(keras, before):
    assert compare(keras, before=before) == 2


def test_a_setting_that_changes_after_the_build_is_seen(keras):
    def between(optimizer):
        optimizer.beta_1 *= 0.5

    assert compare(keras, between=between) > 1


@pytest.mark.parametrize("inputs", [(np.nan, 1, 1, 1), (1, np.nan, 1, 1)], ids=["first", "later"])
def test_a_failure_takes_the_build_back_only_in_the_call_that_built(keras, inputs):
    compare(keras, inputs=inputs)


def test_each_optimizer_that_is_passed_in_is_built(keras):
    def run(wrap):
        weight = tf.Variable(1.0)
        step = wrap(lambda optimizer: optimizer.apply_gradients([(2 * weight, weight)]))
        optimizers = [keras.optimizers.SGD(0.1, momentum=0.5) for _ in range(2)]
        for optimizer in optimizers * 3:
            step(optimizer)
        return weight.numpy(), [[slot.numpy() for slot in slots_of(o)] for o in optimizers]

    assert_close(run(compiled), run(lambda step: step))


def test_a_checkpoint_written_before_the_build_gains_the_slots(keras, tmp_path):
    def run(wrap, path):
        weight, optimizer = tf.Variable(1.0), keras.optimizers.Adam(0.1)
        checkpoint = tf.train.Checkpoint(weight=weight, optimizer=optimizer)

        @wrap
        def step():
            checkpoint.write(path)
            optimizer.apply_gradients([(2 * weight, weight)])

        for _ in range(3):
            step()
        return tf.train.list_variables(path)

    assert run(compiled, str(tmp_path / "ours")) == run(lambda step: step, str(tmp_path / "eager"))


def test_fit_traces_its_step_once(keras):
    def fit(run_eagerly):
        model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, None, False, "ones")])
        model.compile("adam", "mse", metrics=["mae"], run_eagerly=run_eagerly)
        x = np.arange(16, dtype="float32").reshape(8, 2)
        return model.fit(x, x[:, :1], batch_size=2, epochs=2, shuffle=False, verbose=0).history

    def traces():
        return sum(function.traces for function in inscope.explain().functions)

    wanted, before = fit(run_eagerly=True), traces()
    with inscope.enable(strict=True):
        assert_close(fit(run_eagerly=False), wanted)
    assert traces() - before == 1


def test_a_training_step_that_lists_its_metrics_first_sees_them_grow(keras):
    class Counting(keras.Sequential):
        def train_step(self, data):
            counts.append(len(self.metrics))
            return super().train_step(data)

    def fit(run_eagerly):
        counts.clear()
        model = Counting([keras.Input((2,)), keras.layers.Dense(1)])
        model.compile("sgd", "mse", metrics=["mae"], run_eagerly=run_eagerly)
        model.fit(tf.ones([4, 2]), tf.ones([4, 1]), batch_size=1, verbose=0)
        return list(counts)

    counts = []
    wanted = fit(run_eagerly=True)
    with inscope.enable(strict=True):
        assert fit(run_eagerly=False) == wanted
