"""Trace a signature into a ConcreteFunction that never gives a wrong gradient.

The emitter stops the gradient at an op that has none, so that the rest of the model can train.
What is then missing must not pass for a number:

- a trainable variable behind such an op fails an Assert when its gradient is computed;
- so would an input, but a function's backward pass computes every input's gradient, wanted or
  not. So the function gives NaN there, and the call around it raises if that input is watched.
"""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1.endpoints import Endpoint, Interface
from inscope._tf1.gradients import Gradients
from inscope._tf1.graph import FEED, Ref
from inscope._tf1.state import State
from inscope._tf1.values import is_real

_NODE_NAME = re.compile(r"[A-Za-z0-9.][\w./-]*", re.ASCII)

# For each output that has any: the position of each input behind an obstacle, and the reason.
_BlockedInputs = dict[Ref, dict[int, str]]


class Computation:
    """A program with the model's state behind it, as a function of flat tensors."""

    def __init__(
        self,
        state: State,
        feeds: Sequence[Ref],
        fetches: Sequence[Ref],
        targets: Sequence[str] = (),
    ) -> None:
        self.state, self.fetches = state, fetches
        self.program = state.meta.program(feeds, fetches, targets)
        state.prepare(self.program)
        self.gradients = Gradients(self.program)
        self._blocked = [
            self.gradients.dependence(ref).blocked if self.gradients.obstacles else {}
            for ref in self.program.fetches
        ]

    def __call__(self, feeds: Sequence[Any]) -> list[Any]:
        fed = {ref.node: tensor for ref, tensor in zip(self.program.feeds, feeds, strict=True)}
        results = self.state.emit(self.program, feeds)
        for position, (ref, result) in enumerate(zip(self.fetches, results, strict=True)):
            results[position] = result = tf.identity(result)
            recorded = self.state.meta.shape_of(ref)
            if result.shape.is_compatible_with(recorded):
                result.set_shape(recorded)
            if self._blocked[position] and is_real(result):
                results[position] = self._guard(result, self._blocked[position], fed)
        return results

    def _guard(self, result: Any, blocked: Mapping[str, str], fed: Mapping[str, Any]) -> Any:
        sources, reasons = [], []
        for name, reason in sorted(blocked.items()):
            node = self.program.graph[name]
            source = fed[name] if node.op == FEED else self.state.variable(node)
            if is_real(source):
                sources.append(tf.convert_to_tensor(source))
                reasons += [reason] if node.op != FEED and source.trainable else []
        return _unknown_gradient(result, sources, reasons[:1], order=2) if sources else result

    def blocked_inputs(self) -> _BlockedInputs:
        positions = {ref.node: position for position, ref in enumerate(self.program.feeds)}
        found = {
            ref: {positions[name]: reason for name, reason in blocked.items() if name in positions}
            for ref, blocked in zip(self.fetches, self._blocked, strict=True)
        }
        return {ref: inputs for ref, inputs in found.items() if inputs}


def _unknown_gradient(result: Any, sources: list[Any], reasons: list[str], order: int) -> Any:
    """`result`, whose gradient for `sources` is NaN unless what flows back into it is zero."""

    def backward(upstream: Any) -> list[Any]:
        upstream = tf.convert_to_tensor(upstream)
        unwanted = tf.reduce_all(tf.equal(upstream, 0))
        checks = [
            tf.raw_ops.Assert(condition=unwanted, data=[f"No gradient can be made: {reason}."])
            for reason in reasons
        ]
        with tf.control_dependencies(checks):
            fill = tf.where(unwanted, 0.0, float("nan"))
        if order > 1:
            # Where `upstream` is zero its own derivative need not be.
            fill = _unknown_gradient(fill, [upstream], reasons, order - 1)
        return [upstream, *(tf.fill(tf.shape(x), tf.cast(fill, x.dtype)) for x in sources)]

    return tf.custom_gradient(lambda y, *_: (tf.identity(y), backward))(result, *sources)


def trace_signature(state: State, interface: Interface, *, for_export: bool = False) -> Any:
    """A saved function cannot tell which inputs are watched, so it keeps only the NaN."""
    specs = interface.input_specs
    parameters, keys = _parameter_names(list(specs)), saved_keys(list(specs))
    computation = Computation(state, interface.feeds, interface.fetches)

    def signature(**arguments: Any) -> dict[str, Any]:
        results = iter(computation([arguments[parameters[name]] for name in specs]))
        return {name: assemble(endpoint, results) for name, endpoint in interface.outputs.items()}

    concrete = compat.stock_function(signature, "signature").get_concrete_function(
        **{parameters[n]: tf.TensorSpec(s.shape, s.dtype, keys[n]) for n, s in specs.items()}
    )
    compat.allow_positional_arguments(concrete, 1 if len(specs) == 1 else 0)
    concrete.__class__ = Signature
    concrete.owned = state.owned
    concrete.interface, concrete.parameters = interface, parameters
    concrete.blocked = {} if for_export else computation.blocked_inputs()
    return concrete


def assemble(endpoint: Endpoint, results: Iterator[Any]) -> Any:
    parts = [next(results) for _ in endpoint.refs]
    if endpoint.composite is None:
        return parts[0]
    return tf.nest.pack_sequence_as(endpoint.composite, parts, expand_composites=True)


def saved_keys(names: list[str]) -> dict[str, str]:
    """TensorFlow 2 can save an input only under a key that would do as the name of a node."""
    return {n: n if _NODE_NAME.fullmatch(n) else p for n, p in _parameter_names(names).items()}


def _parameter_names(names: list[str]) -> dict[str, str]:
    """A signature's keys may be any text, but a function's parameters must be identifiers."""
    chosen: dict[str, str] = {}
    for name in names:
        parameter = "".join(c if c.isalnum() else "_" for c in name)
        parameter = parameter if parameter[:1].isalpha() else f"arg_{parameter}"
        while keyword.iskeyword(parameter) or parameter in ("self", *chosen.values()):
            parameter += "_"
        chosen[name] = parameter
    return chosen


class Signature(compat.ConcreteFunction):  # type: ignore[misc]
    """Also takes the old keys and whole sparse tensors, and refuses blocked input gradients."""

    interface: Interface
    parameters: dict[str, str]
    blocked: _BlockedInputs
    # A ConcreteFunction holds its variables and tables weakly, and callers drop the model.
    owned: list[Any]
    # The graph is optimised for the exported shapes, and a ConcreteFunction lets others through.
    checks_shapes = True

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if len(args) == len(self.interface.inputs) == 1 and not kwargs:
            args, kwargs = (), dict(zip(self.interface.inputs, args, strict=True))
        for name, endpoint in self.interface.inputs.items():
            if endpoint.composite is not None and name in kwargs:
                parts = tf.nest.flatten(kwargs.pop(name), expand_composites=True)
                kwargs.update(zip(endpoint.part_names(name), parts, strict=True))
        arguments = {self.parameters.get(name, name): value for name, value in kwargs.items()}
        feeds = [arguments.get(parameter) for parameter in self.parameters.values()]
        if self.checks_shapes:
            self._check_shapes(feeds)
        outputs = super().__call__(*args, **arguments)
        for name, endpoint in self.interface.outputs.items():
            if endpoint.composite is None:
                for position, reason in self.blocked.get(endpoint.refs[0], {}).items():
                    outputs[name] = _refusing(outputs[name], feeds[position], reason)
        return outputs

    def _check_shapes(self, feeds: list[Any]) -> None:
        for (name, spec), feed in zip(self.interface.input_specs.items(), feeds, strict=True):
            if hasattr(feed, "shape") and not spec.shape.is_compatible_with(feed.shape):
                raise ValueError(
                    f"The input {name!r} must have shape {spec.shape}, not {feed.shape}."
                )


def _refusing(result: Any, source: Any, reason: str) -> Any:
    """`result` plus a zero through which any gradient for `source` raises a LookupError."""
    if not (tf.is_tensor(source) and is_real(source) and is_real(result)):
        return result
    zero = tf.reduce_sum(tf.reshape(source, [-1])[:0])
    return result + tf.cast(tf.raw_ops.PreventGradient(input=zero, message=reason), result.dtype)
