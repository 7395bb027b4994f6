"""A singledispatch function and partials walk a nest and count its leaves."""

import functools

import tensorflow as tf

leaves = {"n": 0}


@functools.singledispatch
def clip(value, limit):
    leaves["n"] += 1
    if tf.norm(value) > limit:
        value = value * limit / tf.norm(value)
    return value


@clip.register
def _(value: dict, limit):
    return {k: clip(v, limit) for k, v in value.items()}


@clip.register
def _(value: list, limit):
    return list(map(functools.partial(clip, limit=limit), value))


def run():
    compiled = tf.function(functools.partial(clip, limit=2.0))
    nests = [{"a": [tf.fill([2], k), tf.ones(1)], "b": tf.fill([3], -k)} for k in (1.0, 3.0, 0.1)]
    return [compiled(nest) for nest in nests], leaves
