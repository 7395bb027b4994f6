"""A descriptor clips what is stored and remembers earlier values."""

import tensorflow as tf


class Clipped:
    def __set_name__(self, owner, name):
        self.name = "_" + name

    def __get__(self, obj, owner=None):
        return self if obj is None else obj.__dict__.get(self.name, 0.0)

    def __set__(self, obj, value):
        vars(obj).setdefault("earlier", []).append(self.__get__(obj))
        obj.__dict__[self.name] = tf.clip_by_value(value, -2.0, 2.0)


class Tank:
    level = Clipped()

    @tf.function
    def pour(self, amounts):
        for amount in amounts:
            self.level += amount
        return self.level


def run():
    tank = Tank()
    return [tank.pour(tf.constant(a)) for a in ([1.0, 0.5], [3.0, -1.0], [-9.0, 1.0])], vars(tank)
