"""A memmap, a masked array and a matrix are changed between calls that read them."""

import tempfile

import numpy as np
import tensorflow as tf

REFUSED = "unknown-value"


def run():
    with tempfile.NamedTemporaryFile() as file:
        buffer = np.memmap(file, np.float32, "w+", shape=(2,))
        masked = np.ma.array([1.0, 2.0, 9.0], mask=[0, 0, 1])
        matrix = np.matrix([[1.0, 2.0]])

        @tf.function
        def step(x):
            return x * float(np.sum(buffer)), x * float(masked.mean()), tf.constant(matrix)

        seen = []
        for _ in range(3):
            seen.append([part.numpy().copy() for part in step(tf.constant(1.0))])
            buffer += 1
            masked += 1
            matrix += 1
        return seen
