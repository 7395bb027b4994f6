"""An evolution strategy ranks a population of dicts and keeps a hall of fame."""

import tensorflow as tf


class ES:
    def __init__(self):
        self.g = tf.random.Generator.from_seed(5)
        self.pop = [{"x": self.g.normal([2]), "age": 0} for _ in range(4)]
        self.sigma, self.hall = 0.5, []

    @tf.function
    def evolve(self, n):
        for gen in tf.range(n):
            ranked = sorted(self.pop, key=lambda p: tf.reduce_sum(p["x"] ** 2))
            elite = [dict(p, age=p["age"] + 1) for p in ranked[:2]]
            kids = [{"x": p["x"] + self.sigma * self.g.normal([2]), "age": 0} for p in elite]
            if elite[0]["age"] == 1:
                self.hall.append(elite[0]["x"])
                self.sigma *= 1.1
            else:
                self.sigma *= 0.8
            self.pop = elite + kids


def run():
    e = ES()
    for n in (3, 0, 5):
        e.evolve(tf.constant(n))
    return e.pop, e.sigma, e.hall
