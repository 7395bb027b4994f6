"""A callback changes label smoothing, the noise level and BN momentum on each batch."""

import numpy as np
import tf_keras as keras

MAX_TRACES = 16


def run():
    keras.utils.set_random_seed(1)
    x = np.random.randn(80, 3).astype("float32")
    y = np.eye(3, dtype="float32")[x.argmax(1)]
    bn = keras.layers.BatchNormalization()
    m = keras.Sequential([keras.Input((3,)), keras.layers.Dense(3), bn, keras.layers.Softmax()])

    class Smooth(keras.losses.Loss):
        eps = 0.3

        def call(self, t, p):
            return keras.losses.categorical_crossentropy(t, p, label_smoothing=self.eps)

    loss = Smooth()
    m.compile("sgd", loss)

    def end(b, logs):
        loss.eps *= 0.95
        bn.momentum = 1 - 1 / (b + 2)

    h = m.fit(
        x,
        y,
        batch_size=2,
        callbacks=[keras.callbacks.LambdaCallback(on_train_batch_end=end)],
        shuffle=False,
        verbose=0,
    )
    return h.history, m.get_weights()
