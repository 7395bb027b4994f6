"""An object changes class as a state machine, and gains an instance override."""

import tensorflow as tf

REFUSED = "unknown-call"


class Warm:
    def step(self, x):
        self.n += 1
        if self.n % 3 == 0:
            self.__class__ = Cold
        return x + self.n


class Cold:
    def step(self, x):
        self.__class__ = Warm
        return -x


def run():
    machine = Warm()
    machine.n = 0
    step = tf.function(lambda x: machine.step(x))
    out = [step(tf.constant(1.0)) for _ in range(9)]
    machine.step = lambda x: x * 100
    return out, step(tf.constant(1.0)), type(machine).__name__
