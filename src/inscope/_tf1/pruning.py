"""The converted counterpart of what a stock TensorFlow 1 model's `prune` returns."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1 import endpoints
from inscope._tf1.signatures import Computation, assemble
from inscope._tf1.state import State


def trace_pruned(state: State, graph: Any, feeds: Any, fetches: Any, stock: Any) -> Any:
    """Takes and gives what `stock` does. `graph` is the one that `feeds` and `fetches` are in."""
    fed = [graph.as_graph_element(feed) for feed in tf.nest.flatten(feeds, expand_composites=True)]
    wanted = [
        _resolve(state, graph, fetch) for fetch in tf.nest.flatten(fetches, expand_composites=True)
    ]
    computation = Computation(
        state,
        feeds=[endpoints.from_name(state.meta, tensor.name).refs[0] for tensor in fed],
        fetches=[ref for each in wanted if not isinstance(each, str) for ref in each.refs],
        targets=[each for each in wanted if isinstance(each, str)],
    )

    def pruned(*arguments: Any) -> Any:
        results = iter(computation(arguments))
        flat = [None if isinstance(each, str) else assemble(each, results) for each in wanted]
        return tf.nest.pack_sequence_as(fetches, flat, expand_composites=True)

    specs = [tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in fed]
    concrete = compat.stock_function(pruned, "pruned").get_concrete_function(*specs)
    compat.copy_argument_names(stock, concrete)
    concrete.owned = state.owned  # or they would die with the model
    return concrete


def _resolve(state: State, graph: Any, fetch: Any) -> endpoints.Endpoint | str:
    """An op, which is run for its effect, is given by its name."""
    if isinstance(fetch, compat.TensorInfo):
        return endpoints.from_info(state.meta, fetch)
    element = graph.as_graph_element(fetch)
    if isinstance(element, tf.Operation):
        return str(element.name)
    return endpoints.from_name(state.meta, element.name)
