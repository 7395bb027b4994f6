"""A small machine matches on a tensor opcode and keeps a stack."""

import tensorflow as tf


@tf.function
def execute(program, arguments):
    stack = []
    for op, argument in zip(program, arguments, strict=True):
        match op:
            case 0:
                stack.append(argument)
            case 1 | 2:
                b, a = stack.pop(), stack.pop()
                stack.append(a + b if op == 1 else a * b)
            case 3 if argument > 0:
                stack[-1] = -stack[-1]
            case _:
                pass
    return stack


def run():
    arguments = tf.constant([2.0, 3.0, 1.0, 4.0, 1.0])
    programs = ([0, 0, 1, 0, 2], [0, 0, 3, 9, 0], [0, 0, 2, 3, 3])
    return [execute(tf.constant(p), arguments) for p in programs]
