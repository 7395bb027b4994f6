"""The result holds numbers in the list of a module that the call made."""

import tensorflow as tf


class Box(tf.Module):
    def __init__(self):
        self.records = [{"value": tf.constant(0.25), "step": 3}]

    @tf.function
    def main(self, x, n, xs):
        local_vector = tf.constant([2.0, 0.5])
        local_index = tf.constant(0)
        local_object = Box()
        for _ in enumerate(xs):
            if local_index <= 3:
                continue
            local_vector = tf.concat([local_vector, [tf.reduce_sum(local_vector)]], 0)
        return local_object.records, local_vector, local_index


box = Box()
other = Box()
global_real = tf.constant(0.5)
store = {"records": []}


def state():
    return [box, other, global_real, store]


def drive(call):
    x, n = tf.constant(0.5), tf.constant(0)
    xs = tf.constant([0.5])
    call(box.main, x, n, xs)
    store["records"].append({"value": global_real, "step": 3})
    x, n = tf.constant(1.0), tf.constant(1)
    xs = tf.constant([2.0])
    call(other.main, x, n, xs)
    x, n = tf.constant(-0.75), tf.constant(2)
    xs = tf.constant([0.5])
    with tf.GradientTape() as tape:
        tape.watch([x, xs])
        results = [call(box.main, x, n, xs), call(box.main, x, n, xs)]
        leaves = tf.nest.flatten([results, global_real])
        floats = [leaf for leaf in leaves if tf.is_tensor(leaf) and leaf.dtype.is_floating]
        loss = x + sum(tf.reduce_sum(tf.sin(leaf)) for leaf in floats)
    call(tape.gradient, loss, [x, xs], None, "zero")
