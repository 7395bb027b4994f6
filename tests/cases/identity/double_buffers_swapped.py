"""Two buffer objects swap roles on every call, and an outside alias follows one."""

import tensorflow as tf

MAX_TRACES = 8


class Buffer:
    def __init__(self, value):
        self.value, self.writes = tf.constant(value), 0


class Field:
    def __init__(self):
        self.front, self.back = Buffer([1.0, 0.0, 0.0]), Buffer([0.0, 0.0, 0.0])

    @tf.function
    def step(self):
        self.back.value = 0.5 * (self.front.value + tf.roll(self.front.value, 1, 0))
        self.back.writes += 1
        self.front, self.back = self.back, self.front


def run():
    field = Field()
    first, seen = field.front, []
    for _ in range(15):
        field.step()
        seen.append((field.front is first, first.value, first.writes))
    return seen
