"""TensorLy unfolds a tensor and multiplies along its modes, on the TensorFlow backend."""

import tensorflow as tf
import tensorly

tensorly.set_backend("tensorflow")


@tf.function
def project(x, matrix):
    return tensorly.norm(tensorly.unfold(tensorly.tenalg.mode_dot(x, matrix, 1), 0))


def run():
    return [project(tf.random.stateless_normal([2, 3, 2], [k, 1]), tf.eye(3)) for k in range(3)]
