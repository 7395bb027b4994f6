"""The worse of two members takes a copy of the better one's settings, by a tensor test."""

import tensorflow as tf


class Member:
    def __init__(self, rate):
        self.w, self.settings, self.lineage = tf.constant(1.0), {"rate": rate}, [rate]


@tf.function
def evolve(a, b, target):
    for member in (a, b):
        member.w -= member.settings["rate"] * (member.w - target)
    winner, loser = (a, b) if abs(a.w - target) < abs(b.w - target) else (b, a)
    loser.settings = {**winner.settings, "rate": winner.settings["rate"] * 1.2}
    loser.lineage.append(loser.settings["rate"])
    return winner.w


def run():
    a, b = Member(0.1), Member(0.6)
    return [evolve(a, b, tf.constant(t)) for t in (0.0, 2.0, 1.0, -3.0, 0.5)], vars(a), vars(b)
