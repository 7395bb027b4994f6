"""A compiled function that is called in a trace is traced with it, as it would run eagerly."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import functions, graphs, keras2, regions
from inscope._context import TraceLocal, current, speaks_for_program
from inscope._state import origins
from inscope._state.origins import Origin
from inscope._state.slots import Cell
from inscope._tracing.calls import outlining
from inscope._tracing.calls.outlining import InnerCall
from inscope._tracing.containers import key_order, mappings, sequences, stacks
from inscope._tracing.core import ops, prelude
from inscope._tracing.libraries import crossing, layer_scopes, rewriting
from inscope._tracing.regions import branches
from inscope._values import boundary, choices, lattice, parts
from inscope._values.runs import ItemRun
from inscope._values.shapes import Shape
from inscope._values.standins import Choice, HostValue, is_stand_in

made_calls: TraceLocal[list[InnerCall]] = TraceLocal(list)
"""The calls of the compiled functions that are older than the trace."""
forbids_xla: TraceLocal[bool] = TraceLocal(bool)
"""Whether one of them has `jit_compile=False`. Its ops cannot be told from the caller's."""
XLA_SETTINGS: list[Callable[[Any], bool | None]] = []
"""For a Python function that a library has compiled, each may know better whether XLA is off."""


def turns_xla_off(function: Any) -> bool:
    answers = (ask(functions.target_of(function)[0]) for ask in XLA_SETTINGS)
    own = functions.options_of(function).forbids_xla
    return next((answer for answer in answers if answer is not None), own)


def is_managed(target: Any, instance: Any = None) -> bool:
    """Whether a function is the user's, or is a library's wrapper around the user's code."""
    is_users_class = issubclass(type(target), type) and origins.origin_of(target) is Origin.USER
    if is_users_class or (instance is not None and _is_users(instance)):
        return True
    return _reaches_users_code(target, {})


def _is_users(value: Any) -> bool:
    if origins.origin_of(value) is Origin.USER:
        return not parts.is_tensor_like(value)
    return bool(origins.packages_of(type(value)) & origins.KERAS_PACKAGES) and hasattr(
        value, "call"
    )


def _reaches_users_code(value: Any, seen: dict[int, Any]) -> bool:
    if id(value) in seen:
        return False
    seen[id(value)] = value
    if functions.is_compiled(value):
        value, instance = functions.target_of(value)
        if instance is not None and _is_users(instance()):
            return True
    if type(value) is types.FunctionType:
        if origins.origin_of(value) is Origin.USER:
            return True
        if origins.module_of(value).startswith(keras2.SAVING_MODULES):
            return False
        inner = [Cell(cell).get() for cell in value.__closure__ or ()]
        inner += [vars(value)["__wrapped__"]] if "__wrapped__" in vars(value) else []
    elif type(value) is types.MethodType:
        inner = [value.__func__, value.__self__]
    elif type(value) is functools.partial:
        inner = [value.func]
    elif callable(value) and not issubclass(type(value), type):
        return _is_users(value) or hasattr(type(value), "cache_info")
    else:
        return False
    return any(_reaches_users_code(part, seen) for part in inner)


def call_method(function: Any, owner: Any, /, *args: Any, **kwargs: Any) -> Any:
    target, _ = functions.target_of(function)
    if function.input_signature is None and is_managed(target, owner):
        noted = _note(function, (owner,), args, kwargs)
        return _call(noted, functools.partial(ops.call, target, owner), args, kwargs)
    with current().outside():
        bound = function.__get__(owner, type(owner))
    return call(bound, *args, **kwargs)


def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    target, reference = functions.target_of(function)
    instance = reference and reference()
    if not functions.is_plain(function) or not is_managed(target, instance):
        return crossing.call(functools.partial(_call_stock, function), *args, **kwargs)
    noted = _note(function, (), args, kwargs)
    owner = () if reference is None else (instance,)
    if function.input_signature is not None:
        args, kwargs = crossing.call(functools.partial(functions.bind, function), args, kwargs)
    return _call(noted, functools.partial(enter, function, target, *owner), args, kwargs)


def _note(function: Any, owner: tuple[Any, ...], args: Any, kwargs: dict[str, Any]) -> InnerCall:
    """A saved model holds the signatures of the calls from other functions too."""
    layer_scopes.note(function, args, kwargs)
    noted = InnerCall(function, owner, _snapshot((args, kwargs)))
    if not any(map(current().journal.birth, (function, *owner))):
        made_calls.get().append(noted)
    return noted


def _snapshot(value: Any, within: tuple[int, ...] = ()) -> Any:
    """The lists and dicts that the call has made are emptied again when it is rolled back."""
    if id(value) in within or type(value) not in (list, tuple, dict) or current().paths.find(value):
        return value
    within = (*within, id(value))
    if type(value) is dict:
        return {key: _snapshot(item, within) for key, item in value.items()}
    return type(value)(_snapshot(item, within) for item in value)


@speaks_for_program
def enter(function: Any, target: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Calls the Python function of a compiled one."""
    if functions.converts_own_code(function, target):
        return rewriting.rewritten_even_if_library(target)(*args, **kwargs)
    return ops.call(target, *args, **kwargs)


def _call_stock(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    args, kwargs = tf.nest.map_structure(_for_stock, (args, kwargs))
    with current().pause():
        return function(*args, **kwargs)


def _for_stock(value: Any) -> Any:
    if type(value) is HostValue:
        return value.concrete()
    return tf.convert_to_tensor(value) if is_stand_in(value) else value


def _call(noted: InnerCall, run: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    args = tuple(map(_argument, args))
    kwargs = {name: _argument(value) for name, value in kwargs.items()}
    options = functions.options_of(noted.function)
    if turns_xla_off(noted.function):
        forbids_xla.set(True)
    if options.is_ordinary and outlining.is_wanted():
        return _result(outlining.as_call(noted, lambda: run(*args, **kwargs)))
    if options.is_ordinary or (options.jit_compile and graphs.in_xla()):
        return _result(run(*args, **kwargs))
    arm = branches.Arm(lambda: run(*args, **kwargs))
    result = branches.Fork([arm], leaves_xla=options.jit_compile).run(
        functools.partial(_emit_call, options)
    )
    if arm.error is not None:
        raise arm.error
    return _result(result)


def _emit_call(options: functions.Options, bodies: list[Any]) -> Any:
    graph = graphs.new_graph(options.name)
    graphs.trace_into(graph, bodies[0], options.jit_compile)
    function = graphs.make_function(graph, [], options.attributes)
    return regions.call_once(function, options.attributes)


def _argument(value: Any) -> Any:
    """NumPy arguments become tensors."""
    if boundary.converts_argument(value):
        return crossing.call(tf.convert_to_tensor, value)
    return _within(value, _argument) if type(value) is tuple else value


def _result(value: Any) -> Any:
    """Returned numbers, strings, arrays and variables become tensors."""
    value = branches.resolve(value)
    if type(value) is Choice:
        return (
            branches.split(value, _result) if any(map(_converts, value.options.values())) else value
        )
    if type(value) is ItemRun:
        is_done = stacks.is_flat(value) or not value.item.holds_numbers()
        listed = None if is_done else ops.call(prelude.mapped, _result, sequences.new_list([value]))
        return value if listed is None else lattice.as_run(sequences.opened(listed))
    if _converts(value):
        return crossing.call(tf.convert_to_tensor, value)
    return _within(value, _result)


def _converts(value: Any) -> bool:
    return boundary.converts_result(value) and not parts.is_tensor(value)


def _within(value: Any, convert: Callable[..., Any]) -> Any:
    """Converts the items of a tuple, or of a list or dict that the call made."""
    is_new = type(value) in (list, dict) and current().journal.birth(value)
    if type(value) is Shape or not (is_new or issubclass(type(value), tuple)):
        return value
    before = (
        mappings.snapshot(value)
        if type(value) is dict
        else dict(enumerate(sequences.entries(value)))
    )
    after = {key: convert(item) for key, item in before.items()}
    if all(
        after[key] is choices.narrow(item) or after[key] is item for key, item in before.items()
    ):
        return value
    if issubclass(type(value), tuple):
        return tuple.__new__(type(value), after.values())
    made = current().made(after if type(value) is dict else list(after.values()))
    key_order.copy(value, made)
    return made
