"""One computation cut out of a graph, checked and structured, ready to be emitted."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from inscope._tf1 import ops, swish
from inscope._tf1.blocks import structure
from inscope._tf1.graph import Graph, Node, Ref, listing, malformed, prune
from inscope._tf1.handles import Handles
from inscope._tf1.lowering import Library, flatten
from inscope._tf1.scopes import Scopes
from inscope.errors import LoadError


class Program:
    """Computes `fetches` from `feeds`, and runs the nodes named in `targets` for their effects."""

    def __init__(
        self,
        graph: Graph,
        library: Library,
        feeds: Sequence[Ref] = (),
        fetches: Sequence[Ref] = (),
        targets: Sequence[str] = (),
        no_back_prop: Collection[str] = (),
    ) -> None:
        self.library = library
        # The LoopCond of each loop that was built with `back_prop=False`.
        self.no_back_prop = no_back_prop
        fed = dict.fromkeys(feeds)
        self.feeds = [Ref(str(ref)) for ref in feeds]
        self.fetches = [Ref(str(ref)) if ref in fed else ref for ref in fetches]
        self.graph = flat_subgraph(graph, library, [r.node for r in self.fetches] + [*targets], fed)
        _check_ops(self.graph)
        swish.drop_custom_gradients(self.graph)
        self.handles = Handles(self.graph)
        self.scopes = Scopes(self.graph, self.fetches)
        for ref in self.fetches:
            if any(step.is_frame for step in self.scopes.of(ref)):
                raise malformed(self.graph[ref.node], "is inside a loop, so it cannot be an output")
        self.block = structure(self.scopes, self.fetches)


def flat_subgraph(
    graph: Graph, library: Library, roots: Sequence[str], feeds: Collection[Ref] = ()
) -> Graph:
    subgraph = prune(graph, roots, feeds)
    if not any(library.callees(node) for node in subgraph.values()):
        return subgraph
    return prune(flatten(subgraph, library), [*roots, *map(str, feeds)])


def unknown_ops(graph: Graph, library: Library) -> dict[str, Node]:
    """One node for each op that neither TensorFlow nor the graph's own library defines."""
    examples = {node.op: node for node in graph.values() if not node.op.startswith("_")}
    return {
        op: node
        for op, node in sorted(examples.items())
        if op not in library.functions and not ops.is_known(op)
    }


def _check_ops(graph: Graph) -> None:
    # The last one, since the others may only fill the queue that it reads.
    if batches := [node for node in graph.values() if node.op in ops.PIPELINE_OPS]:
        raise LoadError(
            f"{batches[-1]} reads from an input pipeline, which the file does not start: "
            f"add its tensors, such as '{batches[-1].name}:0', to the inputs."
        )
    if unknown := unknown_ops(graph, Library.empty()):
        raise LoadError(
            f"TensorFlow does not know the op {listing(unknown)} (node "
            f"{next(iter(unknown.values())).name!r}). Load the library that defines it with "
            "tf.load_op_library, or choose inputs and outputs that leave it out."
        )
    if unfed := [node.name for node in graph.values() if node.op in ops.PLACEHOLDER_OPS]:
        raise LoadError(f"The outputs need the placeholder {listing(unfed)}: add it to the inputs.")
    for node in graph.values():
        if reason := _why_unsupported(node):
            raise LoadError(
                f"{node} cannot be converted: {reason}. "
                "Choose inputs and outputs that leave it out."
            )


def _why_unsupported(node: Node) -> str | None:
    definition = ops.op_def(node.op)
    if definition is None:
        return None
    if node.op in ops.PYTHON_OPS:
        return "it calls a Python function, which a model file does not hold"
    if any(declared.type in ("func", "list(func)") for declared in definition.attr):
        return "it takes a function as an attribute"
    makes_ref = any(output.is_ref for output in definition.output_arg)
    if makes_ref and not ops.ref_inputs(node) and node.op not in ("VariableV2", "Stack"):
        return "it keeps its state in a ref that is not a variable"
    return None
