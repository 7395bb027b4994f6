"""A child reaches its parent by a weak reference and caches in a WeakKeyDictionary."""

import weakref

import tensorflow as tf

cache = weakref.WeakKeyDictionary()


class Parent:
    def __init__(self):
        self.total, self.child = 0.0, Child(self)


class Child:
    def __init__(self, parent):
        self.parent = weakref.ref(parent)

    @tf.function
    def report(self, x):
        self.parent().total += x
        cache[self] = cache.get(self, 1.0) * x
        return cache[self]


def run():
    a, b = Parent(), Parent()
    out = [p.child.report(tf.constant(x)) for p, x in ((a, 2.0), (b, 3.0), (a, 4.0), (b, 5.0))]
    return out, a.total, b.total
