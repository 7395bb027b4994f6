"""A thread that only reads sees nothing of a trace."""

import collections
import concurrent.futures
import types

import pytest
import tensorflow as tf
from support import assert_close, compiled, floats

import inscope

latest = None


@pytest.fixture
def elsewhere():
    """Runs a function on another thread, in the middle of a trace, and lists its results."""
    seen = []
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()

        class Probe:
            def __init__(self, read):
                self.read = read

            def __tf_tensor__(self, dtype=None, name=None):
                seen.append(pool.submit(self.read).result())
                return tf.constant(0.0)

        yield inscope.trust(Probe), seen


class Net(tf.keras.Model):
    last_loss = None


def test_a_reader_sees_each_kind_of_place_as_it_was(elsewhere):
    probe_for, seen = elsewhere
    history, table, window = [1.0], {"old": 1.0}, collections.deque([1.0], maxlen=2)
    holder, net, total = types.SimpleNamespace(outs=()), Net(), 0.0
    probe = probe_for(
        lambda: [[*history], {**table}, [*window], holder.outs, net.last_loss, total, latest]
    )

    @compiled
    def step(xs):
        global latest
        nonlocal total
        holder.outs = []
        for x in xs:
            history.append(x)
            holder.outs.append(x)
        table["new"] = table["old"] = latest = net.last_loss = total = xs[0]
        window.extend([xs[0], xs[1]])
        return tf.convert_to_tensor(probe) + sum(table.values()) + sum(window) + len(history)

    assert step(floats(2, 3)) == 4 + 5 + 3
    assert seen and all(each == [[1.0], {"old": 1.0}, [1.0], (), None, 0.0, None] for each in seen)
    two, three = tf.constant(2.0), tf.constant(3.0)
    assert_close(
        [history, table, list(window), holder.outs, net.last_loss, total, latest],
        [[1.0, two, three], {"old": two, "new": two}, [two, three], [two, three], two, two, two],
    )


def test_a_build_sees_what_the_call_has_stored(elsewhere):
    class Lazy(tf.keras.layers.Layer):
        def build(self, shape):
            self.gain = self.add_weight(shape=settings["shape"], initializer="ones")

        def call(self, x):
            return x * self.gain

    settings, layer = {}, Lazy()

    @compiled
    def step(x):
        settings["shape"] = [2]
        return layer(x)

    assert_close(step(floats(1, 2)), floats(1, 2))
