"""An early-stopping helper keeps the best loss, a patience counter and a copy of the weights."""

import math

import tensorflow as tf


class Stopper:
    def __init__(self, patience):
        self.patience, self.wait, self.best = patience, 0, math.inf
        self.snapshot, self.stopped = None, False

    def update(self, loss, weights):
        if loss < self.best:
            self.best, self.wait = loss, 0
            self.snapshot = [tf.identity(w) for w in weights]
        else:
            self.wait += 1
            if self.wait >= self.patience:
                self.stopped = True
        return self.stopped


def run():
    w, stopper = tf.Variable([1.0, 2.0]), Stopper(2)

    @tf.function
    def step(loss):
        w.assign_add([0.5, 0.25])
        return stopper.update(loss, [w])

    seen = []
    for loss in (3.0, 2.0, 2.5, 1.0, 1.5, 1.7, 0.2):
        seen.append((bool(step(tf.constant(loss))), stopper.wait, type(stopper.wait).__name__))
    return seen, stopper.best, stopper.snapshot, stopper.stopped is True
