"""Settings are kept in weak dictionaries and sets, and reached through weak references."""

import weakref

import tensorflow as tf


class Owner:
    gain = 2.0

    def bias(self):
        return 1.0


owner = Owner()
by_owner, by_name = weakref.WeakKeyDictionary({owner: 3.0}), weakref.WeakValueDictionary(a=owner)
members, parent, method = (
    weakref.WeakSet([owner]),
    weakref.ref(owner),
    weakref.WeakMethod(owner.bias),
)


@tf.function
def forward(x):
    by_owner[owner] += 1
    return (
        x * by_owner[owner] * by_name["a"].gain * parent().gain
        + float(owner in members)
        + method()()
    )


def run():
    seen = [forward(tf.constant(1.0)) for _ in range(4)]
    owner.gain = 5.0
    return seen, forward(tf.constant(1.0)), by_owner[owner]
