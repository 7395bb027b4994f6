"""The containers in which `tf.Module` and Keras 2 track lists and dicts."""

from __future__ import annotations

from typing import Any

from tensorflow.python.framework import ops
from tensorflow.python.trackable import base, data_structures

Trackable: Any = base.Trackable
ListWrapper: Any = data_structures.ListWrapper
DictWrapper: Any = data_structures._DictWrapper
TupleWrapper: Any = data_structures._TupleWrapper
wrap = data_structures.wrap_or_unwrap


def list_around(items: list[Any]) -> Any:
    """`ListWrapper(items)`, but quick for tensors, of which there is nothing to track."""
    if any(type(item) is not ops.EagerTensor for item in items):
        return ListWrapper(items)
    wrapper = ListWrapper([])
    wrapper._storage = items
    wrapper._update_snapshot()
    return wrapper


def list_storage(wrapper: Any) -> Any:
    return wrapper._storage


def proxy_storage(wrapper: Any) -> Any:
    return wrapper.__wrapped__


def track(wrapper: Any, key: Any, value: Any) -> Any:
    return wrapper._track_value(value, name=wrapper._name_element(key))


def resync_list(wrapper: Any, appended: Any) -> None:
    """A wrapper compares a private copy to find changes made behind its back."""
    snapshot = wrapper._last_wrapped_list_snapshot
    if appended is not None and snapshot is not None:
        snapshot.extend(appended)
    else:
        wrapper._update_snapshot()


def resync_dict(wrapper: Any, appended: Any) -> None:
    wrapper._update_snapshot()


def tracks_attributes(owner: Any) -> bool:
    return bool(getattr(owner, "_self_setattr_tracking", True))


def track_attribute(owner: Any, name: str, value: Any) -> None:
    """Makes a value that was stored raw a dependency of its owner, for checkpoints."""
    if isinstance(value, Trackable) and tracks_attributes(owner):
        owner._track_trackable(value, name=name, overwrite=True)


_TRACKERS = (
    "AutoTrackable",
    "KerasAutoTrackable",
    "Layer",
    "Model",
    "Metric",
    "BaseOptimizer",
    "Checkpoint",
)


def only_tracks(setter: Any) -> bool:
    """Whether a library's `__setattr__` or `__delattr__` does no more than track and store."""
    return setter.__qualname__.rpartition(".")[0] in _TRACKERS


DEPENDENCY_RECORDS = {
    "_self_unconditional_checkpoint_dependencies",
    "_self_unconditional_dependency_names",
}
HOLDERS = ("Checkpoint", "AutoTrackable", "_UserObject")
"""TensorFlow's own classes that are there to hold the user's attributes."""
