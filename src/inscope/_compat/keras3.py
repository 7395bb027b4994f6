"""Keras 3: where its layers keep tensors, and how they track containers."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

BOOKKEEPING = frozenset(
    {
        *("_called", "_tracked", "_tracker", "_parent_path", "_path", "_name", "name", "_lock"),
        *("_inbound_nodes", "_outbound_nodes", "_call_signature", "_build_shapes_dict", "build"),
        *("_loss_ids", "_losses_override", "_shape", "_ndim", "_dtype", "_initializer", "_value"),
        *("_call_has_mask_arg", "_call_has_training_arg", "_call_has_context_arg", "_input_spec"),
        *("_convert_input_args", "_allow_non_tensor_positional_args", "_call_context_args"),
        *("keras_tensors", "_single_positional_tensor"),
    }
)
"""What changes with no effect on results, or is fixed once its object is built."""
SET_UP = frozenset({"build", "build_wrapper", "_build_from_call_spec", "symbolic_call"})
"""The functions that prepare a layer, which in eager mode too run on no real data."""
SCRATCH = frozenset({"_losses", "_loss_ids", "_dropout_mask", "_recurrent_dropout_mask"})
TRACED = frozenset({"_losses"})

_AGGREGATE = "_aggregate_additional_loss"
_LAYER = ("add_loss",)
_CELL = (
    *("get_dropout_mask", "get_recurrent_dropout_mask"),
    *("reset_dropout_mask", "reset_recurrent_dropout_mask"),
)


def _module(name: str) -> Any:
    return importlib.import_module(f"keras.src.{name}")


class Names:
    def __init__(self) -> None:
        layer = _module("layers.layer").Layer
        cell = _module("layers.rnn.dropout_rnn_cell").DropoutRNNCell
        found = [*(vars(layer)[name] for name in _LAYER), *(vars(cell)[name] for name in _CELL)]
        self.stateful_functions = [f.fget if isinstance(f, property) else f for f in found]
        bases = _module("models.model").Model.__mro__
        self.aggregate_loss = next((b for b in bases if _AGGREGATE in vars(b)), layer), _AGGREGATE
        self.loss_readers = [(layer, "_get_own_losses"), (layer, "_clear_losses")]
        self.over_time = _module("layers.rnn.time_distributed").TimeDistributed, "call"
        self.trackers = (
            layer,
            _module("metrics.metric").Metric,
            _module("optimizers.base_optimizer").BaseOptimizer,
        )
        compiled = _module("trainers.compile_utils")
        self.first_users = (
            _module("optimizers.base_optimizer").BaseOptimizer.apply,
            compiled.CompileLoss.call,
            compiled.CompileMetrics.update_state,
        )
        tracking = _module("utils.tracking")
        self.tracked_containers = [
            c for name, c in vars(tracking).items() if name.startswith("Tracked")
        ]
        self._config = _module("backend.config")
        self.epsilon = self._config.epsilon
        self.logit_finders = [
            (module, "_get_logits")
            for name, module in list(sys.modules.items())
            if name.startswith("keras.src.backend.tensorflow") and "_get_logits" in vars(module)
        ]
        self.fixed_classes = (_module("ops.node").Node,)
        self._state = _module("backend.common.global_state")
        self.seed_reader = _module("random.seed_generator"), "global_seed_generator"

    def seed_generator(self) -> Any:
        """The one for ops without a seed. Reseeding drops it, and the next draw makes another."""
        return self._state.get_global_attribute("global_seed_generator")

    def ambient(self) -> Any:
        """The process's settings, and what an enclosing layer call or scope passes down."""
        config, state = self._config, vars(self._state.GLOBAL_STATE_TRACKER)
        context, autocast = state.get("current_call_ctx"), state.get("autocast_scope")
        policy = state.get("dtype_policy")
        return (
            config._FLOATX,
            config._EPSILON,
            config._IMAGE_DATA_FORMAT,
            policy.name if policy else config._FLOATX,
            context and {k: repr(v) for k, v in vars(context).items() if k != "entry_layer"},
            autocast and autocast.dtype,
            # No two stateless scopes are equal, since each holds its own values of the variables.
            state.get("stateless_scope") and object(),
        )

    def autocasting(self) -> Callable[[], AbstractContextManager[Any]]:
        """Makes a scope that casts variables as they are cast now."""
        scope = self._state.get_global_attribute("autocast_scope")
        return (lambda: type(scope)(scope.dtype)) if scope else nullcontext


def admit(container: Any, key: Any, value: Any) -> Any:
    if container.tracker:
        container.tracker.track(value)
    return value


def track_shallowly(owner: Any, container: Any) -> Any:
    """A tracking container with the very items of `container`."""
    tracker = getattr(owner, "_tracker", None)
    if tracker is None:
        return container
    tracked = tracker.track(type(container)())
    base: Any = next(cls for cls in type(tracked).__mro__ if not cls.__name__.startswith("Tracked"))
    if isinstance(container, dict):
        for key, value in container.items():
            base.__setitem__(tracked, key, value)
    else:
        (base.extend if isinstance(container, list) else base.update)(tracked, container)
    return tracked


def has_losses(layer: Any, entries_of: Callable[[Any], Any]) -> bool:
    return bool(entries_of(layer._losses) or layer._loss_ids)
