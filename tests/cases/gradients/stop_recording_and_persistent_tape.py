"""A persistent tape pauses inside a tensor loop and is asked for several gradients."""

import tensorflow as tf

REFUSED = "eager-only"


@tf.function
def gradients(w, n):
    with tf.GradientTape(persistent=True) as tape:
        h, outputs = tf.constant(1.0), []
        for _ in tf.range(n):
            with tape.stop_recording():
                scale = w * 2
            h = tf.sin(h * w) * scale
            outputs.append(h)
        first, total = outputs[0], tf.add_n(outputs)
    return tape.gradient(first, w), tape.gradient(total, w)


def run():
    w = tf.Variable(0.6)
    return [gradients(w, tf.constant(n)) for n in (1, 3)]
