"""A window is rebuilt by concatenating and slicing, and a tuple grows."""

import tensorflow as tf

MAX_TRACES = 10


class Window:
    def __init__(self):
        self.items, self.everything = [], ()

    @tf.function
    def add(self, x):
        self.items = [*self.items, x][-20:]
        self.everything += (x,)
        return tf.add_n(self.items), tf.reduce_max(self.everything)


def run():
    window = Window()
    return [window.add(tf.constant(i % 9.0)) for i in range(35)], window.items, window.everything
