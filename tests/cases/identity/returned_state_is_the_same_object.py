"""A function returns its own history, argument and self, which the caller then changes."""

import tensorflow as tf


class Log:
    def __init__(self):
        self.items, self.totals = [], {"sum": tf.zeros([])}

    @tf.function
    def add(self, x, extra):
        self.items.append(x)
        self.totals["sum"] += x
        extra["last"] = x
        self.extra = extra
        return self, self.items, self.totals, extra


def run():
    log, seen = Log(), []
    for i in range(3):
        extra = {}
        same, items, totals, back = log.add(tf.constant(i + 1.0), extra)
        seen.append((same is log, items is log.items, totals is log.totals, back is extra))
        seen.append(log.extra is extra)
        items.append(tf.constant(-1.0))
    return seen, log.items, log.totals
