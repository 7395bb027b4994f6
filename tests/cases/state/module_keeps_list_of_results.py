"""A module's list of tensors is made anew by each call, and can then grow and be saved."""

import tempfile

import tensorflow as tf


class Stack(tf.Module):
    @tf.function
    def __call__(self, x):
        self.outputs = [x]
        for _ in range(3):
            self.outputs.append(self.outputs[-1] * 2)
        return self.outputs[-1]


def run():
    stack = Stack()
    results = [stack(tf.constant(x)) for x in (1.0, 2.0, 3.0)]
    stack.outputs.append(tf.Variable(7.0))
    with tempfile.TemporaryDirectory() as folder:
        path = tf.train.Checkpoint(stack=stack).save(f"{folder}/state")
        saved = [name for name, _ in tf.train.list_variables(path)]
    return results, list(stack.outputs), len(stack.variables), saved
