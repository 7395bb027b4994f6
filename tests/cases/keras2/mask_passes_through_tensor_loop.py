"""An implicit mask survives a tensor loop over a shared layer."""

import numpy as np
import tensorflow as tf
import tf_keras as keras


class Net(keras.Model):
    def __init__(self):
        super().__init__()
        self.embed = keras.layers.Embedding(6, 2, mask_zero=True)
        self.mix = keras.layers.Dense(2, bias_initializer="ones")
        self.pool = keras.layers.GlobalAveragePooling1D()

    def call(self, tokens):
        h = self.embed(tokens)
        for _ in tf.range(tokens[0, 0]):
            h = self.mix(h)
        return self.pool(h)


def run():
    keras.utils.set_random_seed(0)
    model = Net()
    x = np.array([[1, 2, 3, 0], [4, 5, 0, 0], [2, 2, 1, 3], [1, 0, 0, 0]])
    model(x)
    return model.predict(x, batch_size=2, verbose=0)
