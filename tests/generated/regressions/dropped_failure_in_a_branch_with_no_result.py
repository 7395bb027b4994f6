# ruff: noqa: SIM102, SIM202 (the nested branches are the point)
import collections

import tensorflow as tf


class Box(tf.Module):
    def __init__(self):
        self.window = collections.deque([tf.ones([])], maxlen=3)


box = Box()
other = box
global_real = tf.constant(0.25)
store = {"count": 3}


@tf.function
def main(x, n, xs):
    local_count = 2
    if (other.window[0] if len(other.window) > 1 else (global_real + local_count)) > 1.713:
        if (not (xs[: tf.constant(1)].shape[0] != 3)) or (store["count"] <= 3):
            tf.gather([1.0, 2.0, 3.0], n)
    return x, local_count


def state():
    return [box, other, global_real, store]


def drive(call):
    global global_real
    x, n = tf.constant(1.0), tf.constant(3)
    xs = tf.constant([-0.75, 1.0])
    call(main, x, n, xs)
    global_real = global_real
    x, n = tf.constant(-0.75), tf.constant(3)
    xs = tf.constant([0.5, 2.0])
    call(main, x, n, xs)
    x, n = tf.constant(1.0), tf.constant(3)
    xs = tf.constant([0.25, -1.5])
    call(main, x, n, xs)
