"""A callback anneals the rate of a built-in Dropout and a noise level on every batch."""

import keras
import numpy as np

MAX_TRACES = 12


def run():
    keras.utils.set_random_seed(0)
    drop, noise = keras.layers.Dropout(0.5, seed=1), keras.layers.GaussianNoise(0.3, seed=2)
    model = keras.Sequential([keras.Input((2,)), noise, drop, keras.layers.Dense(1)])
    model.compile("sgd", "mse")

    def anneal(batch, logs):
        drop.rate *= 0.95
        noise.stddev *= 0.9

    x = np.random.randn(60, 2).astype("float32")
    callback = keras.callbacks.LambdaCallback(on_train_batch_end=anneal)
    return model.fit(x, x[:, :1], 2, 1, 0, [callback], shuffle=False).history, model.get_weights()
