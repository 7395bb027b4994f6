"""A function returns the result of assigning to a mirrored variable."""

import tensorflow as tf

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)


def run():
    with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
        variable = tf.Variable(1.0)
        bump = tf.function(lambda: variable.assign_add(1.0))
        return [float(bump().numpy()) for _ in range(2)]
