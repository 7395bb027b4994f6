"""The text of a dict's items and values is that of a view, as it was at that moment."""

import tensorflow as tf


def run():
    log = []

    @tf.function
    def step(x):
        totals, sizes = {"loss": x * 2}, {"width": 3}
        log.append(f"{totals.items()} {sizes.values()} {[sizes.items()]}")
        totals["loss"] = x

    step(tf.constant(1))
    step(tf.constant(2))
    return log
