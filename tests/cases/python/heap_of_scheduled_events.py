"""A heap and a sorted list of Python times schedule tensor payloads."""

import bisect
import heapq

import tensorflow as tf


class Scheduler:
    def __init__(self):
        self.now, self.heap, self.times = 0, [], []

    @tf.function
    def tick(self, x):
        self.now += 1
        heapq.heappush(self.heap, (self.now + 3 - self.now % 3, self.now, x))
        bisect.insort(self.times, -self.now)
        due = tf.zeros([])
        while self.heap and self.heap[0][0] <= self.now:
            due += heapq.heappop(self.heap)[2]
        return due


def run():
    scheduler = Scheduler()
    return [scheduler.tick(tf.constant(i + 1.0)) for i in range(7)], vars(scheduler)
