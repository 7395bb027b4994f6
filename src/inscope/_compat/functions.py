"""`tf.function` objects: their options, their targets and their argument binding."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any, NamedTuple

from tensorflow.python.autograph.impl import api as autograph
from tensorflow.python.eager.polymorphic_function import (
    eager_function_run,
    function_type_utils,
    polymorphic_function,
    tf_method_target,
)
from tensorflow.python.framework import func_graph, ops
from tensorflow.python.ops import resource_variable_ops
from tensorflow.python.saved_model import save_context
from tensorflow.python.util import tf_decorator

from inscope._compat import tensors

Function: Any = polymorphic_function.Function
run_eagerly_flag = eager_function_run
"""Its `RUN_FUNCTIONS_EAGERLY` is read on every call."""

is_saving = save_context.in_save_context
CONVERTED_CALL = (autograph, "converted_call")
TRACE_CONCRETE = "_get_concrete_function_garbage_collected"
LIST_CONCRETE = "_list_all_concrete_functions"
LIST_TO_SAVE = "_list_all_concrete_functions_for_serialization"
TRACING_OPTIONS = "_generate_tracing_options"
CLONE = "_clone"
NAME_OF_INPUT = "_user_specified_name"


class Options(NamedTuple):
    name: str
    autograph: bool
    jit_compile: bool
    reduce_retracing: bool
    attributes: dict[str, Any]
    forbids_xla: bool

    @property
    def is_ordinary(self) -> bool:
        """Whether nothing asks the runtime to treat the function in a special way."""
        return self.attributes in ({}, {"_XlaMustCompile": False})


def options_of(function: Any) -> Options:
    attributes = dict(function._attributes)
    if function._shared_rendezvous is not None:
        attributes["shared_rendezvous"] = function._shared_rendezvous
    if function._jit_compile is not None:
        attributes["_XlaMustCompile"] = bool(function._jit_compile)
    if function._jit_compile:
        attributes["_noinline"] = True
    return Options(
        function._name,
        function._autograph,
        bool(function._jit_compile),
        function._reduce_retracing,
        attributes,
        function._jit_compile is False,
    )


def target_of(function: Any) -> tuple[Any, Callable[[], Any] | None]:
    """The Python callable, and a weak reference to the instance if it is a method's function."""
    python_function = function._python_function
    method = getattr(python_function, "__wrapped__", None)
    if isinstance(method, types.MethodType):
        holder = method.__self__
        if isinstance(holder, tf_method_target.TfMethodTarget):
            return method.__func__, holder.weakrefself_target__
    return python_function, None


def bind(function: Any, args: Any, kwargs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Fills in defaults and casts to the input signature, raising `tf.function`'s own errors."""
    bound = function_type_utils.canonicalize_function_inputs(
        args, kwargs, function._function_type, function._default_values, function._is_pure
    )
    return bound.args, bound.kwargs


def concrete_functions(function: Any) -> list[Any]:
    return list(function._function_cache.values())


def is_autograph_artifact(function: Any) -> bool:
    return bool(autograph.is_autograph_artifact(function))


def call_of(function: Any, args: Any) -> tuple[Any, tuple[Any, ...]]:
    """Resolves the weakly bound method that `tf.function` hands to AutoGraph."""
    if isinstance(function, types.MethodType):
        holder = function.__self__
        if isinstance(holder, tf_method_target.TfMethodTarget):
            return function.__func__, (holder.target, *args)
    return function, tuple(args)


def is_plain(function: Any) -> bool:
    """False for TensorFlow's own subclasses, and for a function that stands for a fused op."""
    is_own = type(function).__module__.startswith(("inscope.", Function.__module__))
    return is_own and not function._is_pure


def converts_own_code(function: Any, target: Any) -> bool:
    """Whether a library counts on AutoGraph for the loops in this function of its own."""
    is_function = type(target) is types.FunctionType
    return bool(is_function and function._autograph and not autograph.is_autograph_artifact(target))


def positional_names(target: Any) -> tuple[str, ...]:
    if type(target) is not types.FunctionType:
        return ()
    return target.__code__.co_varnames[: target.__code__.co_argcount]


def forget_first_trace(function: Any) -> None:
    """Lets a function whose first trace was given up make its variables again."""
    if not len(function._function_cache):
        function._variable_creation_config = function._no_variable_creation_config = None
        function._created_variables = None


def show_graph(function: Any, concrete: Any) -> None:
    """Leaves a function's first graph where Keras 2's TensorBoard callback looks for it."""
    shown = concrete or types.SimpleNamespace(graph=ops.Graph())
    vars(function).setdefault("_concrete_variable_creation_fn", shown)


def spec_of_variable(variable: Any, alias: int) -> Any:
    """Arguments that are one variable have the same `alias`."""
    return resource_variable_ops.VariableSpec(
        variable.shape, variable.dtype, variable.trainable, alias
    )


def is_being_aliased(function: Any) -> bool:
    """Whether a model is being saved with an entry in `function_aliases` for `function`."""
    if not save_context.in_save_context():
        return False
    aliased = save_context.get_save_options().function_aliases.values()
    return any(other is function for other in aliased)


def named_only(name: str) -> Any:
    """Passes for a concrete function where saving gives out aliases, and is not itself saved."""
    unknown: Any = ((func_graph.UnknownArgument(),), {})
    return types.SimpleNamespace(name=name, structured_input_signature=unknown)


def is_of_dataset(function: Any) -> bool:
    """Whether `tf.data` made the function, which is then a graph in eager mode as well."""
    return "_tf_data_function" in function._attributes


def through_autograph_hook(function: Any, traced: Any, hook: Any) -> Any:
    """Makes a function with `autograph=False` pass by `hook(call, traced, args, kwargs)` too."""
    if function._autograph:
        return traced

    def call_plainly(target: Any, args: Any, kwargs: Any) -> Any:
        return target(*args, **kwargs)

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return hook(call_plainly)(traced, args, kwargs)

    return tf_decorator.make_decorator(traced, wrapper)


def with_autograph(function: Any) -> Any:
    return (
        autograph.convert(recursive=True)(function)
        if type(function) is types.FunctionType
        else function
    )


def is_compiled(function: Any) -> bool:
    return tensors.inherits(Function, type(function))
