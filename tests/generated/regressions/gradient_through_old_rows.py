"""A tape outside sees the gradient through tensors that an earlier call put in a list of lists."""

import tensorflow as tf

rows = [[tf.constant(-0.75)], []]


@tf.function
def main(x):
    rows[-1].append(x)
    return sum(sum(row) for row in rows)


def state():
    return [rows]


def drive(call):
    for _ in range(2):
        call(main, tf.constant(0.5))
    x = tf.constant(1.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        loss = call(main, x) + call(main, x)
    call(tape.gradient, loss, x)
