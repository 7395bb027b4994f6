"""Changing an op that has been built."""

from __future__ import annotations

from typing import Any

import tensorflow as tf


def replace_inputs(op: tf.Operation, values: dict[str, Any]) -> None:
    """Gives an op constants for those of its inputs that `values` names."""
    for index, argument in enumerate(op.op_def.input_arg):
        if argument.name in values:
            op._update_input(index, tf.constant(values[argument.name]))
