"""A model with dropout and noise is fitted under one seed."""

import numpy as np
import tf_keras as keras


def run():
    keras.utils.set_random_seed(2)
    x = np.random.randn(10, 4).astype("float32")
    layers = [keras.Input((4,)), keras.layers.GaussianNoise(0.3), keras.layers.Dense(6)]
    model = keras.Sequential([*layers, keras.layers.Dropout(0.5), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    return model.fit(x, x[:, :1], batch_size=4, epochs=2, shuffle=False, verbose=0).history
