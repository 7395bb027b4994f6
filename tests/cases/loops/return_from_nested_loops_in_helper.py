"""A helper returns from two loops inside try and with, under a caller's loop."""

import tensorflow as tf

log = []


class Scope:
    depth = 0

    def __enter__(self):
        Scope.depth += 1

    def __exit__(self, *error):
        Scope.depth -= 1
        log.append(Scope.depth)


def find(grid, target):
    for r, row in enumerate(grid):
        with Scope():
            for c, value in enumerate(row):
                try:
                    if value < 0:
                        continue
                    if value == target:
                        return r, c
                finally:
                    log.append("cell")
    return None


@tf.function
def locate(grid, targets):
    return [at for target in targets if (at := find(grid, target)) is not None]


def run():
    grid = tf.constant([[1, -2], [3, 4]])
    found = [locate(grid, tf.constant(t)) for t in ([4, 9, 1], [7, -2, 8])]
    return [[(int(r), int(c)) for r, c in row] for row in found], log
