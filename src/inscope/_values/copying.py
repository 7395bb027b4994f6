"""The objects that are copies, made from tensors, of what a loop or a run holds."""

from __future__ import annotations

import tensorflow as tf

from inscope._context import TraceLocal
from inscope._state.containers import Recipe

frozen: TraceLocal[set[int]] = TraceLocal(set)
"""The ids of the objects that must not change, since a change would not reach their source."""
identities: TraceLocal[dict[int, tf.Tensor]] = TraceLocal(dict)
"""For each copy that may be of an old item, the tensor that holds that item's `id`."""
shared_recipes: TraceLocal[list[Recipe]] = TraceLocal(list)
"""The recipe of each object that a loop has copied because it has two holders."""
is_building: TraceLocal[bool] = TraceLocal(bool)
"""Whether the objects that are made now are copies."""
