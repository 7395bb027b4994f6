import tensorflow as tf


class Box:
    def __init__(self):
        pass

    @tf.function
    def main(self, x, n, xs):
        local_items = []
        local_counts = [1, 3]
        c1 = 0
        while True:
            c1 += 1
            if c1 > tf.constant(3):
                break
            store["index"] = tf.gather(
                [1, 0, 2],
                steps.assign_add(tf.cast(tf.reduce_sum(tf.stack(local_items)) > 0.871, tf.int32))
                % 4,
            )
            local_items.append(store["real"])
        else:
            local_counts.append(global_count)
        return {"value": x, "index": store["index"]}, local_items, local_counts


box = Box()
other = Box()
steps = tf.Variable(0)
global_count = 2
store = {"real": tf.constant(1.0), "index": tf.constant(3)}


def state():
    return [box, other, steps, global_count, store]


def drive(call):
    x, n = tf.constant(2.0), tf.constant(3)
    xs = tf.constant([-1.5])
    call(other.main, x, n, xs)
    x, n = tf.constant(1.0), tf.constant(1)
    xs = tf.constant([0.5])
    call(other.main, x, n, xs)
    x, n = tf.constant(1.0), tf.constant(3)
    xs = tf.constant([0.5])
    call(other.main, x, n, xs)
