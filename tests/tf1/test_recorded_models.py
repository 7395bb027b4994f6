"""Models exported by old TensorFlows give the outputs and gradients that those computed."""

import gc

import numpy as np
import pytest
import tensorflow as tf

import inscope
from tf1.support import MODELS, Recorded, assert_close, loss_of, step

NAMES = sorted(folder.name for folder in MODELS.iterdir())


@pytest.mark.parametrize("name", NAMES)
def test_under_an_eager_tape(name):
    recorded = Recorded(name)
    recorded.check(recorded.load())


@pytest.mark.parametrize(
    "name", ["attention_decoder", "batch_norm_in_place", "defun_in_loop", "ref_variables"]
)
def test_inside_tf_function(name):
    recorded = Recorded(name)
    recorded.check(recorded.load(), wrap=tf.function(autograph=False))


def test_inside_inscope_function():
    recorded = Recorded("lstm")
    model = recorded.load()
    length = recorded.inputs["length"]

    @inscope.function(strict=True)
    def gradient(x):
        with tf.GradientTape() as tape:
            outputs = model.signatures["serving_default"](x=x, length=length)
            loss = tf.reduce_sum(tf.sin(outputs["y"])) + tf.reduce_sum(tf.sin(outputs["state"]))
        return tape.gradient(loss, model.trainable_variables[0])

    name = model.trainable_variables[0].name.removesuffix(":0")
    assert_close(gradient(recorded.inputs["x"]), recorded.expected[0][f"grad_variable/{name}"])


def along(function, x, direction, size=2e-3):
    return (function(x + size * direction) - function(x - size * direction)) / (2 * size)


@pytest.mark.parametrize("name", ["frozen", "shape_invariants", "tensor_array_ops"])
def test_second_order(name):
    recorded = Recorded(name)
    signature = recorded.load().signatures["serving_default"]

    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = loss_of(signature(**recorded.inputs | {"x": x}))
        return tape.gradient(loss, x)

    x = recorded.inputs["x"]
    direction = tf.random.stateless_normal(x.shape, [1, 2])
    with tf.GradientTape() as tape:
        tape.watch(x)
        first = slope(x)
    expected = along(slope, x, direction)
    curvature = tape.gradient(first, x, output_gradients=direction)
    np.testing.assert_allclose(curvature, expected, atol=1e-2 * np.abs(expected).max())


@pytest.mark.parametrize("name", ["tensor_array_forked_flow", "gradient_as_output"])
def test_gradients_that_tensorflow_1_could_not_make(name):
    recorded = Recorded(name)
    model = recorded.load()
    x = recorded.inputs["x"]
    direction = tf.random.stateless_normal(x.shape, [1, 2])

    def loss(x):
        return loss_of(model.signatures["serving_default"](**recorded.inputs | {"x": x}))

    actual = tf.reduce_sum(step(model, recorded.inputs)["grad_input/x"] * direction)
    np.testing.assert_allclose(actual, along(loss, x, direction), rtol=1e-2)


def test_variables_keep_their_names_and_roles():
    with tf.name_scope("caller"):
        model = Recorded("with_training_ops").load()
    trainable = [variable.name for variable in model.trainable_variables]
    assert all(name.startswith("rnn/") and "Adam" not in name for name in trainable)
    assert {"global_step:0", *trainable} < {variable.name for variable in model.variables}


def test_checkpoints_restore_what_was_trained(tmp_path):
    recorded = Recorded("lstm")
    trained, fresh = recorded.load(), recorded.load()
    for variable in trained.trainable_variables:
        variable.assign(variable * 0.5)
    path = tf.train.Checkpoint(model=trained).save(str(tmp_path / "ckpt"))
    recorded.check(fresh)
    tf.train.Checkpoint(model=fresh).restore(path).assert_consumed()
    outputs = [m.signatures["serving_default"](**recorded.inputs)["y"] for m in (trained, fresh)]
    np.testing.assert_array_equal(*outputs)


def test_a_signature_outlives_its_model():
    recorded = Recorded("lookup_asset")
    signature = recorded.load().signatures["serving_default"]
    gc.collect()
    assert_close(signature(recorded.inputs["tokens"])["y"], recorded.expected[0]["output/y"])


def test_an_input_of_the_wrong_shape_is_refused():
    signature = Recorded("frozen").load().signatures["serving_default"]
    with pytest.raises(ValueError, match=r"'x' must have shape \(None, None, 3\)"):
        signature(x=tf.zeros([1, 2, 4]), length=tf.constant([2]))
