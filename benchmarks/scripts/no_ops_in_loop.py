"""A script that spends its time in plain Python, at the top level and in functions."""

import tensorflow as tf


def collatz_steps(number):
    steps = 0
    while number != 1:
        number = number // 2 if number % 2 == 0 else 3 * number + 1
        steps += 1
    return steps


def checksum(count):
    total = 0
    for index in range(count):
        total = (total + index * index) % 1_000_003
    return total


longest = 0
for start in range(1, 300_000):
    longest = max(longest, collatz_steps(start))
total = 0
for index in range(20_000_000):
    total += index % 7
print(*tf.constant([longest, total, checksum(20_000_000)]).numpy())
