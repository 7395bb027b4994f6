"""Compiled methods call their compiled parents, and a compiled property and classmethod count."""

import tensorflow as tf


class Base(tf.Module):
    made = 0

    def __init__(self):
        self.calls = []

    @tf.function
    def step(self, x):
        self.calls.append("base")
        return x + 1

    @classmethod
    @tf.function
    def count(cls, x):
        cls.made += 1
        return x * cls.made

    @property
    @tf.function
    def size(self):
        return len(self.calls)


class Child(Base):
    @tf.function(jit_compile=True)
    def step(self, x):
        self.calls.append("child")
        return super().step(self.count(x)) * 2


def run():
    base, child = Base(), Child()
    out = [m.step(tf.constant(1.0)) for m in (base, child, child, base, child)]
    return out, list(child.calls), child.size, Base.count(tf.constant(1.0)), Base.made, Child.made
