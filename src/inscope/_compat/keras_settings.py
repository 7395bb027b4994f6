"""Where each Keras keeps a model's `jit_compile`."""

from __future__ import annotations

import sys
from typing import Any

STEP_MODULES = (
    "keras.src.backend.tensorflow.trainer",
    "keras.src.engine.training",
    "tf_keras.src.engine.training",
)
"""They make the functions that `fit`, `evaluate` and `predict` run."""


def third_trainer() -> Any:
    """The base class of Keras 3's models. None unless that Keras has been imported."""
    module = sys.modules.get("keras.src.trainers.trainer")
    found = (getattr(module, name, None) for name in ("BaseTrainer", "Trainer"))
    return next(filter(None, found), None)


def has_xla_off(model: Any) -> bool | None:
    """None for what is no model."""
    is_model = hasattr(type(model), "make_train_function")
    return getattr(model, "_jit_compile", None) is False if is_model else None
