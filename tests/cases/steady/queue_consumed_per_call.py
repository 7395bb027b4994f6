"""A list filled outside is drained from the front, one item a call."""

import tensorflow as tf

MAX_TRACES = 8
pending, done = [], []


@tf.function
def work(gain):
    if not pending:
        return -gain
    job = pending.pop(0)
    done.append((job["id"], job["x"] * gain))
    return gain * len(pending)


def run():
    pending.extend({"id": i, "x": tf.constant(float(i))} for i in range(25))
    return [work(tf.constant(2.0)) for _ in range(28)], done
