"""A step joins a full batch to a state of fixed size, and averages any batch."""

import tensorflow as tf


def run():
    w, state = tf.Variable([[1.0], [2.0]]), tf.ones([3, 1])

    @tf.function(input_signature=[tf.TensorSpec([None, 1])])
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(x * w[0])
            if x.shape[0] == 3:
                loss += tf.reduce_sum(tf.concat([x, state], 1) @ w)
        return loss, tape.gradient(loss, w), tf.zeros_like(x)

    @tf.function
    def epoch(data):
        return [step(x) for x in data]

    rows = tf.range(5.0)[:, None]
    with tf.GradientTape() as tape:
        outer = step(rows[:2])[0] + step(rows[:3])[0]
    return (
        step(rows[:3]),
        step(rows[:2]),
        epoch(tf.data.Dataset.from_tensor_slices(rows).batch(3)),
        tape.gradient(outer, w),
    )
