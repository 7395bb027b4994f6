"""Newton's method reports by while/else whether it converged."""

import tensorflow as tf


class Solver:
    def __init__(self):
        self.status = "idle"
        self.iterations = []

    @tf.function
    def solve(self, target, limit):
        x, i = target, 0
        while i < limit:
            with tf.GradientTape() as tape:
                tape.watch(x)
                f = x * x - target
            if abs(f) < 1e-4:
                self.status = "converged"
                break
            x -= f / tape.gradient(f, x)
            i += 1
        else:
            self.status = "exhausted"
        self.iterations.append(i)
        return x


def run():
    solver, seen = Solver(), []
    for target, limit in ((2.0, 10), (900.0, 2), (1.0, 4), (5.0, 0)):
        seen.append((solver.solve(tf.constant(target), tf.constant(limit)), solver.status))
    return seen, solver.iterations, [type(i).__name__ for i in solver.iterations]
