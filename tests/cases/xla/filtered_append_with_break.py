"""An XLA function appends under a condition, breaks early and updates a counter."""

import tensorflow as tf


class Picker:
    seen = 0

    @tf.function(jit_compile=True)
    def __call__(self, xs):
        kept = []
        for x in xs:
            self.seen += 1
            if x > 5.0:
                break
            if x > 0.0:
                kept.append(x * x)
        return sum(kept, tf.zeros([])), len(kept), kept


def run():
    picker = Picker()
    rows = ([1.0, -1, 2, 9, 3], [7.0, 1, 1, 1, 1], [1.0, 2, 3, 4, 5])
    return [picker(tf.constant(row)) for row in rows], picker.seen
