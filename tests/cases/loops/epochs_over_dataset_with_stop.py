"""Epoch and batch loops nest over a dataset of dicts, with validation and an early stop."""

import numpy as np
import tensorflow as tf


@tf.function
def fit(w, train, held_out, epochs):
    history = {"train": [], "held_out": []}
    steps = 0
    for epoch in tf.range(epochs):
        losses = []
        for batch in train.take(3):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((w * batch["x"] - batch["y"]) ** 2)
            w.assign_sub(0.1 / (1 + 0.1 * steps) * tape.gradient(loss, w))
            losses.append(loss)
            steps += 1
        history["train"].append(tf.reduce_mean(losses))
        history["held_out"].append(sum(tf.reduce_sum((w * b["x"] - b["y"]) ** 2) for b in held_out))
        if epoch > 0 and history["held_out"][-2] - history["held_out"][-1] < 0.3:
            break
    return history, steps


def run():
    x = np.random.randn(7).astype("float32")
    data = tf.data.Dataset.from_tensor_slices({"x": x, "y": 2 * x}).batch(2)
    w = tf.Variable(0.0)
    return fit(w, data, data.skip(2), tf.constant(9)), fit(w, data, data, tf.constant(1)), w
