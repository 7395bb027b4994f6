"""A tensor loop rebinds a slot to a copy of the dict that it held."""

import tensorflow as tf

store = {"table": {"b": tf.ones([]), "a": tf.zeros([])}}


@tf.function
def main(n):
    for _ in tf.range(n):
        store["table"] = dict(store["table"])
    store["table"].pop("a", None)


def state():
    return [store]


def drive(call):
    for n in (0, 0, 2):
        call(main, tf.constant(n))
        store["table"].setdefault("a", tf.constant(1.0))
