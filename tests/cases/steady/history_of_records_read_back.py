"""A history of dicts is read by comprehension and by a loop on every call."""

import tensorflow as tf

MAX_TRACES = 10
history = []


@tf.function
def step(x):
    history.append({"step": len(history), "loss": x * x})
    smooth = 0.0
    for record in history:
        smooth = 0.9 * smooth + 0.1 * record["loss"] * record["step"]
    return smooth, min(r["loss"] for r in history), tf.stack([r["loss"] for r in history[-3:]])


def run():
    return [step(tf.constant(i / 7 - 2)) for i in range(30)]
