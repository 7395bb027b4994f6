"""A callback edits a NumPy pruning mask in place and changes loss settings."""

import keras
import numpy as np


class Pruned(keras.layers.Dense):
    def build(self, shape):
        super().build(shape)
        self.keep = np.ones(self.kernel.shape, "float32")

    def call(self, x):
        return x @ (self.kernel * self.keep) + self.bias


def run():
    keras.utils.set_random_seed(0)
    penalty, loss = keras.regularizers.L2(0.01), keras.losses.CategoricalCrossentropy(True)
    layer, scale = Pruned(3, kernel_regularizer=penalty), keras.layers.Rescaling(np.ones(2))
    model = keras.Sequential([keras.Input((2,)), scale, layer])
    model.compile(keras.optimizers.SGD(0.1), loss)

    def change(epoch, logs):
        if epoch == 0:
            layer.keep[0, 1] = 0.0
        elif epoch == 1:
            penalty.l2 = 0.5
        elif epoch == 2:
            model.optimizer.clipnorm = 0.01
        elif epoch == 3:
            scale.scale[0] = 3.0

    x = np.random.randn(4, 2).astype("float32")
    callback = keras.callbacks.LambdaCallback(on_epoch_end=change)
    return model.fit(x, np.eye(3)[[0, 1, 2, 0]], 4, 5, 0, [callback], shuffle=False).history
