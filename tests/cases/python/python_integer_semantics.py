"""Floor division, remainders, shifts and rounding of Python numbers run in a tensor loop."""

import math

import tensorflow as tf


class Lcg:
    def __init__(self):
        self.state, self.drift, self.rounded = 12345, -7, 0

    @tf.function
    def advance(self, n):
        for _ in tf.range(n):
            self.state = (self.state * 1103515245 + 12345) % 2**31
            self.drift = (self.drift - (self.state >> 28)) // 2 - (-self.state % 5)
            self.rounded += round(self.drift / 2) + int(self.drift / 3) + math.ceil(self.drift / 4)
            self.rounded += (self.drift > -5) + (self.state & 3) ** 2 + divmod(self.drift, 3)[1]
            self.half = 2**self.drift


def run():
    lcg, seen = Lcg(), []
    for n in (3, 1, 6):
        lcg.advance(tf.constant(n))
        seen.append({k: repr(v) for k, v in vars(lcg).items()})
    return seen
