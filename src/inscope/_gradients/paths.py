"""The tensors that lie on a path from a source to a target, inside loops and branches too."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Iterator, Sequence

import tensorflow as tf

from inscope._compat import gradients, regions

_CUTS = ("StopGradient", "ZerosLike", "OnesLike")
_HOLDING = {"TensorListGetItem": (0,), "TensorListPushBack": (0, 1), "TensorListSetItem": (0, 2)}
"""For the ops that move items in and out of lists, the inputs that hold them."""


class Paths:
    """`is_recorded(op)` is asked of the ops that are in no region on the way."""

    def __init__(
        self,
        targets: Iterable[tf.Tensor],
        sources: Iterable[tf.Tensor],
        is_recorded: Callable[[tf.Operation], bool] = lambda _: True,
        stop: tf.Tensor | None = None,
    ) -> None:
        self._is_recorded, self._stop = is_recorded, stop
        self._fed_by: dict[int, list[tf.Tensor]] = {}
        self._opened: set[tf.Graph] = set()
        self._captures: dict[tf.Graph, dict[int, tf.Tensor]] = {}
        self._uses = self._go_back(targets)
        self._live = self._go_forth(sources)
        self._ops: dict[tf.Graph, set[tf.Operation]] = collections.defaultdict(set)
        for tensor in filter(tf.is_symbolic_tensor, self._live.values()):
            self._ops[tensor.graph].add(tensor.op)

    def __contains__(self, tensor: tf.Tensor) -> bool:
        return id(tensor) in self._live

    def leads_to_target(self, tensor: tf.Tensor) -> bool:
        return id(tensor) in self._uses

    def passes(self, op: tf.Operation) -> bool:
        """Whether a gradient goes on from the op's outputs to its inputs."""
        is_seen = op.graph in self._opened or self._is_recorded(op)
        return is_seen and op.type not in _CUTS and len(op.inputs) > 0

    def feeds(self, op: tf.Operation) -> bool:
        """Whether any input is on a path, which a source's own op need not have."""
        return any(tensor in self for tensor in op.inputs)

    def uses_of(self, tensor: tf.Tensor) -> list[tf.Tensor]:
        """What is computed straight from it, on the way to a target."""
        return self._uses.get(id(tensor), [])

    def ops_of(self, graph: tf.Graph) -> list[tf.Operation]:
        """The last op comes first."""
        return sorted(self._ops[graph], key=regions.position_of, reverse=True)

    def open_graphs(self) -> list[tf.Graph]:
        """Those that are no region on the way. A gradient may be asked for deep inside them."""
        return sorted(set(self._ops) - self._opened, key=_depth, reverse=True)

    def captured_as(self, tensor: tf.Tensor) -> tf.Tensor | None:
        """The tensor outside that an input of an open graph stands for."""
        graph = tensor.graph
        if graph not in self._captures:
            pairs = () if graph in self._opened else getattr(graph, "captures", ())
            self._captures[graph] = {id(inner): outer for outer, inner in pairs}
        return self._captures[graph].get(id(tensor))

    def _go_back(self, targets: Iterable[tf.Tensor]) -> dict[int, list[tf.Tensor]]:
        pending = list(filter(gradients.may_have_gradient, targets))
        uses: dict[int, list[tf.Tensor]] = {id(target): [] for target in pending}
        while pending:
            tensor = pending.pop()
            earlier = (
                self._behind(tensor)
                if tf.is_symbolic_tensor(tensor) and tensor is not self._stop
                else ()
            )
            for source in filter(gradients.may_have_gradient, earlier):
                if id(source) not in uses:
                    pending.append(source)
                uses.setdefault(id(source), []).append(tensor)
        return uses

    def _go_forth(self, sources: Iterable[tf.Tensor]) -> dict[int, tf.Tensor]:
        pending = [source for source in sources if id(source) in self._uses]
        live: dict[int, tf.Tensor] = {}
        while pending:
            if id(tensor := pending.pop()) not in live:
                live[id(tensor)] = tensor
                pending += self._uses[id(tensor)]
        return live

    def _behind(self, tensor: tf.Tensor) -> Iterator[tf.Tensor]:
        op, index = tensor.op, tensor.value_index
        if id(tensor) in self._fed_by:
            yield from self._fed_by[id(tensor)]
        elif (outer := self.captured_as(tensor)) is not None:
            yield outer
        elif not self.passes(op):
            return
        elif (body := regions.body_of(op)) is not None:
            self._open(body, op.inputs, body.outputs)
            yield from (body.outputs[index], op.inputs[index])
        elif arms := regions.arms_of(op):
            for arm in arms:
                self._open(arm, regions.feeds_of(op))
                yield arm.outputs[index]
        else:
            yield from op.inputs

    def _open(self, graph: tf.Graph, *feeds: Sequence[tf.Tensor]) -> None:
        if graph not in self._opened:
            self._opened.add(graph)
            for placeholder, *sources in zip(graph.inputs, *feeds, strict=True):
                self._fed_by[id(placeholder)] = sources


def _depth(graph: tf.Graph) -> int:
    outer = getattr(graph, "outer_graph", None)
    return 0 if outer is None else 1 + _depth(outer)


def past_identities(tensor: tf.Tensor) -> tf.Tensor:
    while tf.is_symbolic_tensor(tensor) and tensor.op.type == "Identity":
        tensor = tensor.op.inputs[0]
    return tensor


def index_of(tensor: tf.Tensor, among: Sequence[tf.Tensor]) -> int | None:
    return next((index for index, other in enumerate(among) if other is tensor), None)


def is_used_unseen(source: tf.Tensor, targets: Sequence[tf.Tensor]) -> bool:
    """Whether the targets may depend on `source` under another name.

    What a region hands out is eagerly the very tensor that was made in it, or given to it.
    """
    if not (is_handed_on(source) and any(target is not source for target in targets)):
        return False
    paths = Paths(targets, [], stop=source)
    return any(paths.leads_to_target(other) for other in _other_names(source))


def are_items_used(listed: tf.Tensor, targets: Sequence[tf.Tensor]) -> bool:
    """Whether the targets may depend on a list's items in another way than through that list."""
    names = [listed, *_other_names(listed)]
    paths, known = Paths(targets, []), set(map(id, names))
    items = (name for name in names if name.dtype != tf.variant or name.graph is listed.graph)
    return any(id(use) not in known for item in items for use in paths.uses_of(item))


def is_handed_on(tensor: tf.Tensor) -> bool:
    """Whether it comes straight out of a region, or of a choice among tensors."""
    return tf.is_symbolic_tensor(tensor) and bool(_handed_from(past_identities(tensor), {}))


def _other_names(tensor: tf.Tensor) -> list[tf.Tensor]:
    found: dict[int, tf.Tensor] = {}
    feeds: dict[int, tf.Tensor] = {}
    pending = [tensor]
    while pending:
        latest = pending.pop()
        is_copy = latest.op.type == "Identity"
        for other in latest.op.inputs[:] if is_copy else _handed_from(latest, feeds):
            if id(other) not in found:
                pending.append(found.setdefault(id(other), other))
    return list(found.values())


def _handed_from(tensor: tf.Tensor, feeds: dict[int, tf.Tensor]) -> list[tf.Tensor]:
    op, index = tensor.op, tensor.value_index
    if (body := regions.body_of(op)) is not None:
        return [body.outputs[index]]
    if arms := regions.arms_of(op):
        for arm in arms:
            feeds.update(zip(map(id, arm.inputs), regions.feeds_of(op), strict=True))
        return [arm.outputs[index] for arm in arms]
    if gradients.is_pick(op):
        return list(op.inputs[1:])
    if gradients.is_column(tensor):
        return [op.inputs[0]]
    if op.type in _HOLDING:
        return [op.inputs[position] for position in _HOLDING[op.type]]
    return [feeds[id(tensor)]] if id(tensor) in feeds else []
