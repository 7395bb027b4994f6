"""Where `tf.summary` keeps its settings, and how it names a summary."""

from __future__ import annotations

from typing import Any

from tensorflow.python.eager import context
from tensorflow.python.framework import ops
from tensorflow.python.ops import summary_ops_v2

STATE = (summary_ops_v2, "_summary_state")
"""Each thread's writer, step and condition for recording."""
CURRENT_SCOPE = (ops, "get_name_scope")
"""A summary's tag starts with what this gives."""
ENTER_SCOPE = (ops.name_scope_v2, "__enter__")
LEAVE_SCOPE = (ops.name_scope_v2, "__exit__")


def is_of_summaries(namespace: dict[str, Any]) -> bool:
    return namespace is vars(summary_ops_v2)


def eager_scope() -> str:
    """The name scope outside all graphs: empty, or ending in a slash."""
    return str(context.context().scope_name)
