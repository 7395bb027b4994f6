"""A record that is taken from a long queue and changed is the one that the caller holds."""

import tensorflow as tf

queue = []


@tf.function
def finish_one():
    waiting = sum(job["cost"] for job in queue)
    job = queue.pop()
    job["cost"] = job["cost"] * 0 - waiting
    return waiting


def run():
    jobs = []
    for call in range(8):
        new = [{"cost": tf.constant(1.0 + call)} for _ in range(2)]
        jobs += new
        queue.extend(new)
        finish_one()
    return jobs
