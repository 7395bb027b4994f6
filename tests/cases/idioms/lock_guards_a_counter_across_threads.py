"""Threads call a function that counts its calls under a lock."""

import threading
from concurrent.futures import ThreadPoolExecutor

import tensorflow as tf


class Server:
    def __init__(self):
        self.lock, self.served = threading.Lock(), 0

    @tf.function
    def answer(self, x):
        with self.lock:
            self.served += 1
        return tf.reduce_sum(tf.matmul(x, x))


def run():
    server, x = Server(), tf.ones([40, 40])
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: server.answer(x), range(200)))
    return server.served, results[-1], server.lock.locked()
