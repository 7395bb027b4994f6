"""Ring buffers of tensors, numbers and tuples are stored into by position, and then read whole."""

import tensorflow as tf

MAX_TRACES = 6
SIZE = 20


class Windows:
    def __init__(self):
        self.position = 0
        self.tensors = [tf.zeros([2])] * SIZE
        self.numbers = [0.0] * SIZE
        self.pairs = [(tf.zeros([]), 0)] * SIZE

    @tf.function
    def step(self, x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            self.tensors[self.position] = x * x
            self.tensors[self.position - 1] = x
            mean = tf.reduce_mean(tf.stack(self.tensors))
        self.numbers[self.position] = self.position / 7
        self.pairs[self.position] = (x[0], self.position)
        self.position = (self.position + 3) % SIZE
        late = [value for value, position in self.pairs if position > 10]
        return mean, tape.gradient(mean, x), sum(self.numbers), len(late), self.numbers[2:5]


def run():
    windows = Windows()
    results = [windows.step(tf.constant([step / 10, 1.0])) for step in range(50)]
    return results, windows.tensors, windows.numbers, windows.pairs
