"""Branches in a loop raise enum flags and add tags to a set."""

import enum

import tensorflow as tf


class Alarm(enum.Flag):
    NONE = 0
    HOT = enum.auto()
    COLD = enum.auto()


class Monitor:
    def __init__(self):
        self.alarm, self.tags = Alarm.NONE, set()

    @tf.function
    def watch(self, xs):
        for x in xs:
            if x > 30:
                self.alarm |= Alarm.HOT
                self.tags.add("hot")
            elif x < 0:
                self.alarm |= Alarm.COLD
                self.tags.discard("hot")
        return xs * 2 if Alarm.COLD in self.alarm else xs


def run():
    monitor, seen = Monitor(), []
    for xs in ([5, 6], [40, 3], [2, -4], [1, 50]):
        seen.append((monitor.watch(tf.constant(xs)), monitor.alarm.value, sorted(monitor.tags)))
    return seen
