"""Resources that `tf.saved_model.save` and `tf.train.Checkpoint` know how to keep."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.trackable.resource import CapturableResource


class Table(tf.saved_model.experimental.TrackableResource):  # type: ignore[misc]
    """A lookup table that is filled by an `Initializer`."""

    def __init__(self, create: Callable[[], Any]) -> None:
        super().__init__()
        self._create = create
        self._resource_handle = create()

    def _create_resource(self) -> Any:
        return self._create()

    def _destroy_resource(self) -> None:
        tf.raw_ops.DestroyResourceOp(resource=self.resource_handle, ignore_lookup_error=True)


class MutableTable(Table):
    """A lookup table whose contents belong in a checkpoint."""

    def __init__(self, create: Callable[[], Any], key_dtype: Any, value_dtype: Any) -> None:
        super().__init__(create)
        self._dtypes = {"Tkeys": key_dtype, "Tvalues": value_dtype}

    def _serialize_to_tensors(self) -> dict[str, Any]:
        handle = self.resource_handle
        keys, values = tf.raw_ops.LookupTableExportV2(table_handle=handle, **self._dtypes)
        return {"-keys": keys, "-values": values}

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> Any:
        return tf.raw_ops.LookupTableImportV2(
            table_handle=self.resource_handle,
            keys=restored_tensors["-keys"],
            values=restored_tensors["-values"],
        )


class Initializer(CapturableResource):  # type: ignore[misc]
    """Has `fill_tables` run whenever a saved copy of its owner is loaded."""

    def __init__(self, fill_tables: Callable[[], Any], used: Sequence[Any]) -> None:
        super().__init__()
        self._fill_tables = fill_tables
        self._used = list(used)

    def _create_resource(self) -> Any:
        # The saver insists on a handle, though there is no resource behind this object.
        return tf.constant(0.0)

    def _initialize(self) -> Any:
        return self._fill_tables()
