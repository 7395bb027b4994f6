"""Fast weights in a dict adapt in a tensor loop and the outer gradient passes through."""

import tensorflow as tf


@tf.function
def meta_gradient(params, x, steps):
    with tf.GradientTape() as outer:
        fast, losses = dict(params), []
        for _ in tf.range(steps):
            with tf.GradientTape() as inner:
                inner.watch(fast)
                loss = tf.reduce_mean((tf.tanh(fast["w"] * x) + fast["b"] - x**2) ** 2)
            grads = inner.gradient(loss, fast)
            for name in fast:
                fast[name] = fast[name] - 0.1 * grads[name]
            losses.append(loss)
        total = losses[-1] + 0.1 * tf.add_n(losses)
    return total, outer.gradient(total, params)


def run():
    params = {"w": tf.Variable(0.7), "b": tf.Variable(0.1)}
    return [meta_gradient(params, tf.constant([0.5, -1.0]), tf.constant(n)) for n in (1, 3)]
