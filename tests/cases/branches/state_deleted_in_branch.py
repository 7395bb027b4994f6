"""A reset branch deletes an attribute and a key, and later calls probe for them."""

import tensorflow as tf


class Session:
    def __init__(self):
        self.cache = {}

    @tf.function
    def step(self, x, reset):
        if reset:
            if hasattr(self, "previous"):
                del self.previous
            self.cache.pop("sum", None)
        delta = x - getattr(self, "previous", 0.0)
        if x > 0:
            self.previous = x
            self.cache["sum"] = self.cache.get("sum", 0.0) + x
        return delta, "sum" in self.cache, len(self.cache)


def run():
    session, seen = Session(), []
    for x, reset in ((1.0, False), (3.0, False), (-1.0, True), (-2.0, False), (4.0, True)):
        delta, has, size = session.step(tf.constant(x), tf.constant(reset))
        seen.append((delta, bool(has), int(size), sorted(vars(session)), dict(session.cache)))
    return seen
