"""The signatures that a saved model is to hold: one for each call that `tf.function` would trace.

Nothing is traced for export until the model is saved, so until then they are only noted.
"""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from inscope._compat import functions, tensors
from inscope._compat.execution import EagerTensor
from inscope._context import PLAIN, Node
from inscope._tracing.calls.outlining import InnerCall
from inscope._tracing.core.trace import Trace
from inscope._tracing.reads import old_runs
from inscope._values import parts
from inscope._values.standins import HostValue

MOST_OPTIONS = 64
"""Python arguments that take more values than this are data, such as a step's number."""
_FIRST_VALUES = 4
Arguments = tuple[Any, Any]


class Signature(NamedTuple):
    key: Hashable
    tensors: frozenset[Hashable]
    """The dtypes and shapes in it, which calls that differ in Python values have in common."""
    arguments: Arguments


class _NotSavable(Exception):
    """`tf.function` would not save such a call either."""


class Seen:
    """The calls of one function."""

    def __init__(self) -> None:
        self.traced: list[Arguments] = []
        """The calls that were traced, and have not been traced for export."""
        self.others: dict[Hashable, dict[Hashable, Arguments]] = {}
        """The calls that needed no trace, or that fell back, by the tensors in them.

        Those from other compiled functions are under None.
        """
        self.called_as: set[str] = set()
        """The names that the function has where exported graphs call it."""
        self._of_data: set[Hashable] = set()
        self._has_dropped = False
        self._traced_keys: set[Hashable] = set()
        self._outlines: set[str] = set()

    @property
    def awaits_export(self) -> bool:
        return bool(self.traced or any(self.others.values()))

    def has_left_out(self) -> bool:
        """Whether calls have been dropped since this was last asked."""
        has_dropped, self._has_dropped = self._has_dropped, False
        return has_dropped

    def count_others(self, concrete_functions: list[Any]) -> int:
        """How many of `concrete_functions` are for a signature that has not been called."""
        signatures = (function.structured_input_signature for function in concrete_functions)
        return sum(_outline(signature) not in self._outlines for signature in signatures)

    def add_traced(self, arguments: Arguments) -> None:
        signature = self._if_new(arguments, even_of_data=True)
        if signature is not None:
            self._traced_keys.add(signature.key)
            self._outlines.add(_outline(signature.arguments))
            self.traced.append(signature.arguments)
            self.others.get(signature.tensors, {}).pop(signature.key, None)

    def add_inner(self, call: InnerCall) -> None:
        if (signature := self._if_new(call.arguments, even_of_data=True)) is not None:
            self.others.setdefault(None, {})[signature.key] = signature.arguments
            self._outlines.add(_outline(signature.arguments))
        if call.name is not None:
            self.called_as.add(call.name)

    def add(self, arguments: Arguments) -> None:
        if (signature := self._if_new(arguments)) is not None:
            self._keep(signature)

    @contextlib.contextmanager
    def adding(self, arguments: Arguments) -> Iterator[None]:
        """Adds a call as it was before the block, which may change its lists, unless it fails."""
        signature = self._if_new(arguments)
        yield
        if signature is not None and signature.key not in self._traced_keys:
            self._keep(signature)

    def take_others(self) -> list[Arguments]:
        taken = [call for calls in self.others.values() for call in calls.values()]
        self._traced_keys.update(key for calls in self.others.values() for key in calls)
        self.others = {}
        return taken

    def _keep(self, signature: Signature) -> None:
        calls = self.others.setdefault(signature.tensors, {})
        calls[signature.key] = signature.arguments
        self._outlines.add(_outline(signature.arguments))
        if len(calls) > MOST_OPTIONS:
            self._of_data.add(signature.tensors)
            self._has_dropped = True
            self.others[signature.tensors] = dict(list(calls.items())[:_FIRST_VALUES])

    def _if_new(self, arguments: Arguments, even_of_data: bool = False) -> Signature | None:
        found: list[Hashable] = []
        try:
            key: Any = _key(arguments, found, {})
            held = frozenset(found)
            is_known = key in self.others.get(held, ()) or held in self._of_data
            if key in self._traced_keys or (is_known and not even_of_data):
                return None
            aliases: dict[int, int] = {}
            specs = tf.nest.map_structure(lambda value: _spec(value, aliases), arguments)
        except (_NotSavable, AttributeError, RecursionError, TypeError, ValueError):
            return None
        return Signature(key, held, specs)


def serves_many(trace: Trace) -> bool:
    """Whether calls that `tf.function` would trace apart will share this trace."""
    has_runs = any(node.is_argument for node, _ in old_runs.lifted.of(trace))
    has_numbers = any(type(value) is HostValue for value in _arguments(trace))
    return has_runs or has_numbers or has_open_sizes(trace)


def has_open_sizes(trace: Trace) -> bool:
    """Whether an argument has a size that is not known, though no signature leaves it open."""
    held = (tensors.components(v) if _is_bundle(v) else [v] for v in _arguments(trace))
    return any(parts.is_symbolic(t) and not t.shape.is_fully_defined() for ts in held for t in ts)


def _is_bundle(value: Any) -> bool:
    return tensors.is_composite(value) and parts.belongs_to_graph(value)


def _arguments(trace: Trace) -> list[Any]:
    nodes = (step for step in trace.paths.steps if type(step) is Node and step.is_argument)
    return [node.lifted[0] for node in nodes if node.lifted and node.spec is None]


def _key(value: Any, found: list[Hashable], aliases: dict[int, int]) -> object:
    """A quick stand-in for the signature, since warm calls take it too. Fills `found`."""
    cls = type(value)
    if cls is EagerTensor:
        found.append(tensors.dtype_and_shape(value))
        return found[-1]
    if cls is tuple or cls is list:
        return cls, *[_key(item, found, aliases) for item in value]
    if cls is dict:
        return cls, *[(name, _key(item, found, aliases)) for name, item in value.items()]
    if cls in PLAIN:
        return cls, repr(value)
    if tf.nest.is_nested(value):
        names = tuple(value) if isinstance(value, dict) else None
        return cls, names, _key(tf.nest.flatten(value), found, aliases)
    spec = _spec(value, aliases)
    if not isinstance(spec, tf.TypeSpec):
        return type(spec), repr(spec)
    found.append(repr(spec))
    return found[-1]


def _spec(value: Any, aliases: dict[int, int]) -> Any:
    if type(value) is HostValue:
        value = value.example
    if isinstance(value, (tf.Tensor, np.ndarray, np.generic)):
        return tf.TensorSpec(value.shape, tf.as_dtype(value.dtype))
    if isinstance(value, tf.Variable):
        return functions.spec_of_variable(value, aliases.setdefault(id(value), len(aliases)))
    if tensors.is_composite(value):
        return tensors.spec_of(value)
    if type(value) not in PLAIN and not isinstance(value, (tf.DType, tf.TensorShape)):
        raise _NotSavable
    return value


def _outline(signature: Any) -> str:
    """A signature without the names of its tensors."""
    leaves = tf.nest.flatten(signature)
    return repr([(x.shape, x.dtype) if isinstance(x, tf.TensorSpec) else x for x in leaves])
