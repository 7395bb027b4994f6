"""Each thread keeps its own running total, and a context variable holds the gain."""

import contextvars
import threading

import tensorflow as tf

local = threading.local()
gain = contextvars.ContextVar("gain", default=1.0)


@tf.function
def add(x):
    local.total = getattr(local, "total", 0.0) + x * gain.get()
    return local.total


def run():
    out = []

    def work(k):
        gain.set(k)
        out.append([add(tf.constant(1.0)) for _ in range(3)])

    work(2.0)
    for k in (3.0, 5.0):
        thread = threading.Thread(target=work, args=(k,))
        thread.start()
        thread.join()
    work(7.0)
    return out
