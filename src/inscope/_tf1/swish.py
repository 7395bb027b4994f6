"""`tf.nn.swish`, whose gradient is Python code that no file holds.

That code exists to save memory, and gives the true derivative. So the ops of the forward pass
can be differentiated in its place.
"""

from __future__ import annotations

from inscope._tf1 import ops
from inscope._tf1.graph import Graph, Node, Ref


def drop_custom_gradients(graph: Graph) -> None:
    for node in graph.values():
        if node.op == "IdentityN" and ops.has_python_gradient(node) and _is_swish(graph, node):
            node.attrs = ops.public_attrs(node)


def _is_swish(graph: Graph, node: Node) -> bool:
    """`tf.custom_gradient` hands on a function's result, and then its arguments: x and beta."""
    if len(node.inputs) not in (2, 3):
        return False
    result, x, *beta = (ops.origin(graph, ref) for ref in node.inputs)
    factors = _operands(graph, result, "Mul")
    if len(factors) != 2 or factors[0] != x:
        return False
    logits = _operands(graph, factors[1], "Sigmoid")
    if not beta:
        return logits == [x]
    return len(logits) == 1 and _operands(graph, logits[0], "Mul") == [*beta, x]


def _operands(graph: Graph, ref: Ref, op: str) -> list[Ref]:
    node = graph[ref.node]
    if node.op != op or ops.gradient_override(node):
        return []
    return [ops.origin(graph, operand) for operand in node.inputs]
