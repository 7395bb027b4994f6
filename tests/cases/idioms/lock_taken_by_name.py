"""A reentrant lock is taken twice with acquire and release, and a local lock is made."""

import threading

import tensorflow as tf

lock, rates = threading.RLock(), [2.0]


@tf.function
def forward(x):
    lock.acquire()
    try:
        with lock, threading.Lock():
            return x * rates[-1]
    finally:
        lock.release()


def run():
    return [forward(tf.constant([1.0, k])) for k in (2.0, 3.0, 4.0)]
