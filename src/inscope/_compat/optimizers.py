"""Where the optimizers of both Kerases take gradients, and where they change one variable."""

from __future__ import annotations

import importlib
from typing import Any

UPDATES = (
    *("update_step", "_update_step_xla"),
    *("_resource_apply_dense", "_resource_apply_sparse_duplicate_indices"),
)
"""Methods that take a gradient and then its variable. An optimizer has some of them."""
DECAY = "_apply_weight_decay"
"""A method that takes a list of variables."""
CONSTRAINT = "_constraint"


class Names:
    """Each place is a class and the name of a method."""

    def __init__(self, package: str, is_third: bool) -> None:
        def module(name: str) -> Any:
            return importlib.import_module(f"{package}.src.{name}")

        self.with_two_lists: list[tuple[type, str]] = []
        """They take the gradients, and then perhaps the variables."""
        self.with_pairs: list[tuple[type, str]] = []
        self.one_by_one: list[tuple[type, str]] = []
        """They take a list of gradients, and return each one changed."""
        if is_third:
            base = module("optimizers.base_optimizer").BaseOptimizer
            scaling = module("optimizers.loss_scale_optimizer").LossScaleOptimizer
            self.with_two_lists = [(base, "apply"), (scaling, "apply")]
            return
        scaling = module("mixed_precision.loss_scale_optimizer")
        wrappers = scaling.LossScaleOptimizer, scaling.LossScaleOptimizerV3
        legacy = module("optimizers.legacy.optimizer_v2").OptimizerV2
        classes = module("optimizers.optimizer").Optimizer, legacy, *wrappers
        self.with_pairs = [(cls, "apply_gradients") for cls in classes]
        self.one_by_one = [(cls, "get_unscaled_gradients") for cls in wrappers]


def innermost(optimizer: Any) -> Any:
    """The optimizer that a loss scaler hands its gradients to."""
    return getattr(optimizer, "inner_optimizer", optimizer)


def own_variables(optimizer: Any) -> list[Any]:
    return list(getattr(optimizer, "_trainable_variables", ()))


def is_legacy(optimizer: Any) -> bool:
    return hasattr(optimizer, "_resource_apply_dense") and not hasattr(optimizer, "update_step")


def can_skip(optimizer: Any, variables: list[Any]) -> bool:
    """Whether zeros that are not applied leave the other variables as None would."""
    if any(getattr(variable, "overwrite_with_gradient", False) for variable in variables):
        return False
    if is_legacy(optimizer):
        return not optimizer.gradient_transformers
    if hasattr(optimizer, "gradient_accumulation_steps"):
        return not (optimizer.gradient_accumulation_steps and optimizer.global_clipnorm)
    return not optimizer.use_ema


def tells_sparse_from_dense(optimizer: Any) -> bool:
    limits = optimizer.clipnorm, optimizer.global_clipnorm, optimizer.clipvalue
    return is_legacy(optimizer) or any(limits)
