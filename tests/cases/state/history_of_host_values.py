"""A step stores floats, lists and arrays taken from tensors in a history of dicts."""

import tensorflow as tf

MAX_TRACES = 5
history = []


@tf.function
def step(x):
    loss = tf.reduce_sum(x**2)
    history.append(
        {
            "step": len(history),
            "loss": round(float(loss), 3),
            "x": x.numpy().tolist(),
            "top": tf.argmax(x).numpy().item(),
            "big": bool(loss > 4),
            "copy": x.numpy().copy(),
        }
    )
    return loss


def run():
    out = [step(tf.constant([i / 3, 1.0])) for i in range(12)]
    return out, history, [type(v).__name__ for v in history[-1].values()]
