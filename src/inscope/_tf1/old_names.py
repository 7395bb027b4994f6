"""Give the tensors of a converted function the names that they had in the old graph."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1.graph import Graph, Ref
from inscope._tf1.values import Static


class OldNames:
    """Sets the old names aside in the graph that is being traced, so no new op takes one."""

    def __init__(self, old: Graph, fetches: Sequence[Ref]) -> None:
        self._graph = tf.compat.v1.get_default_graph()
        for name in old:
            self._graph.unique_name(name)
        self._free = set(old)
        # An output's name is for the tensor that is returned, which comes after its op.
        self._outputs = {ref.node for ref in fetches}

    def take(self, name: str) -> str:
        """What to call an op. TensorFlow uses a name that ends in a slash as it stands."""
        if name not in self._free or tf.compat.v1.get_default_graph() is not self._graph:
            return name
        self._free.remove(name)
        return f"{name}/"

    def for_node(self, name: str) -> str:
        return name if name in self._outputs else self.take(name)

    def label(
        self,
        values: Mapping[Ref, tf.Tensor | Static],
        fetches: Sequence[Ref],
        results: Sequence[tf.Tensor],
    ) -> list[tf.Tensor]:
        """Name the results, and the tensors that were handed on without an op of their own."""
        tensors: dict[Ref, tf.Tensor] = {r: v for r, v in values.items() if self._is_here(v)}
        tensors.update(zip(fetches, results, strict=True))
        for name in dict.fromkeys(ref.node for ref in tensors if ref.node in self._free):
            refs = list(itertools.takewhile(tensors.__contains__, _ports(name)))
            if refs and all(tensors[ref].dtype != tf.resource for ref in refs):
                tensors.update(
                    zip(refs, self._alias(name, [tensors[r] for r in refs]), strict=True)
                )
        return [tensors[ref] for ref in fetches]

    def _is_here(self, value: object) -> bool:
        return tf.is_symbolic_tensor(value) and getattr(value, "graph", None) is self._graph

    def _alias(self, name: str, tensors: list[tf.Tensor]) -> list[tf.Tensor]:
        op = "Identity" if len(tensors) == 1 else "IdentityN"
        types = [tensor.dtype.as_datatype_enum for tensor in tensors]
        kind = {"type": types[0]} if len(tensors) == 1 else {"list": {"type": types}}
        attrs = {"T": compat.AttrValue(**kind)}
        return list(compat.create_op(op, tensors, attrs, self.take(name)).outputs)


def _ports(name: str) -> Iterator[Ref]:
    return (Ref(name, port) for port in itertools.count())
