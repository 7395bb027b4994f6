"""A gradient that cannot be made right is an error, and spares the gradients that can."""

import numpy as np
import pytest
import tensorflow as tf

import inscope
from tf1.support import check_against_v1, export, floats, v1, v1_graph, weights


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with v1_graph():
        x = v1.placeholder(tf.float32, [1, 1, 3])
        below, above = weights("below", 3), weights("above", 3)

        def trip(i, h):
            return i + 1, tf.raw_ops.AdjustHue(images=h * below, delta=0.1)

        outputs = {
            "head": tf.raw_ops.AdjustHue(images=x, delta=0.1) * above + x,
            "deep": v1.while_loop(lambda i, _: i < 2, trip, [0, x])[1] * below,
        }
        folder = export(tmp_path_factory.mktemp("blocked") / "m", {"x": x}, outputs)
    return inscope.load_v1(folder)


X = tf.constant(np.abs(floats(1, 1, 3)))


def gradient(signature, output, source, x=X):
    with tf.GradientTape() as tape:
        tape.watch(source)
        y = signature(x=x)[output]
    return tape.gradient(y, source)


def test_variables_above_the_op_still_train(model):
    actual = gradient(model.signatures["serving_default"], "head", model.variables[1])
    np.testing.assert_allclose(actual, tf.image.adjust_hue(X, 0.1)[0, 0], rtol=1e-6)


def test_a_variable_below_it_is_refused(model):
    with pytest.raises(tf.errors.InvalidArgumentError, match="no gradient for AdjustHue"):
        gradient(model.signatures["serving_default"], "deep", model.variables[0])


def test_an_input_below_it_is_refused(model):
    with pytest.raises(LookupError, match="no gradient for AdjustHue"):
        gradient(model.signatures["serving_default"], "head", X)


def test_in_a_graph_only_the_gradients_that_are_used_are_refused(tmp_path):
    with v1_graph():
        below = tf.raw_ops.AdjustHue(images=weights("below", 1, 1, 3), delta=0.1)
        x = v1.placeholder(tf.float32, [1, 1, 3])
        export(tmp_path / "m", {"x": x}, {"y": below + x * weights("above", 3)})
    model = inscope.load_v1(tmp_path / "m")
    of = tf.function(lambda source: gradient(model.signatures["serving_default"], "y", source))
    np.testing.assert_allclose(of(model.variables[1]), X[0, 0])
    with pytest.raises(tf.errors.InvalidArgumentError, match="no gradient for AdjustHue"):
        of(model.variables[0])


def test_a_watched_variable_that_is_not_trainable_is_refused(tmp_path):
    with v1_graph():
        fixed = tf.raw_ops.AdjustHue(images=weights("fixed", 1, 1, 3, trainable=False), delta=0.1)
        x = v1.placeholder(tf.float32, [1, 1, 3])
        export(tmp_path / "m", {"x": x}, {"y": fixed + x})
    model = inscope.load_v1(tmp_path / "m")
    assert np.all(gradient(model.signatures["serving_default"], "y", X) == 1)
    with pytest.raises(LookupError, match="no gradient for AdjustHue"):
        gradient(model.signatures["serving_default"], "y", model.variables[0])


def test_a_python_gradient_that_the_file_does_not_hold_is_refused(tmp_path):
    with v1_graph():
        x = v1.placeholder(tf.float32, [1, 1, 3])
        halved = tf.custom_gradient(lambda h: (h * h, lambda dy: dy / 2))
        export(tmp_path / "m", {"x": x}, {"y": halved(x)})
    signature = inscope.load_v1(tmp_path / "m").signatures["serving_default"]
    np.testing.assert_array_equal(signature(x=X)["y"], X * X)
    with pytest.raises(LookupError, match=r"CustomGradient.* is Python code"):
        gradient(signature, "y", X)


@pytest.mark.parametrize("with_beta", [False, True])
def test_swish_is_differentiated_without_its_python_gradient(tmp_path, with_beta):
    @tf.custom_gradient
    def early_swish(h):
        return h * tf.sigmoid(h), lambda dy: dy * tf.sigmoid(h) * (1 + h * tf.sigmoid(-h))

    def build():
        x, gain = v1.placeholder(tf.float32, [1, 1, 3]), weights("gain", 3)
        swish = (lambda h: tf.nn.swish(h, 1.5)) if with_beta else early_swish
        return {"x": x}, {"y": v1.map_fn(lambda row: swish(row * gain) + swish(gain), x)}

    check_against_v1(tmp_path, build, [{"x": X.numpy()}])


def test_an_array_whose_handle_is_chosen_at_run_time_runs_forward_only(tmp_path):
    with v1_graph():
        x = v1.placeholder(tf.float32, [1, 1, 3])
        first, second = (tf.TensorArray(tf.float32, 1).write(0, x * k) for k in (2, 3))
        handle = v1.cond(x[0, 0, 0] > 0, lambda: first.handle, lambda: second.handle)
        y = tf.raw_ops.TensorArrayReadV3(
            handle=handle, index=0, flow_in=first.flow + second.flow, dtype=tf.float32
        )
        export(tmp_path / "m", {"x": x}, {"y": y})
    signature = inscope.load_v1(tmp_path / "m").signatures["serving_default"]
    np.testing.assert_array_equal([signature(x=X)["y"], signature(x=-X)["y"]], [X * 2, X * -3])
    with pytest.raises(LookupError, match=r"TensorArrayReadV3.* is chosen while the graph runs"):
        gradient(signature, "y", X)
