"""One branch stores a list on a module alone, and another shares it with a local."""

import tensorflow as tf


class Box(tf.Module):
    def __init__(self):
        self.real = tf.constant(1.0)
        self.count = 3
        self.items = [tf.constant(2.0), tf.constant(0.25)]

    @tf.function(
        input_signature=[tf.TensorSpec([]), tf.TensorSpec([], tf.int32), tf.TensorSpec([None])]
    )
    def main(self, x, n, xs):
        local_items = []
        local_object = Box()
        local_table = {}
        if (local_items[-1] if local_items else local_object.real) > 0.871:
            self.items = self.items = []
            if local_object is box:
                if len(local_items) > 1:
                    return x
                box.items += [
                    box.real,
                    (local_object.items[n % len(local_object.items)] if local_object.items else x),
                ]
            else:
                local_items.append(x)
        elif x < 1.713:
            local_table[global_label] = x
        else:
            if "a" in local_table:
                return x
            local_items = self.items = []
        return local_items, local_items, local_object, local_table


box = Box()
other = Box()
global_label = "a"
global_object = other


def state():
    return [box, other, global_label, global_object]


def drive(call):
    x, n = tf.constant(0.25), tf.constant(2)
    xs = tf.constant([0.5, 1.0])
    call(other.main, x, n, xs)
    global_object.items.append(global_object.real + other.count)
    x, n = tf.constant(0.5), tf.constant(1)
    xs = tf.constant([-0.75, -1.5])
    call(box.main, x, n, xs)
    x, n = tf.constant(1.0), tf.constant(0)
    xs = tf.constant([0.25, 0.5])
    call(box.main, x, n, xs)
