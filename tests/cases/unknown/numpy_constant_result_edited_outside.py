"""A step stores a fresh NumPy mask and a fresh list, which the caller edits before the next
call.
"""

import numpy as np
import tensorflow as tf


class Env:
    @tf.function
    def reset(self, x):
        self.board = np.zeros((2, 2))
        self.first_row = self.board[0]
        return x * 0


def run():
    env, seen = Env(), []
    for k in range(4):
        env.reset(tf.constant(1.0))
        env.board[0, k % 2] = k + 1
        seen.append((env.board.copy(), env.first_row.copy()))
    return seen
