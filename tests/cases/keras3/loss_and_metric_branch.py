"""A loss branches on a tensor and a metric loops over samples, with validation data."""

import keras
import numpy as np
from keras import ops


class Robust(keras.losses.Loss):
    def __init__(self):
        super().__init__()
        self.delta, self.clipped = 1.0, 0

    def call(self, y, p):
        error = ops.abs(y - p)
        if ops.mean(error) > self.delta:
            self.clipped += 1
            return ops.mean(error, -1)
        return ops.mean(error**2, -1)


class Streak(keras.metrics.Metric):
    def __init__(self):
        super().__init__(name="streak")
        self.reset_state()

    def reset_state(self):
        self.current = self.longest = 0

    def update_state(self, y, p, sample_weight=None):
        for a, b in zip(y, p, strict=True):
            self.current = self.current + 1 if a[0] * b[0] > 0 else 0
            self.longest = max(self.longest, self.current)

    def result(self):
        return self.longest


def run():
    keras.utils.set_random_seed(0)
    model, loss = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)]), Robust()
    model.compile(keras.optimizers.SGD(0.2), loss, metrics=[Streak()])
    x = np.random.randn(14, 2).astype("float32")
    y = x[:, :1] * 2
    history = model.fit(x, y, 4, 3, 0, validation_data=(x[:6], y[:6]), shuffle=False)
    return history.history, loss.clipped
