"""A scope is kept on a stack in a subclass of threading.local, and in a context variable."""

import contextlib
import contextvars
import threading

import tensorflow as tf


class Scopes(threading.local):
    def __init__(self):
        self.stack = [1.0]


scopes, offset = Scopes(), contextvars.ContextVar("offset", default=0.5)


@contextlib.contextmanager
def scaled_by(rate):
    scopes.stack.append(rate)
    token = offset.set(offset.get() + 1)
    try:
        yield
    finally:
        offset.reset(token)
        scopes.stack.pop()


@tf.function
def forward(x):
    with scaled_by(3.0):
        x = x * scopes.stack[-1] + offset.get()
    return x * vars(scopes)["stack"][-1] + offset.get()


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
