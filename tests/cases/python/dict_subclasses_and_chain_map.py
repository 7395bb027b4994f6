"""State lives in a UserDict, a dict with __missing__, a ChainMap and a list subclass."""

import collections

import tensorflow as tf


class Zeros(dict):
    def __missing__(self, key):
        return tf.zeros([])


class Doubling(collections.UserDict):
    def __setitem__(self, key, value):
        super().__setitem__(key, 2 * value)


class Series(list):
    def mean(self):
        return sum(self) / len(self)


defaults = {"rate": 0.5}
config, sums, doubled, series = collections.ChainMap({}, defaults), Zeros(), Doubling(), Series()


@tf.function
def step(xs):
    for x in xs:
        sums["x"] += x * config["rate"]
        doubled["last"] = x
        series.append(sums["x"])
    return series.mean()


def run():
    xs = tf.constant([1.0, 2.0])
    out = [step(xs)]
    defaults["rate"] = 2.0
    out.append(step(xs))
    config["rate"] = -1.0
    return out, step(xs), sums, doubled, series
