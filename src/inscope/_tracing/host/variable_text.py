"""The text of a variable shows its value, which is taken where the text is asked for."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from inscope._compat import host_state
from inscope._context import TraceLocal, refuse
from inscope._values.standins import Deferred

is_wanted: TraceLocal[bool] = TraceLocal(bool)
"""Whether values are being frozen for text, where a tensor will not do for a variable."""


def frozen(variable: Any) -> Any:
    value = tf.convert_to_tensor(variable)
    if not is_wanted.get():
        return value
    if not host_state.can_copy(variable):
        refuse("host-read", f"The text of a {type(variable).__name__} is made. Use its value's.")
    return Deferred(host_state.copy_holding, type(variable), (variable, value))
