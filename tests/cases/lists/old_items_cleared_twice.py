"""A loop clears a list whose old items an outer loop, or an earlier branch, may have dropped."""

import tensorflow as tf

history = []


@tf.function
def in_nested_loops(n, m):
    for _ in tf.range(n):
        for _ in tf.range(m):
            history.clear()
    history.append(n + m)


@tf.function
def after_a_branch(n, m):
    if n > 1:
        history.clear()
    for _ in tf.range(m):
        history.clear()
    history.append(n + m)


def run():
    seen = []
    for step in (in_nested_loops, after_a_branch):
        for n, m in [(1, 1), (0, 0), (1, 0), (1, 2), (0, 0), (0, 1), (2, 0), (2, 2)]:
            step(tf.constant(n), tf.constant(m))
            seen.append(list(history))
    return seen
