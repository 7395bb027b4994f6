"""TensorFlow's own count of the eager tensors that the process has made."""

from __future__ import annotations

from collections.abc import Callable

from tensorflow.python import pywrap_tfe

next_tensor_id: Callable[[], int] = pywrap_tfe.TFE_Py_UID
"""Each eager tensor takes the next number, and so does each call of this."""
