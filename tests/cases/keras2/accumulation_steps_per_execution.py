"""train_step accumulates gradients in a list on self, two steps per execution."""

import numpy as np
import tensorflow as tf
import tf_keras as keras


class Accumulating(keras.Sequential):
    pending, count = None, 0

    def train_step(self, data):
        x, y = data
        with tf.GradientTape() as tape:
            p = self(x, training=True)
            loss = self.compiled_loss(y, p, regularization_losses=self.losses)
        grads = tape.gradient(loss, self.trainable_variables)
        if self.pending is None:
            self.pending = grads
        else:
            self.pending = [a + b for a, b in zip(self.pending, grads, strict=True)]
        self.count += 1
        if self.count % 3 == 0:
            self.optimizer.apply_gradients(zip(self.pending, self.trainable_variables, strict=True))
            self.pending = None
        self.compiled_metrics.update_state(y, p)
        return {m.name: m.result() for m in self.metrics}


def run():
    keras.utils.set_random_seed(0)
    model = Accumulating([keras.Input((2,)), keras.layers.Dense(1, kernel_regularizer="l2")])
    model.compile(keras.optimizers.Adam(0.1), "mse", ["mae"], steps_per_execution=2)
    x = np.random.randn(16, 2).astype("float32")
    history = model.fit(x, x[:, :1], 2, 2, 0, shuffle=False)
    return history.history, model.get_weights(), model.count, list(model.pending)
