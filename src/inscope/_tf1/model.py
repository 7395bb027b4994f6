"""`load_v1`, and the object that it returns."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from inscope._compat import tf1 as compat
from inscope._tf1 import endpoints
from inscope._tf1.computation import Converted
from inscope._tf1.damage import blaming
from inscope._tf1.endpoints import Interface, Names
from inscope._tf1.files import Tags, open_model
from inscope._tf1.locating import AnyPath
from inscope._tf1.metagraph import MetaGraph
from inscope._tf1.signatures import trace_signature
from inscope._tf1.state import State
from inscope.errors import LoadError

# The user's frame, above the public `load_v1` and this module's.
_CALLER = 3


class Model(tf.Module):  # type: ignore[misc]
    """A converted TensorFlow 1 model. Checkpoints, SavedModels and Keras 2 layers track it."""

    # Plain lists in place of tf.Module's properties, so that a saved copy has them too.
    variables: Any = ()
    trainable_variables: Any = ()

    def __init__(self, state: State, signatures: Mapping[str, Any]) -> None:
        super().__init__()
        self.variables = state.variables
        self.trainable_variables = [variable for variable in state.variables if variable.trainable]
        self.tables = list(state.tables.values())
        self.asset_paths = list(state.assets.values())
        self.initializer = state.initializer
        self.signatures = compat.create_signature_map(dict(signatures))
        self.tensorflow_version = state.meta.proto.meta_info_def.tensorflow_version


def load_v1(
    path: AnyPath, *, tags: Tags = None, inputs: Names = None, outputs: Names = None
) -> Any:
    """Load a TensorFlow 1 model so that it can be differentiated and trained.

    Args:
      path: A SavedModel or Hub module, a frozen GraphDef (binary or text), or a `.meta` file
        with its checkpoint. The folder, the file, a checkpoint prefix or an archive will do.
      tags: Which graph of a SavedModel to load. Needed only if it has several.
      inputs: Keyword names mapped to tensor names. Defaults to the placeholders `outputs` need.
      outputs: Result names mapped to tensor names. With `inputs` they make the signature
        "serving_default", in place of the model's own.

    Returns:
      An object with `.signatures`, `.variables` and `.trainable_variables`. A signature that
      cannot be converted is left out with a warning, provided that another one can.

    Raises:
      LoadError: The model cannot be read, or cannot be converted faithfully.
    """
    with open_model(path) as file, tf.init_scope(), blaming(file.path):
        if file.notice:
            warnings.warn(file.notice, stacklevel=_CALLER)
        meta = MetaGraph(file, file.select(tags))
        wanted = wanted_interfaces(meta, inputs, outputs)
        state = restored_state(meta, {})
        signatures, refusals = trace_signatures(
            wanted, lambda _, each: trace_signature(state, each)
        )
        if not signatures:
            raise next(iter(refusals.values()))
        for key, refusal in refusals.items():
            warnings.warn(f"The signature {key!r} is left out. {refusal}", stacklevel=_CALLER)
        file.is_in_use = bool(state.assets)
        return Model(state, signatures)


def wanted_interfaces(
    meta: MetaGraph, inputs: Names, outputs: Names
) -> dict[str, Callable[[], Interface]]:
    """A signature is resolved only when it is traced, so that a broken one spares the others."""
    if inputs is None and outputs is None and meta.signatures:
        return signature_interfaces(meta)
    chosen = endpoints.from_names(meta, inputs, outputs)
    return {"serving_default": lambda: chosen}


def signature_interfaces(meta: MetaGraph) -> dict[str, Callable[[], Interface]]:
    return {
        key: functools.partial(endpoints.from_signature, meta, signature)
        for key, signature in meta.signatures.items()
    }


def restored_state(meta: MetaGraph, adopted: Mapping[str, Any]) -> State:
    if not tf.executing_eagerly():
        raise LoadError("Converting a model needs eager execution, which has been disabled.")
    return State(meta, adopted)


def trace_signatures(
    wanted: Mapping[str, Callable[[], Interface]], trace: Callable[[str, Interface], Converted]
) -> tuple[dict[str, Any], dict[str, LoadError]]:
    signatures, refusals = {}, {}
    for key, interface in wanted.items():
        try:
            with blaming(f"the signature {key!r}"):
                signatures[key] = trace(key, interface())
        except LoadError as refusal:
            refusals[key] = refusal
    return signatures, refusals
