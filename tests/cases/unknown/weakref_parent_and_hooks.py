"""Layers hold a weak reference to their parent and run removable forward hooks."""

import collections
import weakref

import tensorflow as tf


class Block:
    def __init__(self, parent):
        self.parent, self.hooks = weakref.proxy(parent), collections.OrderedDict()

    def __call__(self, x):
        self.parent.calls += 1
        for hook in self.hooks.values():
            x = hook(x)
        return x * self.parent.gain


class Net:
    def __init__(self):
        self.calls, self.gain = 0, 2.0
        self.block = Block(self)

    @tf.function
    def __call__(self, x):
        return self.block(x)


def run():
    net, seen = Net(), []
    results = [net(tf.constant(1.0))]
    net.block.hooks["spy"] = lambda x: seen.append(x) or x + 1
    results += [net(tf.constant(1.0)), net(tf.constant(2.0))]
    del net.block.hooks["spy"]
    net.gain = 5.0
    return results, net(tf.constant(1.0)), seen, net.calls
