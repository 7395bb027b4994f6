"""An old record that is returned is the program's own, and its numbers stay numbers."""

import tensorflow as tf

MAX_TRACES = 8

records = []


@tf.function
def pick(index):
    total = sum(record["loss"] for record in records)
    return records[index], total


def run():
    seen = []
    for step in range(16):
        records.append({"loss": tf.constant(0.5 * step), "step": step})
        record, total = pick(tf.constant(step // 2))
        seen.append((record is records[step // 2], type(record["step"]).__name__, total))
    return seen
