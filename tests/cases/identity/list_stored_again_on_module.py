"""A plain list is stored on a module again and again, while a loop fills it."""

import tensorflow as tf


class Recorder(tf.Module):
    def __init__(self):
        self.rows = []

    @tf.function
    def on_each_trip(self, n):
        rows = []
        self.rows = rows
        for i in tf.range(n):
            rows.append(i * 2)
            self.rows = rows
        return len(self.rows)

    @tf.function
    def in_a_branch(self, n):
        rows = [n]
        self.rows = rows
        if n > 1:
            rows.append(n + 1)
            self.rows = rows
        self.rows.append(n + 2)
        return len(rows)


def run():
    recorder, seen = Recorder(), []
    for method in (recorder.on_each_trip, recorder.in_a_branch):
        for n in (3, 0, 2):
            seen.append((int(method(tf.constant(n))), list(recorder.rows)))
    return seen
