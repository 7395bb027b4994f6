"""The gradient of a TensorFlow 1 model that has a loop: in plain TensorFlow, then with inscope."""

import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

import inscope

v1 = tf.compat.v1


def export_old_model(folder: Path) -> None:
    """Save `y = x * gain ** steps` as TensorFlow 1 did: a ref variable, and Switch and Merge."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        x, steps = v1.placeholder(tf.float32, []), v1.placeholder(tf.int32, [])
        gain = v1.Variable(2.0, name="gain", use_resource=False)
        _, y = v1.while_loop(lambda i, _: i < steps, lambda i, y: (i + 1, y * gain), [0, x])
        session.run(gain.initializer)
        v1.saved_model.simple_save(session, str(folder), {"x": x, "steps": steps}, {"y": y})
    v1.enable_control_flow_v2()


def gradients(model) -> list[float]:
    """Of `y` at x = 5 and three steps: for `x`, and then for each trainable variable."""
    x = tf.constant(5.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = model.signatures["serving_default"](x=x, steps=tf.constant(3))["y"]
    return [float(each) for each in tape.gradient(y, [x, *model.trainable_variables])]


def main() -> None:
    expected = [2.0**3, 5.0 * 3 * 2.0**2]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "old_model")
        export_old_model(folder)

        try:
            gradients(tf.saved_model.load(str(folder)))
        except AttributeError as error:
            print("tf.saved_model.load:                ", f"AttributeError: {error}")
            assert "outer_context" in str(error)
        else:
            raise AssertionError("This TensorFlow differentiates the loop by itself.")

        found = gradients(inscope.load_v1(folder))
        print("inscope.load_v1:                    ", found)
        np.testing.assert_allclose(found, expected)

        with inscope.enable():
            found = gradients(tf.saved_model.load(str(folder)))
        print("tf.saved_model.load, under enable():", found)
        np.testing.assert_allclose(found, expected)


if __name__ == "__main__":
    main()
