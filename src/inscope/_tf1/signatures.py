"""Trace a signature into a ConcreteFunction that takes its inputs by their keys."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1.computation import Computation, Converted
from inscope._tf1.endpoints import Endpoint, Interface
from inscope._tf1.state import State

_NODE_NAME = re.compile(r"[A-Za-z0-9.][\w./-]*", re.ASCII)


def trace_signature(state: State, interface: Interface) -> Signature:
    specs = interface.input_specs
    parameters, keys = _parameter_names(list(specs)), saved_keys(list(specs))
    # A ConcreteFunction's flat inputs are in the order of their names.
    order = sorted(specs, key=parameters.__getitem__)
    feeds = dict(zip(specs, interface.feeds, strict=True))
    computation = Computation(state, [feeds[name] for name in order], interface.flat_fetches)

    def signature(lenient: bool, /, **arguments: tf.Tensor) -> dict[str, Any]:
        results = iter(computation.emit([arguments[parameters[name]] for name in order], lenient))
        outputs = {n: _assemble(interface.outputs[n], results) for n in sorted(interface.outputs)}
        return {name: outputs[name] for name in interface.outputs}

    def trace(lenient: bool) -> compat.ConcreteFunction:
        function = compat.stock_function(lambda **xs: signature(lenient, **xs), "signature")
        return function.get_concrete_function(
            **{parameters[n]: tf.TensorSpec(specs[n].shape, specs[n].dtype, keys[n]) for n in order}
        )

    concrete: Signature = computation.trace(trace, Signature)
    compat.allow_positional_arguments(concrete, 1 if len(specs) == 1 else 0)
    concrete.interface, concrete.parameters = interface, parameters
    return concrete


def _assemble(endpoint: Endpoint, results: Iterator[Any]) -> Any:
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


class Signature(Converted):
    """Also takes the old keys and whole sparse tensors."""

    interface: Interface
    parameters: dict[str, str]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if len(args) == len(self.interface.inputs) == 1 and not kwargs:
            args, kwargs = (), dict(zip(self.interface.inputs, args, strict=True))
        for name, endpoint in self.interface.inputs.items():
            if endpoint.composite is not None and name in kwargs:
                parts = tf.nest.flatten(kwargs.pop(name), expand_composites=True)
                kwargs.update(zip(endpoint.part_names(name), parts, strict=True))
        arguments = {self.parameters.get(name, name): value for name, value in kwargs.items()}
        self._check_shapes([arguments.get(parameter) for parameter in self.parameters.values()])
        return super().__call__(*args, **arguments)

    def _check_shapes(self, feeds: list[Any]) -> None:
        """The graph is optimised for the exported shapes, and a ConcreteFunction takes others."""
        for (name, spec), feed in zip(self.interface.input_specs.items(), feeds, strict=True):
            if hasattr(feed, "shape") and not spec.shape.is_compatible_with(feed.shape):
                raise ValueError(
                    f"The input {name!r} must have shape {spec.shape}, not {feed.shape}."
                )
