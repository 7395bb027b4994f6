"""Keras 2, be it `tf_keras` or the `keras` of TensorFlow 2.15: where its layers keep tensors."""

from __future__ import annotations

import functools
import importlib
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

BOOKKEEPING = frozenset(
    {
        *(
            "_call_result",
            "_self_setattr_tracking",
            "_obj_reference_counts_dict",
            "_name",
            "_name_scope",
        ),
        *("_inbound_nodes_value", "_outbound_nodes_value", "_call_spec", "_metrics_lock"),
        *("_saved_model_inputs_spec", "_saved_model_arg_spec", "_build_input_shape"),
        *("_instrumented_keras_api", "_instrumented_keras_layer_class"),
        *("_instrumented_keras_model_class", "_name_scope_on_declaration"),
    }
)
SET_UP = frozenset({"build", "build_wrapper", "_maybe_build", "_functional_construction_call"})
"""The functions that prepare a layer, which in eager mode too run on no real data."""
SAVING_MODULES = ("tf_keras.src.saving", "keras.src.saving.legacy")
"""They trace each layer into a function of its own, and expect it to be stock."""
SCRATCH = frozenset({"_eager_losses", "_seed"})

SEED_PICKERS = frozenset(
    {"dropout", "random_normal", "random_uniform", "random_bernoulli", "truncated_normal"}
)
"""The functions of the backend that take an op's seed from NumPy, if they are given none."""


class Names:
    def __init__(self, package: str) -> None:
        layer = importlib.import_module(f"{package}.src.engine.base_layer").Layer
        compiled = importlib.import_module(f"{package}.src.engine.compile_utils")
        losses = compiled.LossesContainer
        # Its step keeps a Python counter, which it changes in a `tf.cond`.
        nadam = importlib.import_module(f"{package}.src.optimizers.nadam").Nadam
        self._utils = importlib.import_module(f"{package}.src.engine.base_layer_utils")
        self._autocast = importlib.import_module(f"{package}.src.mixed_precision.autocast_variable")
        self._backend = importlib.import_module(f"{package}.src.backend")
        self.stateful_functions = [
            vars(layer)["add_loss"],
            nadam.update_step,
            self._backend.RandomGenerator.make_legacy_seed,
        ]
        self.first_users = (
            importlib.import_module(
                f"{package}.src.optimizers.optimizer"
            )._BaseOptimizer.apply_gradients,
            losses.__call__,
            losses._conform_to_outputs,
            compiled.MetricsContainer.update_state,
        )
        self.fixed_classes = (
            importlib.import_module(f"{package}.src.engine.node").Node,
            importlib.import_module(f"{package}.src.utils.layer_utils").CallFunctionSpec,
        )
        self.numpy_of_backend = self._backend, "np"
        self.step_losses = layer, "_eager_losses"
        self.clear_losses = layer, "_clear_losses"
        cell = importlib.import_module(f"{package}.src.layers.rnn.dropout_rnn_cell_mixin")
        self.cell = cell.DropoutRNNCellMixin
        wrapper = importlib.import_module(f"{package}.src.layers.rnn.time_distributed")
        self.over_time = wrapper.TimeDistributed, "call"
        self._takes = wrapper.generic_utils.has_arg
        self.total_losses = losses, "__call__"
        self.find_logits = self._backend, "_get_logits"
        self.epsilon = self._backend.epsilon
        self._config = importlib.import_module(f"{package}.src.backend_config")
        self._policy = importlib.import_module(f"{package}.src.mixed_precision.policy")

    def ambient(self) -> Any:
        """The process's settings, and what an enclosing layer call passes down."""
        config, policy, context = (
            self._config,
            self._policy._global_policy,
            self._utils.call_context(),
        )
        passed_down = context.in_call and (repr(context.training), context.frozen)
        return (
            config._FLOATX,
            config._EPSILON,
            config._IMAGE_DATA_FORMAT,
            policy and policy.name,
            self._backend._DUMMY_EAGER_GRAPH.learning_phase_is_set and self._learning_phase(),
            getattr(self._autocast._autocast_dtype, "dtype", None),
            passed_down,
        )

    def _learning_phase(self) -> str:
        return repr(self._backend._GRAPH_LEARNING_PHASES.get(self._backend._DUMMY_EAGER_GRAPH.key))

    def step_through_time(self, layer: Any, inputs: Any, training: Any, mask: Any) -> Any:
        """Applies a layer to each time step of dense inputs, in a loop."""
        named = {"training": training} if self._takes(layer.call, "training") else {}
        return self._backend.rnn(lambda x, _: (layer(x, **named), []), inputs, [], mask=mask)[1]

    def autocasting(self) -> Callable[[], AbstractContextManager[Any]]:
        """Makes a scope that casts variables as they are cast now."""
        dtype = getattr(self._autocast._autocast_dtype, "dtype", None)
        return functools.partial(self._autocast.enable_auto_cast_variables, dtype)


def place_of_losses(layer: Any, get: Any) -> tuple[Any, str]:
    """The object and the attribute that hold this thread's losses. `get` reads an attribute."""
    raw_losses(layer)
    return get(layer, "_thread_local"), "_eager_losses"


def folds_time_into_batch(wrapper: Any) -> bool:
    """Whether a `TimeDistributed` does so eagerly too, and not only for an unknown batch size."""
    return bool(wrapper._always_use_reshape)


def layers_within(layer: Any) -> list[Any]:
    return (
        list(layer._flatten_layers())
        if getattr(layer, "_self_tracked_trackables", None)
        else [layer]
    )


def draw_mask(cell: Any, kind: str, inputs: Any, training: Any, count: int = 1) -> Any:
    """`kind` is "dropout" or "recurrent_dropout"."""
    return getattr(cell, f"_create_{kind}_mask")(inputs, training, count)


def raw_losses(layer: Any) -> Any:
    return vars(layer._thread_local).setdefault("_eager_losses", [])


class IdleLayers:
    """Layers that had no losses on this thread when the call began."""

    def __init__(self) -> None:
        self._places: dict[int, weakref.ref[Any]] = {}

    def add(self, layer: Any) -> None:
        self._places[id(layer._thread_local)] = weakref.ref(layer._thread_local)

    def hold(self) -> bool:
        return not any(getattr(place(), "_eager_losses", None) for place in self._places.values())


def has_nothing_to_build(owner: Any, function_name: str) -> bool:
    """An optimizer's `build` is called on every step, and returns at once."""
    is_built = any(vars(owner).get(name) for name in ("built", "_built"))
    return is_built and function_name in ("build", "_maybe_build")
