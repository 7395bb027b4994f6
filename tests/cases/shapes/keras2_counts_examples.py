"""A custom train_step counts the examples that it has seen."""

import numpy as np
import tf_keras as keras


class Counting(keras.Sequential):
    seen = 0

    def train_step(self, data):
        x, _ = data
        assert x.shape[0] <= 4
        self.seen += x.shape[0]
        return super().train_step(data)


def run():
    keras.utils.set_random_seed(1)
    x = np.random.randn(10, 3).astype("float32")
    model = Counting([keras.Input((3,)), keras.layers.Dense(3)])
    model.compile("sgd", "mse")
    model.fit(x, x, batch_size=4, epochs=2, shuffle=False, verbose=0)
    return model.seen
