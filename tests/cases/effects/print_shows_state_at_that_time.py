"""Printing a list, a dict and a dataclass shows them as they were at that line."""

import contextlib
import dataclasses
import io
import sys

import tensorflow as tf


@dataclasses.dataclass
class Progress:
    step: int = 0
    loss: float = 0.0


names, progress = [], Progress()


@tf.function
def step(x):
    print(names, progress, sep=" | ")
    names.append(f"s{progress.step}")
    progress.step += 1
    progress.loss = float(x)
    print(f"{progress=}", {"n": len(names), "x": x}, x.shape, x.dtype.name, file=sys.stdout)
    names.append("end")


def run():
    with contextlib.redirect_stdout(io.StringIO()) as output:
        for x in (1.5, 2.0, 4.0):
            step(tf.constant(x))
    return output.getvalue()
