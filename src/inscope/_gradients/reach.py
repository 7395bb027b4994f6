"""Which tensors a gradient can pass through, inside loops and branches too."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import gradients, graphs
from inscope._values import parts

_CUTS = ("StopGradient", "ZerosLike", "OnesLike")


class Reach:
    def __init__(self, targets: Sequence[Any]) -> None:
        self._tensors: dict[int, Any] = {}
        self._opened: set[Any] = set()
        self._fed_by: dict[int, list[Any]] = {}
        self._read_after: set[int] = set()
        pending = list(filter(parts.is_symbolic, targets))
        while pending:
            tensor = pending.pop()
            if tensor not in self and _may_have_gradient(tensor):
                self._tensors[id(tensor)] = tensor
                pending += self._behind(tensor)

    def __contains__(self, tensor: Any) -> bool:
        return id(tensor) in self._tensors

    def __iter__(self) -> Iterator[Any]:
        return iter(self._tensors.values())

    def misses(self, tensor: Any) -> bool:
        """True only where that is certain."""
        return tensor.graph in self._opened and tensor not in self

    def is_read_after_its_loop(self, placeholder: Any) -> bool:
        return id(placeholder) in self._read_after

    def feed_of(self, placeholder: Any) -> Any:
        """The tensor outside a region that is given to it as `placeholder`, or None."""
        return self._fed_by.get(id(placeholder), [None])[0]

    def _behind(self, tensor: Any) -> Iterator[Any]:
        op, index = tensor.op, tensor.value_index
        if id(tensor) in self._fed_by:
            yield from self._fed_by[id(tensor)]
        elif (body := gradients.body_of(op)) is not None:
            self._open(body, op.inputs, body.outputs)
            self._read_after.add(id(body.inputs[index]))
            yield from (body.outputs[index], op.inputs[index])
        elif arms := gradients.arms_of(op):
            for arm in arms:
                self._open(arm, op.inputs[1:])
                yield arm.outputs[index]
        elif op.type not in _CUTS:
            yield from graphs.sources_of(tensor)

    def _open(self, graph: Any, *feeds: Sequence[Any]) -> None:
        if graph not in self._opened:
            self._opened.add(graph)
            for placeholder, *sources in zip(graph.inputs, *feeds, strict=True):
                self._fed_by[id(placeholder)] = sources


def _may_have_gradient(tensor: Any) -> bool:
    dtype = tensor.dtype
    return bool(dtype.is_floating or dtype.is_complex or dtype in (tf.variant, tf.resource))
