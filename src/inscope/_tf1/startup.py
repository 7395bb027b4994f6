"""The nodes that, in TensorFlow 1, make a model ready once its variables are restored."""

from __future__ import annotations

from inscope._tf1 import ops
from inscope._tf1.graph import Graph, Node, Ref
from inscope._tf1.metagraph import MetaGraph


def implied_initializers(meta: MetaGraph) -> list[str]:
    """What a script would run besides the main op: those of tables and of local variables."""
    tables = meta.listed_nodes("table_initializer") or table_fillers(meta.graph)
    local = meta.variables_in("local_variables").values()
    variables = [Ref.parse(variable.initializer_name).node for variable in local]
    return [*([] if meta.main_ops else tables), *filter(meta.graph.get, variables)]


def table_fillers(graph: Graph) -> list[str]:
    def fills(node: Node) -> bool:
        if node.op != "LookupTableImportV2" or not node.inputs:
            return node.op in ops.TABLE_INITIALIZERS
        return graph.get(ops.origin(graph, node.inputs[0]).node, node).op == "HashTableV2"

    return [node.name for node in graph.values() if fills(node)]
