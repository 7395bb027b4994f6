"""A Lambda layer, an activation and a regularizer read settings that change between epochs."""

import keras
import numpy as np
from keras import ops

settings = {"beta": 1.0, "l2": 0.0, "shift": 0.0}


def swish(x):
    return x * ops.sigmoid(settings["beta"] * x)


def penalty(w):
    return settings["l2"] * ops.sum(w**2)


def run():
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input((2,)),
            keras.layers.Lambda(lambda x: x + settings["shift"]),
            keras.layers.Dense(2, swish, kernel_regularizer=penalty),
        ]
    )

    def scaled_error(y, p):
        return ops.abs(y - p) * settings["beta"]

    def change(epoch, logs):
        settings[list(settings)[epoch % 3]] += 0.5

    model.compile("sgd", "mse", metrics=[scaled_error])
    x = np.random.randn(4, 2).astype("float32")
    callback = keras.callbacks.LambdaCallback(on_epoch_end=change)
    return model.fit(x, x, 2, 5, 0, [callback], shuffle=False).history
