"""An integrator halves or grows its Python step size by a tensor error estimate."""

import tensorflow as tf


@tf.function
def integrate(y, rate):
    t, h, rejected = 0.0, 0.5, 0
    path = [y]
    while tf.less(t, 1.0):
        h = min(h, 1.0 - t)
        full = y - h * rate * y
        half = y * (1 - 0.5 * h * rate) ** 2
        if tf.reduce_max(tf.abs(full - half)) > 0.02:
            h /= 2
            rejected += 1
            continue
        y, t = half, t + h
        path.append(y)
        h *= 2
    return tf.stack(path), rejected, t


def run():
    return [integrate(tf.constant([1.0, 0.5]), tf.constant(r)) for r in (0.1, 1.0, 3.0)]
