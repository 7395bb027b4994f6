"""The modules that TensorFlow writes round custom ops, as `tf.load_op_library` does."""

from __future__ import annotations

import sys
import types


def is_generated(module: object) -> bool:
    """Such a module imports TensorFlow's own op builder and executor, under these names."""
    if type(module) is not types.ModuleType:
        return False
    builder = sys.modules.get("tensorflow.python.framework.op_def_library")
    namespace = vars(module)
    return (
        builder is not None
        and namespace.get("_op_def_library") is builder
        and "_execute" in namespace
    )
