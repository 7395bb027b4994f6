"""Each call stores its result under the step number and evicts an old entry."""

import tensorflow as tf

MAX_TRACES = 8


class Store:
    def __init__(self):
        self.step, self.by_step, self.by_name = 0, {}, {}

    @tf.function
    def put(self, x):
        self.by_step[self.step] = x + self.by_step.get(self.step - 1, 0.0)
        self.by_step.pop(self.step - 3, None)
        self.by_name[f"step_{self.step}"] = x * 2
        self.step += 1
        return len(self.by_name)


def run():
    store = Store()
    return [store.put(tf.constant(float(i))) for i in range(30)], store.by_step, store.by_name
