"""A graph is searched breadth first with a deque and a tensor of distances."""

import collections

import tensorflow as tf


@tf.function
def distances(adjacent, start):
    found = tf.one_hot(start, 4, 0, -1)
    queue = collections.deque([start])
    while queue:
        node = queue.popleft()
        for other in tf.range(4):
            if adjacent[node, other] and found[other] < 0:
                found = tf.tensor_scatter_nd_update(found, [[other]], [found[node] + 1])
                queue.append(other)
    return found


def run():
    adjacent = tf.constant([[0, 1, 0, 0], [0, 0, 1, 1], [1, 0, 0, 0], [0, 0, 0, 0]]) > 0
    return [distances(adjacent, tf.constant(i)) for i in range(4)]
