"""With an idle thread about, a step deletes, reorders and grows its dicts, sets and deques."""

import collections
import threading
import types

import tensorflow as tf

state = types.SimpleNamespace(
    table=collections.OrderedDict(a=1.0, b=2.0), tags=set(), window=collections.deque(maxlen=2)
)


@tf.function
def step(xs):
    state.table["c"] = xs[0]
    state.table["d"] = 4
    state.table.move_to_end("a")
    state.table.pop("b", None)
    state.tags.add("x")
    state.fresh = {"n": []}
    for x in xs:
        state.window.append(x)
        state.fresh["n"].append(x)
        if x > 1:
            state.table["e"] = x
            state.tags.add("big")
    return (
        list(state.table),
        len(state.window),
        sum(state.window),
        hasattr(state, "fresh"),
        sorted(vars(state)),
    )


def run():
    done = threading.Event()
    threading.Thread(target=lambda: done.wait(), daemon=True).start()
    seen = [step(tf.constant(xs)) for xs in ([0.5, 0.1, 0.2], [0.5, 2.0, 3.0])]
    done.set()
    return seen, list(state.table.items()), sorted(state.tags), state.window, state.fresh
