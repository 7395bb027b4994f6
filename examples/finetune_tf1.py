"""Fine-tune a TensorFlow 1 recurrent encoder under a new head, in each Keras that is installed."""

import importlib.util
import tempfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import inscope

v1 = tf.compat.v1
STEPS, FEATURES, UNITS = 6, 3, 8


def export_old_model(folder: Path) -> None:
    """Save a recurrent encoder as TensorFlow 1 did: ref variables, and Switch and Merge."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, None, FEATURES])
        start = tf.random.normal([FEATURES + UNITS, UNITS], stddev=0.3, seed=1)
        kernel = v1.Variable(start, name="rnn/kernel", use_resource=False)
        bias = v1.Variable(tf.zeros(UNITS), name="rnn/bias", use_resource=False)
        state = v1.foldl(
            lambda state, row: tf.tanh(tf.concat([row, state], 1) @ kernel + bias),
            tf.transpose(x, [1, 0, 2]),
            tf.zeros([tf.shape(x)[0], UNITS]),
        )
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(folder), {"x": x}, {"state": state})
    v1.enable_control_flow_v2()


def keras3_layer(old):
    class Encoder(keras.layers.Layer):
        def __init__(self):
            super().__init__()
            # Keras 3 trains only variables of its own type. These share the old ones' storage.
            self.old_weights = [
                keras.Variable(v, trainable=v.trainable, name=v.name.replace("/", "_"))
                for v in old.variables
            ]
            # On a GPU Keras would turn XLA on, which needs loops of a length known in advance.
            self.supports_jit = False

        def call(self, x):
            return old.signatures["serving_default"](x=x)["state"]

    return Encoder()


def keras2_layer(keras2, old):
    class Encoder(keras2.layers.Layer):
        def __init__(self):
            super().__init__()
            self.old = old  # Keras 2 finds the variables of any attribute

        def call(self, x):
            return self.old.signatures["serving_default"](x=x)["state"]

    return Encoder()


def fine_tune(library, encoder, old) -> None:
    """Learn to add up the first feature over time, and check that the old variables took part."""
    x = np.random.default_rng(0).normal(0, 0.5, [128, STEPS, FEATURES]).astype(np.float32)
    y = x[:, :, :1].sum(axis=1)
    before = [variable.numpy() for variable in old.trainable_variables]

    library.utils.set_random_seed(0)
    model = library.Sequential([library.Input([None, FEATURES]), encoder, library.layers.Dense(1)])
    model.compile(library.optimizers.Adam(0.02), "mse")
    losses = model.fit(x, y, epochs=15, verbose=0).history["loss"]

    print(f"{library.__name__} {library.__version__}: loss {losses[0]:.3f} -> {losses[-1]:.3f}")
    assert losses[-1] < losses[0] / 10
    assert len(model.trainable_weights) == len(before) + 2
    for variable, start in zip(old.trainable_variables, before, strict=True):
        assert not np.allclose(variable, start), f"{variable.name} was not trained"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "old_model")
        export_old_model(folder)

        if keras.__version__.startswith("2."):
            keras2 = keras
        else:
            old = inscope.load_v1(folder)
            fine_tune(keras, keras3_layer(old), old)
            keras2 = importlib.util.find_spec("tf_keras") and importlib.import_module("tf_keras")

        if keras2:
            old = inscope.load_v1(folder)
            fine_tune(keras2, keras2_layer(keras2, old), old)


if __name__ == "__main__":
    main()
