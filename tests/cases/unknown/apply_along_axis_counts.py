"""A NumPy helper applies a function with a side effect to each row of a table."""

import numpy as np
import tensorflow as tf

table, visits = np.arange(6.0).reshape(3, 2), []


def row_score(row):
    visits.append(len(visits))
    return row.sum() * len(visits)


@tf.function
def score(x):
    return x * np.apply_along_axis(row_score, 1, table)


def run():
    return [score(tf.ones(3, tf.float64)) for _ in range(5)], visits
