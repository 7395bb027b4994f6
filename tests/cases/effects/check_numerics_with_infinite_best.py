"""A running minimum starts at float("inf") while enable_check_numerics is on."""

import tensorflow as tf

REFUSED = "eager-only"


def run():
    tf.debugging.enable_check_numerics()

    @tf.function
    def lowest(losses):
        best = float("inf")
        for loss in losses:
            if loss < best:
                best = loss
        return best

    return lowest(tf.constant([3.0, 1.0, 2.0]))
