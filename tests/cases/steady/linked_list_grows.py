"""Each call pushes a node on a linked list and reads the two newest."""

import dataclasses

import tensorflow as tf

MAX_TRACES = 8


@dataclasses.dataclass(slots=True)
class Node:
    value: tf.Tensor
    previous: "Node | None" = None


head = None


@tf.function
def push(x):
    global head
    head = Node(x, head)
    return x if head.previous is None else x + head.previous.value


def run():
    out = [push(tf.constant(float(i))) for i in range(20)]
    values, node = [], head
    while node:
        values.append(node.value)
        node = node.previous
    return out, values
