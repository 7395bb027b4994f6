"""A callback lowers the norm that the optimizer clips to, on each batch."""

import keras
import numpy as np

MAX_TRACES = 14


def run():
    keras.utils.set_random_seed(1)
    x = np.random.randn(50, 2).astype("float32")
    m = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
    opt = keras.optimizers.SGD(0.05, momentum=0.9, clipnorm=1.0, weight_decay=0.1)
    m.compile(opt, "mse")

    def end(b, logs):
        opt.clipnorm *= 0.98

    return m.fit(
        x,
        x[:, :1],
        batch_size=2,
        callbacks=[keras.callbacks.LambdaCallback(on_train_batch_end=end)],
        shuffle=False,
        verbose=0,
    ).history, m.get_weights()
