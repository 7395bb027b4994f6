"""A string that changes on every call is parsed, and the program handles those that are no
number.
"""

import tensorflow as tf

MAX_TRACES = 12
setting = {"rate": ""}


@tf.function
def forward(x):
    try:
        return x * float(setting["rate"])
    except ValueError:
        return -x


def run():
    seen = []
    for setting["rate"] in ("1", "2", "3", "4", "5", "6", "off", "7", "none", "8"):
        seen.append(forward(tf.constant(1.0)))
    return seen
