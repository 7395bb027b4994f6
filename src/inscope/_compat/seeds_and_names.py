"""The counters from which new layers take their names and their seeds."""

from __future__ import annotations

import collections
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

from tensorflow.python.eager import context

_KERAS2 = ("tf_keras.src.backend", "keras.src.backend")


def seed_rewinds() -> Iterator[Callable[[], object]]:
    """Functions that put TensorFlow's and Keras 2's generators of seeds back as they are now."""
    places = [(context.context(), "_rng")]
    places += [(getattr(sys.modules.get(n), "_SEED_GENERATOR", None), "generator") for n in _KERAS2]
    for holder, name in places:
        if (generator := getattr(holder, name, None)) is not None:
            yield functools.partial(generator.setstate, generator.getstate())
            yield functools.partial(setattr, holder, name, generator)


def name_counts() -> list[dict[Any, int]]:
    found = []
    if (state := sys.modules.get("keras.src.backend.common.global_state")) is not None:
        empty: dict[Any, int] = collections.defaultdict(int)
        found.append(state.get_global_attribute("object_name_uids", empty, set_to_default=True))
    for name in _KERAS2:
        if hasattr(module := sys.modules.get(name), "get_default_graph_uid_map"):
            found.append(module.get_default_graph_uid_map())  # type: ignore[union-attr]
    return found
