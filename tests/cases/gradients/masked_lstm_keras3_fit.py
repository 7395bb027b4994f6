"""Keras 3 fits an embedding, two recurrent layers and a head, with sparse gradients clipped."""

import keras
import numpy as np


def run():
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input((None,), dtype="int32"),
            keras.layers.Embedding(5, 2, mask_zero=True),
            keras.layers.SimpleRNN(2, return_sequences=True),
            keras.layers.LSTM(2, go_backwards=True),
            keras.layers.Dense(1),
        ]
    )
    model.compile(keras.optimizers.Adam(0.1, global_clipnorm=0.1), "mse")
    x = np.int32([[1, 2, 2, 0], [3, 1, 0, 0], [4, 4, 4, 1]])
    model.fit(x, np.float32([1, 0, 2]), batch_size=2, epochs=2, shuffle=False, verbose=0)
    return model.get_weights()
