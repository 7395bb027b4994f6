"""`tf.saved_model.load`, giving TensorFlow 1 models that can be differentiated."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1.checkpoint_files import prefix_of
from inscope._tf1.counterparts import Counterparts, warn_of_fallback
from inscope._tf1.damage import blaming
from inscope._tf1.files import open_model
from inscope._tf1.metagraph import MetaGraph
from inscope._tf1.model import Model, restored_state, signature_interfaces, trace_signatures
from inscope._tf1.signatures import trace_signature
from inscope._tf1.state import State
from inscope.errors import LoadError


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
                warn_of_fallback("The model", refusal, stacklevel=2)
        return stock

    return load


@contextlib.contextmanager
def _restored(export_dir: Any, tags: Any, adopted: dict[str, Any]) -> Iterator[State]:
    with open_model(export_dir) as file, tf.init_scope(), blaming(file.path):
        yield restored_state(MetaGraph(file, file.select(tags)), adopted)


def _load_without_stock(export_dir: Any, tags: Any) -> Model | None:
    """None leaves the caller with TensorFlow's own error."""
    try:
        with _restored(export_dir, tags, {}) as state:
            signatures, refusals = trace_signatures(
                signature_interfaces(state.meta), lambda _, each: trace_signature(state, each)
            )
    except LoadError:
        return None
    return Model(state, signatures) if signatures and not refusals else None


def _convert_in_place(stock: Any, export_dir: Any, tags: Any) -> None:
    """The stock object's own variables are kept, so that its `graph` sees what is trained."""
    adopted = {variable.name.removesuffix(":0"): variable for variable in stock.variables}
    with _restored(export_dir, tags, adopted) as state:
        counterparts = Counterparts(state, stock)
        signatures, refusals = trace_signatures(
            signature_interfaces(state.meta),
            lambda key, interface: counterparts.signature(stock.signatures[key], interface),
        )
    if refusals and not signatures:
        raise next(iter(refusals.values()))
    for key, refusal in refusals.items():
        warn_of_fallback(f"The signature {key!r}", refusal, stacklevel=3)
    model = Model(state, {**stock.signatures, **signatures})
    # Checkpoints number the variables, so the stock object's keep their places.
    variables = {id(variable): variable for variable in (*stock.variables, *model.variables)}
    stock.variables = list(variables.values())
    stock.trainable_variables = [variable for variable in stock.variables if variable.trainable]
    stock.signatures = model.signatures
    stock.converted_resources = [*model.tables, *model.asset_paths, model.initializer]
    stock.prune = counterparts.prune
    if hasattr(stock, "restore"):
        stock.restore = _adapt_restore(stock.restore, state)


def _adapt_restore(stock_restore: Callable[..., Any], state: State) -> Callable[..., Any]:
    def restore(path: Any) -> Any:
        result = stock_restore(path)
        state.restore(prefix_of(Path(os.fsdecode(path)).absolute()))
        return result

    return restore
