"""The program's own dict, returned in a tuple with a number, is that dict and not a copy."""

import tensorflow as tf

totals = {"calls": 0}


@tf.function
def count():
    totals["calls"] += 1
    return totals, 1


def run():
    return [(int(own["calls"]), own is totals) for own, _ in (count() for _ in range(3))]
