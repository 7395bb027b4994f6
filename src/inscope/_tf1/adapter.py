"""`tf.saved_model.load`, giving TensorFlow 1 models that can be differentiated."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1 import pruning
from inscope._tf1.damage import blaming
from inscope._tf1.files import read_model
from inscope._tf1.metagraph import MetaGraph
from inscope._tf1.model import Model, restored_state, signature_interfaces, trace_signatures
from inscope._tf1.state import State
from inscope.errors import FallbackWarning, LoadError


def adapt_saved_model_load(stock_load: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `tf.saved_model.load`. TensorFlow 2 models come back untouched."""

    @functools.wraps(stock_load)
    def load(export_dir: Any, tags: Any = None, options: Any = None) -> Any:
        try:
            stock = stock_load(export_dir, tags, options)
        except (tf.errors.NotFoundError, tf.errors.InvalidArgumentError, FileNotFoundError):
            # This is how an op that TensorFlow 2 lacks is reported, and we may not need it.
            if (model := _load_without_stock(export_dir, tags)) is None:
                raise
            return model
        wants_values = not getattr(options, "experimental_skip_checkpoint", False)
        if compat.is_loaded_from_v1(stock) and wants_values:
            try:
                _convert_in_place(stock, export_dir, tags)
            except LoadError as refusal:
                _warn("The model", refusal, stacklevel=3)
        return stock

    return load


def _warn(subject: str, refusal: LoadError, stacklevel: int) -> None:
    message = f"{subject} is left as TensorFlow loads it, and may not train. {refusal}"
    warnings.warn(message, FallbackWarning, stacklevel=stacklevel)


def _convert(
    export_dir: Any, tags: Any, adopted: dict[str, Any]
) -> tuple[State, dict[str, Any], dict[str, LoadError]]:
    file = read_model(export_dir)
    with tf.init_scope(), blaming(file.path):
        meta = MetaGraph(file, file.select(tags))
        state = restored_state(meta, adopted)
        return state, *trace_signatures(state, signature_interfaces(meta))


def _load_without_stock(export_dir: Any, tags: Any) -> Model | None:
    try:
        state, signatures, refusals = _convert(export_dir, tags, {})
    except LoadError:
        return None
    return Model(state, signatures) if signatures and not refusals else None


def _convert_in_place(stock: Any, export_dir: Any, tags: Any) -> None:
    """The stock object's own variables are kept, so that its `graph` sees what is trained."""
    adopted = {variable.name.removesuffix(":0"): variable for variable in stock.variables}
    state, signatures, refusals = _convert(export_dir, tags, adopted)
    if refusals and not signatures:
        raise next(iter(refusals.values()))
    for key, refusal in refusals.items():
        _warn(f"The signature {key!r}", refusal, stacklevel=4)
    for signature in signatures.values():
        signature.checks_shapes = False  # as the stock ones do not
    model = Model(state, {**stock.signatures, **signatures})
    # Checkpoints number the variables, so the stock object's keep their places.
    variables = {id(variable): variable for variable in (*stock.variables, *model.variables)}
    stock.variables = list(variables.values())
    stock.trainable_variables = [variable for variable in stock.variables if variable.trainable]
    stock.signatures = model.signatures
    stock.converted_resources = [*model.tables, *model.asset_paths, model.initializer]
    stock.prune = _adapt_prune(stock.prune, stock.graph, state)
    if hasattr(stock, "restore"):
        stock.restore = _adapt_restore(stock.restore, state)


def _adapt_prune(stock_prune: Callable[..., Any], graph: Any, state: State) -> Callable[..., Any]:
    @functools.wraps(stock_prune)
    def prune(feeds: Any, fetches: Any, *args: Any, **kwargs: Any) -> Any:
        # Called first, so that a mistaken name raises what it always has.
        stock = stock_prune(feeds, fetches, *args, **kwargs)
        try:
            with tf.init_scope(), blaming("the pruned graph"):
                return pruning.trace_pruned(state, graph, feeds, fetches, stock)
        except LoadError as refusal:
            _warn("The pruned graph", refusal, stacklevel=3)
            return stock

    return prune


def _adapt_restore(stock_restore: Callable[..., Any], state: State) -> Callable[..., Any]:
    def restore(path: Any) -> Any:
        result = stock_restore(path)
        state.restore(Path(os.fsdecode(path)).absolute())
        return result

    return restore
