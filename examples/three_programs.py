"""Three programs that work eagerly: what plain TensorFlow makes of each, and what inscope does.

None of them mentions inscope. The Keras one is written for Keras 2, so from TensorFlow 2.16 on it
needs the `keras2` extra.
"""

import os
import warnings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import tensorflow as tf

import inscope

try:
    import tf_keras as keras
except ImportError:
    import keras


def counter():
    """A tensor attribute that each call advances."""

    class Counter:
        def __init__(self):
            self.count = tf.constant(0)

        @tf.function
        def tick(self):
            self.count += 1
            return self.count

    clock = Counter()
    return [int(clock.tick()) for _ in range(3)]


def tensor_arrays():
    """A list of TensorArrays, written in a tensor loop."""

    @tf.function
    def powers(n):
        arrays = [tf.TensorArray(tf.int32, size=n) for _ in range(2)]
        for i in tf.range(n):
            for k in range(2):
                arrays[k] = arrays[k].write(i, i ** (k + 1))
        return [array.stack() for array in arrays]

    return [row.numpy().tolist() for row in powers(tf.constant(4))]


def cell_loss():
    """`add_loss` in an RNN cell, under `fit`."""

    class Cell(keras.layers.Layer):
        state_size = 1

        def build(self, input_shape):
            self.gain = self.add_weight(name="gain", shape=(), initializer="ones")

        def call(self, inputs, states):
            state = states[0] + self.gain * inputs
            self.add_loss(tf.reduce_mean(tf.square(state)))
            return state, [state]

    class Model(keras.Model):
        def __init__(self):
            super().__init__()
            self.rnn = keras.layers.RNN(Cell())

        def call(self, inputs):
            return self.rnn(inputs)

    model = Model()
    model.compile(keras.optimizers.SGD(0.01), "mse", jit_compile=False)
    x, y = np.ones([4, 3, 1], np.float32), np.zeros([4, 1], np.float32)
    return [round(loss, 2) for loss in model.fit(x, y, epochs=3, verbose=0).history["loss"]]


def eagerly(program):
    tf.config.run_functions_eagerly(True)
    try:
        return program()
    finally:
        tf.config.run_functions_eagerly(False)


def in_plain_tensorflow(program):
    try:
        return program()
    except Exception as error:
        if "is out of scope" in str(error):
            return f"{type(error).__name__}: ... is out of scope and cannot be used here"
        return f"{type(error).__name__}: {str(error).strip().splitlines()[0][:70]}"


def main():
    warnings.filterwarnings("ignore", "Even though")  # tf.data, on being asked to run eagerly
    for program in (counter, tensor_arrays, cell_loss):
        expected, plain = eagerly(program), in_plain_tensorflow(program)
        with inscope.enable(strict=True):
            compiled = program()
        print(program.__doc__)
        print("  eager:      ", expected)
        print("  tf.function:", plain)
        print("  inscope:    ", compiled)
        assert compiled == expected != plain


if __name__ == "__main__":
    main()
