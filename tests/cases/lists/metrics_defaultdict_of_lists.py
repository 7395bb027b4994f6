"""A dataset loop logs named values into a defaultdict of lists and averages them."""

import collections

import numpy as np
import tensorflow as tf


@tf.function
def evaluate(data):
    logs = collections.defaultdict(list)
    for step, (x, y) in enumerate(data):
        for name, value in {"mae": tf.abs(x - y), "mse": (x - y) ** 2}.items():
            logs[name].append(tf.reduce_mean(value))
        if step % 2 == 0:
            logs["peak"].append(tf.reduce_max(x))
    return {f"val_{k}": sum(v) / len(v) for k, v in sorted(logs.items())}


def run():
    x = np.random.randn(11, 2).astype("float32")
    data = tf.data.Dataset.from_tensor_slices((x, x**2))
    return [evaluate(data.batch(n)) for n in (2, 4, 20)]
