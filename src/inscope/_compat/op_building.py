"""Where TensorFlow adds one op to a graph, which is most of the time that a trace takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import (
    constant_op,
    op_def_library,
    ops,
    tensor_conversion,
    tensor_shape,
    tensor_util,
)
from tensorflow.python.ops import (
    array_ops,
    array_ops_stack,
    check_ops,
    clip_ops,
    gen_array_ops,
    gen_math_ops,
    gen_nn_ops,
    math_ops,
    nn_impl,
    nn_ops,
)
from tensorflow.python.util import nest

BUILDERS = ((op_def_library, "_apply_op_helper"), (ops, "_create_graph_constant"))
DTYPE_CHECK = (op_def_library, "_SatisfiesTypeConstraint")
TENSOR_CLASSES = (ops.SymbolicTensor, ops.EagerTensor)
PLAIN_MODULES = frozenset(
    module.__name__
    for modules in (
        (array_ops, array_ops_stack, math_ops, gen_array_ops, gen_math_ops, gen_nn_ops),
        (check_ops, clip_ops, nn_impl, nn_ops, nest),
        (constant_op, tensor_conversion, tensor_shape, tensor_util),
    )
    for module in modules
)
"""Their functions use no variable and no callback but those among their arguments."""


def wording_only_errors(stock: Callable[..., None]) -> Callable[..., None]:
    """Lets an allowed dtype pass at once. TensorFlow first words the error that it might raise."""

    def check(dtype: Any, attr_def: Any, param_name: str) -> None:
        number = dtype.as_datatype_enum if type(dtype) is tf.DType else dtype
        allowed = attr_def.allowed_values.list.type
        if type(number) is not int or number not in allowed:
            stock(dtype, attr_def, param_name)

    return check
