"""Running a function directly, and the private names that generated entries use."""

from __future__ import annotations

import contextlib
import copy
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from tensorflow.core.protobuf import config_pb2
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import backprop, backprop_util, cancellation, context, core, record
from tensorflow.python.eager.polymorphic_function import atomic_function
from tensorflow.python.framework import constant_op, errors_impl, ops

EagerTensor: Any = ops.EagerTensor
Run = Callable[[list[Any]], Sequence[Any]]

SHAPE_OF = "{0}._shape_tuple()"
DTYPE_OF = "{0}._datatype_enum()"

SINGLE_THREADED = "SINGLE_THREADED_EXECUTOR"
INLINE = "INLINE"
"""Not an executor of TensorFlow's: the graph runs unoptimised, as one eager op, on this thread."""
_CALL_OP = "StatefulPartitionedCall"
_HOW_TO_LOCATE = "\nFor the line that fails, run again under tf.config.run_functions_eagerly(True)."

_execute = pywrap_tfe.TFE_Py_Execute
no_tape = pywrap_tfe.TFE_Py_TapeSetIsEmpty
_are_tapes_paused = pywrap_tfe.TFE_Py_TapeSetIsStopped
_graph_stack = ops._default_graph_stack


def is_eager() -> bool:
    eager = context._context
    return eager._thread_local_data.is_eager if eager else context.executing_eagerly()  # type: ignore[no-any-return]


def eagerly() -> Any:
    """Leaves any graph that is being built, and otherwise, unlike `init_scope`, stops no tape."""
    return contextlib.nullcontext() if is_eager() else ops.init_scope()


def to_eager(value: Any, dtype: Any) -> Any:
    """`tf.constant`, which gives an eager tensor even while a graph is built."""
    return constant_op.convert_to_eager_tensor(value, context.context(), dtype)


def number_to_eager(value: Any, numpy_type: Any, device: str) -> Any:
    """By way of an array, since TensorFlow keeps a tensor for every Python number that it sees."""
    return EagerTensor(np.array(value, numpy_type), device)


def strategy_scope() -> tuple[Any, ...] | None:
    """What `tf.function` retraces for: the distribution strategy, and the place within it."""
    graph = _graph_stack.get_default()
    stack = getattr(graph._thread_local, "_distribution_strategy_stack", None)
    if not stack:
        return None
    mode = stack[-1]
    return id(mode.strategy), mode.replica_context is None, context.context().device_name


def requested_device() -> str:
    """What the innermost `tf.device` asks for. Empty if there is none."""
    return context.context().device_name  # type: ignore[no-any-return]


class Direct:
    """Runs a function that the runtime has registered. No tape sees it."""

    def __init__(self, name: str, given: list[int], made: list[int], executor: str) -> None:
        """`given` and `made` are the types of its inputs and of its results."""
        self._context = context.context()
        self._name = self._op = name
        self._types, self._count, self.executor = (given, made), len(made), executor
        self._owner: Any = None
        """It keeps the function registered."""
        self._options: Any = None
        self._attributes: tuple[Any, ...] = ()

    @classmethod
    def of(cls, function: Any, executor: str = "") -> Direct:
        ends = function.inputs, function.outputs
        given, made = ([tensor.dtype.as_datatype_enum for tensor in end] for end in ends)
        direct = cls(function.name.decode(), given, made, executor)
        direct._owner = function
        return direct

    @classmethod
    def defined(cls, definitions: Sequence[Any], executor: str = "") -> Direct:
        """Runs the last of `definitions`, which stay registered as long as it lives."""
        signature = definitions[-1].signature
        given, made = (
            [each.type for each in end] for end in (signature.input_arg, signature.output_arg)
        )
        direct = cls(signature.name, given, made, executor)
        for definition in definitions:
            direct._context.add_function_def(definition)
            name = definition.signature.name
            weakref.finalize(direct, direct._context.remove_function, name).atexit = False
        return direct

    def run(self, inputs: list[Any]) -> Sequence[Any]:
        eager = self._context
        local = eager._thread_local_data
        if local.function_call_options is not self._options or self._options is None:
            self._read_options()
        handle, device = eager._context_handle, local.device_name
        try:
            return _execute(handle, device, self._op, inputs, self._attributes, self._count)  # type: ignore[no-any-return]
        except core._NotOkStatusException as status:
            error = core._status_to_exception(status)
        except errors_impl.OpError as failure:
            error = failure.with_traceback(None)
        if self.executor:
            error._message += _HOW_TO_LOCATE  # Only the default executor says which op failed.
        raise error

    def _read_options(self) -> None:
        options = self._context.function_call_options
        attributes = options.as_attrs()
        executor, config = attributes["executor_type"], attributes["config_proto"]
        if self.executor == INLINE and not executor:
            self._op, self._attributes = _CALL_OP, self._call_op_attributes()
        else:
            self._op, self._attributes = self._name, self._function_attributes(executor, config)
        self._options = options

    def _function_attributes(self, executor: str, config: bytes) -> tuple[Any, ...]:
        if self.executor and not executor:
            # Naming it in the configuration too keeps loops from being lowered for the default one.
            parsed = config_pb2.ConfigProto.FromString(config)
            parsed.experimental.executor_type = executor = self.executor
            config = parsed.SerializeToString(deterministic=True)
        return "executor_type", executor, "config_proto", config

    def _call_op_attributes(self) -> tuple[Any, ...]:
        given, made = self._types
        return "Tin", given, "Tout", made, "f", self._name


class Runner:
    """Calls a concrete function with a flat list of eager tensors."""

    def __init__(
        self, function: Any, direct: Run | None = None, translate: Callable[[str], str] = str
    ) -> None:
        """`direct` is given the feeds and the captures. `translate` is for its error messages."""
        self.function = function
        self.under_tape: Run = self.run_as_stock
        """Runs the function while a tape is on, or is paused for a custom gradient."""
        self.direct, self._translate = direct or Direct.of(function).run, translate
        self._context = context.context()
        # A captured closure, such as `capture_call_time_value` makes, is called on each run.
        self._is_direct = not any(map(callable, function._captured_inputs))
        self._captures = function.captured_inputs if self._is_direct else []
        handles = (t for t in function.outputs if t.dtype.name in ("variant", "resource"))
        self._returns_handles = any(True for _ in handles)
        """Lists and variables need the notes that TensorFlow's own call gives them."""

    def captures(self) -> list[Any]:
        return self._captures if self._is_direct else self.function.captured_inputs

    def run(self, feeds: list[Any]) -> Sequence[Any]:
        if not no_tape() or _are_tapes_paused():
            return self.under_tape(feeds)
        return self._run_as_atomic(feeds) if self._returns_handles else self.run_unrecorded(feeds)

    def run_unrecorded(self, feeds: list[Any]) -> Sequence[Any]:
        is_observed = self._context._thread_local_data.op_callbacks
        if is_observed or cancellation.context() is not None or not self._is_direct:
            return self._run_as_atomic(feeds)
        try:
            return self.direct(feeds + self._captures)
        except errors_impl.OpError as failure:
            error = failure.with_traceback(None)
        error._message = self._translate(error.message)
        with atomic_function.InterpolateRuntimeError(self.function._inference_function):
            raise error

    def forbid_gradients(self, outputs: Sequence[Any], feeds: list[Any], error: Exception) -> None:
        """Tapes did not see where `outputs` come from, and would take them for constants."""

        def backward(*_: Any) -> NoReturn:
            raise copy.copy(error)

        if real := [t for t in outputs if backprop_util.IsTrainable(t)]:
            inputs = feeds + self.function.captured_inputs
            record.record_operation("InscopeExit", real, inputs, backward)

    def _run_as_atomic(self, feeds: list[Any]) -> Sequence[Any]:
        """TensorFlow's usual way, which no tape sees."""
        return self.function._inference_function.call_flat(*feeds, *self.captures()) or ()

    def run_as_stock(self, feeds: list[Any]) -> Sequence[Any]:
        return self.function._call_flat(feeds, self.function.captured_inputs) or ()


@contextlib.contextmanager
def resuming(tapes: Sequence[Any]) -> Iterator[None]:
    """Lets tapes whose `with` block has ended record some more."""
    stopped = [tape for tape in tapes if tape._tape is not None and not tape._recording]
    for tape in stopped:
        tape._push_tape()
    try:
        yield
    finally:
        for tape in stopped:
            tape._pop_tape()


def is_spent_tape(value: Any) -> bool:
    """Whether `value` is a tape that has given its one gradient, and so holds nothing."""
    return type(value) is backprop.GradientTape and value._tape is None and not value._recording


def spent_tape(like: Any, watched: tuple[Any, ...]) -> Any:
    tape = copy.copy(like)
    tape._watched_variables = watched
    return tape
