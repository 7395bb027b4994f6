"""SILENTLY WRONG: own state, returned in a tuple with a number, comes back as a stale copy.

`as_tensors` runs over the result before the stores do, and copies the old dict.
"""

import tensorflow as tf

totals = {"calls": 0}


@tf.function
def count():
    totals["calls"] += 1
    return totals, 1


def run():
    return [(int(own["calls"]), own is totals) for own, _ in (count() for _ in range(3))]
