"""Under XLA, a loop reads the last item of the list that it extends."""

import tensorflow as tf


@tf.function(jit_compile=True)
def running_totals(values):
    totals = [tf.constant(0.0)]
    for value in values:
        totals.append(totals[-1] + value)
    return tf.stack(totals)


def run():
    return running_totals(tf.ones(70))
