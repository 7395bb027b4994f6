"""Which outputs can be differentiated, and what stands in the way of the others."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1 import fused, ops, retired
from inscope._tf1.graph import FEED, Node, Ref
from inscope._tf1.handles import ARRAY_OPS, LOADS, STORES
from inscope._tf1.lowering import CUSTOM_GRADIENT
from inscope._tf1.program import Program
from inscope._tf1.values import carries_gradient

_STRUCTURAL = frozenset({FEED, "Merge", "Switch", "IdentityN", "ControlTrigger", *ops.VARIABLE_OPS})


@dataclass
class Dependence:
    """The feeds and variables, by node name, on which an output depends smoothly."""

    sources: set[str] = field(default_factory=set)
    # Those to which some path crosses an op that has no gradient, each with the reason.
    blocked: dict[str, str] = field(default_factory=dict)


def obstacle(program: Program, node: Node) -> str | None:
    """Why no gradient can cross this node, although its result depends on its inputs."""
    if node.op == CUSTOM_GRADIENT:
        parameters = program.library.signature(node.attrs["f"].s.decode())
        if parameters is None or any(a.type == tf.resource for a in parameters.input_arg):
            return f"the grad_func of {node.name!r} is missing, or takes a resource"
        return None
    if override := ops.gradient_override(node):
        if ops.has_python_gradient(node) or not _is_declared(override):
            return f"the gradient {override!r} of {node} is Python code that the file does not hold"
        return None
    if node.op in ARRAY_OPS or node.op == "TensorArrayGradWithShape":
        followed = node.name in program.handles.arrays
        return None if followed else f"the handle of {node} is chosen while the graph runs"
    if node.op == "PreventGradient" or not _has_gradient(node):
        return f"TensorFlow has no gradient for {node}"
    return None


def _is_declared(op: str) -> bool:
    try:
        compat.registered_gradient(op)
    except LookupError:
        return False
    return True


def _has_gradient(node: Node) -> bool:
    if node.op in _STRUCTURAL or node.op in fused.REWRITES or node.op in retired.REWRITES:
        return True
    if not node.inputs or _is_declared(node.op) or ops.ref_inputs(node):
        return True
    # What a lookup table holds is data, like a constant.
    return node.op in ops.TABLE_USES or not any(map(_is_smooth, ops.output_dtypes(node)))


def _is_smooth(dtype: tf.DType) -> bool:
    return carries_gradient(dtype) and dtype != tf.resource


class Gradients:
    def __init__(self, program: Program) -> None:
        self._program, self._graph = program, program.graph
        found = ((node, obstacle(program, node)) for node in self._graph.values())
        self.obstacles = {node.name: reason for node, reason in found if reason}

    def dependence(self, fetch: Ref) -> Dependence:
        """Walk back from an output, remembering the first obstacle on each path."""
        result = Dependence()
        pending: list[tuple[Ref, str | None]] = [(fetch, None)]
        seen = set()
        while pending:
            ref, reason = pending.pop()
            if (ref, reason is None) in seen:
                continue
            seen.add((ref, reason is None))
            node = self._graph[ref.node]
            if node.op == FEED or node.op in ops.VARIABLE_OPS:
                result.sources.add(node.name)
                if reason:
                    result.blocked[node.name] = reason
            reason = reason or self.obstacles.get(node.name)
            pending.extend((source, reason) for source in self._smooth_inputs(node, ref.port))
        return result

    def _smooth_inputs(self, node: Node, port: int) -> Iterable[Ref]:
        if node.op == "Exit" and self._stops_back_prop(node):
            return []
        if node.op == CUSTOM_GRADIENT:
            return node.inputs[node.attrs["results"].i :]
        override = ops.gradient_override(node)
        if node.op in _STRUCTURAL or ops.forwarded_inputs(node, port):
            return node.inputs if override else ops.forwarded_inputs(node, port)
        dtypes = ops.output_dtypes(node)[port : port + 1]
        if not any(map(carries_gradient, dtypes)) or ops.ref_inputs(node):
            return []
        if node.op in LOADS:
            array = self._program.handles.arrays.get(node.name)
            return _stored_values(array.users) if array else self._natively_stored
        if node.op in ARRAY_OPS:
            return node.inputs[1:2] if node.op == "StackPushV2" else []
        name = override or node.op
        rewritten = node.op in fused.REWRITES or node.op in retired.REWRITES
        if not rewritten and _is_declared(name) and compat.registered_gradient(name) is None:
            return []
        return node.inputs

    @functools.cached_property
    def _natively_stored(self) -> list[Ref]:
        """An array that cannot be followed may hold whatever is put in any such array."""
        followed = self._program.handles.arrays
        return _stored_values(node for node in self._graph.values() if node.name not in followed)

    def _stops_back_prop(self, exit_node: Node) -> bool:
        test = self._program.scopes.home[exit_node.name][-1].key
        return isinstance(test, Ref) and test.node in self._program.no_back_prop


def _stored_values(nodes: Iterable[Node]) -> list[Ref]:
    return [node.inputs[STORES[node.op]] for node in nodes if node.op in STORES]
