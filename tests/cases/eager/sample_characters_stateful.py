"""Characters are sampled from a stateful Keras 2 GRU, looked up in a NumPy array and joined."""

import numpy as np
import tensorflow as tf
import tf_keras

COMPILE = ["Scribe.write"]
MAX_TRACES = 14
LETTERS = np.array(list("aeinst "))
CODES = {letter: code for code, letter in enumerate(LETTERS)}


class Scribe:
    def __init__(self):
        layers = tf_keras.layers
        self.net = tf_keras.Sequential(
            [
                layers.Embedding(len(LETTERS), 5, batch_input_shape=(1, 1)),
                layers.GRU(6, stateful=True, unroll=True),
                layers.Dense(len(LETTERS)),
            ]
        )
        self.dice = tf.random.Generator.from_seed(9)
        self.pages = []

    def write(self, first, heat):
        self.net.reset_states()
        code, letters = CODES[first], [first]
        for _ in range(8):
            scores = self.net(tf.reshape(code, (1, 1)))[0] / heat
            luck = -tf.math.log(-tf.math.log(self.dice.uniform(scores.shape, 1e-6)))
            code = tf.argmax(scores + luck).numpy()
            letters.append(LETTERS[code])
        self.pages.append("".join(letters).title())


def run():
    tf_keras.utils.set_random_seed(7)
    scribe = Scribe()
    for first in "ssststs":
        scribe.write(first, tf.constant(0.3))
    return scribe.pages, scribe.net.layers[1].states[0], scribe.dice.state
