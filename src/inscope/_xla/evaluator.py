"""Builds a function again, node by node, from values whose shapes are known."""

from __future__ import annotations

import dataclasses
import graphlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from inscope._compat import definitions, xla
from inscope._tuning import counting
from inscope._tuning.functions import LOOPS, Function, producer
from inscope._xla import allowed, lists, loops, rules
from inscope._xla.builder import Builder, Declined, Scope, is_static, known
from inscope._xla.lists import Buffer

MOST_NODES_IN_ARMS = 60
"""Both arms of a branch run, so they must be short."""
Hints = dict[tuple[str, int], tf.TensorShape]
"""The shapes of outermost loops' variables in one call, or of their items."""


class _Text:
    """A string, which only a failed assertion would show."""


@dataclasses.dataclass(eq=False)
class Resource:
    """A variable. Nothing here writes one, so it is read once."""

    handle: tf.Tensor
    example: tf.Tensor
    place: int
    """Among the inputs of its stage."""
    value: tf.Tensor | None = None

    def read(self, builder: Builder, dtype: tf.DType) -> tf.Tensor:
        if self.value is None:
            with tf.init_scope():
                shape = tf.raw_ops.ReadVariableOp(resource=self.example, dtype=dtype).shape
            read = tf.raw_ops.ReadVariableOp
            self.value = builder.build(
                lambda handle: tf.ensure_shape(read(resource=handle, dtype=dtype), shape),
                self.handle,
            )
        return self.value


class Evaluator:
    def __init__(self, builder: Builder, hints: Hints) -> None:
        """`hints` are filled in where shapes are known, and used where they are not."""
        self._builder, self._hints = builder, hints

    def run(self, function: Function, arguments: Sequence[Any], scope: Scope) -> list[Any]:
        values = {
            name: [value] for name, value in zip(function.argument_names, arguments, strict=True)
        }

        def value_of(reference: str) -> Any:
            node = function.nodes.get(name := producer(reference))
            return values[name][0 if node is None else definitions.output_of(node, reference)[0]]

        for node in _loops_last(function):
            inputs = [value_of(each) for each in node.input if not each.startswith("^")]
            values[node.name] = list(self._apply(function, node, inputs, scope))
        return list(map(value_of, function.results))

    def _apply(
        self, function: Function, node: Any, inputs: list[Any], scope: Scope
    ) -> Sequence[Any]:
        builder, op = self._builder, node.op
        if op in allowed.COPIES or op == "NoOp":
            return inputs
        if op in LOOPS:
            inputs = inputs if scope.depth else self._with_hints(function, node, inputs)
            return loops.build(builder, self.run, function.loops[node.name], inputs, scope)
        if op in allowed.CALLS:
            return self.run(function.within(node)[0], inputs, scope)
        if op in allowed.BRANCHES:
            return self._branch(function.within(node), inputs[0], inputs[1:], scope)
        if op in allowed.TEXT or (op == "Const" and allowed.has_text(node)):
            return [_Text()]
        if op in _OWN_RULES:
            return _OWN_RULES[op](builder, node, *inputs)
        if op in lists.RULES or (
            op in lists.FOR_TENSORS_TOO and not all(map(tf.is_tensor, inputs))
        ):
            return lists.apply(builder, node, inputs)
        if not all(isinstance(each, tf.Tensor) for each in inputs):
            raise Declined(f"`{op}` works on a string, a list or a tensor whose shape varies")
        return rules.apply(builder, node, inputs)

    def _with_hints(self, function: Function, node: Any, inputs: list[Any]) -> list[Any]:
        """TensorFlow infers few sizes once one is unknown. A hint is checked on every call."""
        body = function.loops[node.name].body

        def hinted(place: int, value: Any) -> Any:
            key = node.name, place
            if type(value) is Buffer and value.stack is not None:
                shape = tf.TensorShape([None]).concatenate(self._hint(key, value.stack.shape[1:]))
                return dataclasses.replace(value, stack=self._builder.ensured(value.stack, shape))
            if isinstance(value, tf.Tensor) and not _may_vary(body, place):
                return self._builder.ensured(value, self._hint(key, value.shape))
            return value

        return [hinted(place, value) for place, value in enumerate(inputs)]

    def _hint(self, key: tuple[str, int], shape: tf.TensorShape) -> tf.TensorShape:
        if shape.is_fully_defined():
            self._hints[key] = shape
        return self._hints.get(key, shape)

    def _branch(
        self, arms: list[Function], condition: tf.Tensor, inputs: list[Any], scope: Scope
    ) -> list[Any]:
        builder, (otherwise, then) = self._builder, arms
        if condition.dtype != tf.bool or condition.shape.rank != 0:
            raise Declined("the condition of a branch is not one bool")
        if (is_true := known(condition)) is not None:
            return self.run(then if is_true else otherwise, inputs, scope)
        if not is_short(arms):
            raise Declined("it has a long branch, of which both arms would run")
        with builder.only_if(condition):
            yes = self.run(then, inputs, scope)
        with builder.only_if(builder.build(tf.logical_not, condition)):
            no = self.run(otherwise, inputs, scope)
        return [_chosen(builder, condition, *pair) for pair in zip(yes, no, strict=True)]


def _loops_last(function: Function) -> Iterator[Any]:
    """Each node comes after those that it needs, and a loop after every check that can."""
    needs = {name: map(producer, node.input) for name, node in function.nodes.items()}
    sorter, loops_ = graphlib.TopologicalSorter(needs), []
    sorter.prepare()
    while sorter.is_active():
        ready = sorter.get_ready()
        loops_ += [name for name in ready if name in function.loops]
        now = [name for name in ready if name not in function.loops] or [loops_.pop(0)]
        yield from (function.nodes[name] for name in now if name in function.nodes)
        sorter.done(*now)


def _may_vary(body: Function, place: int) -> bool:
    """Whether a variable is one that a trip leaves as it is, or one that it only adds to."""
    name = body.argument_names[place]
    uses = [node.op for node in body.nodes.values() if name in node.input]
    return counting.is_fixed(body, place) or uses == ["AddN"]


def is_short(arms: Sequence[Function]) -> bool:
    def size(function: Function) -> int:
        nodes = (node for node in function.nodes.values() if node.op not in ("Const", "Identity"))
        inner = (size(each) for node in function.nodes.values() for each in function.within(node))
        return sum(1 for _ in nodes) + sum(inner) + MOST_NODES_IN_ARMS * len(function.loops)

    return sum(map(size, arms)) <= MOST_NODES_IN_ARMS


def _chosen(builder: Builder, condition: tf.Tensor, yes: Any, no: Any) -> Any:
    if yes is no:
        return yes
    if not (isinstance(yes, tf.Tensor) and isinstance(no, tf.Tensor)):
        raise Declined("a branch changes a list")
    if "FakeParam" in (yes.op.type, no.op.type):
        return no if yes.op.type == "FakeParam" else yes
    if yes.shape != no.shape or not is_static(yes):
        raise Declined("the arms of a branch give different shapes")
    return builder.build(tf.where, condition, yes, no)


def _constant(builder: Builder, node: Any) -> list[tf.Tensor]:
    value = node.attr["value"].tensor
    return [builder.constant(tf.make_ndarray(value), tf.as_dtype(value.dtype))]


def _unread(builder: Builder, node: Any) -> list[tf.Tensor]:
    """What one arm gives in place of a value that the other has saved for its gradient."""
    with builder.top.graph.as_default():
        return xla.copy_of(node, [])


def _assert(builder: Builder, _: Any, condition: tf.Tensor, *shown: Any) -> list[tf.Tensor]:
    """What it shows may be an op that is there only to fail on shapes, and must then still run."""
    builder.require(condition)
    for tensor in shown:
        if isinstance(tensor, tf.Tensor) and not is_static(tensor):
            builder.require(builder.build(lambda x: tf.size(x, tf.int64) >= 0, tensor))
    return []


def _read(builder: Builder, node: Any, variable: Any, *indices: tf.Tensor) -> list[tf.Tensor]:
    if type(variable) is not Resource:
        raise Declined("it picks a variable as it runs")
    value = variable.read(builder, tf.as_dtype(node.attr["dtype"].type))
    return [rules.gather_rows(builder, node, value, *indices) if indices else value]


_OWN_RULES: dict[str, Callable[..., list[tf.Tensor]]] = {
    "Const": _constant,
    "FakeParam": _unread,
    "Assert": _assert,
    "ReadVariableOp": _read,
    "ResourceGather": _read,
}
