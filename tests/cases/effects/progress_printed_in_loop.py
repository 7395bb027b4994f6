"""A training loop prints formatted progress on every second step."""

import contextlib
import io

import tensorflow as tf


@tf.function
def fit(x, n):
    for step in tf.range(n):
        x = x * 0.5
        if step % 2 == 0:
            print(f"step {int(step):03d} loss {float(x):.4f}", end=";\n")
    print("done after %d steps: %.2f" % (n, x))
    return x


def run():
    with contextlib.redirect_stdout(io.StringIO()) as output:
        out = [fit(tf.constant(3.0), tf.constant(n)) for n in (5, 0, 2)]
    return out, output.getvalue()
