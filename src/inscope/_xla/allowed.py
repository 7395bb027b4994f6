"""The ops that mean the same under XLA, given the checks that `rules` adds to some."""

from __future__ import annotations

import functools
from typing import Any

import tensorflow as tf

from inscope._compat import definitions
from inscope._tuning.functions import LOOPS, Function

DTYPES = (tf.float32, tf.int32, tf.bool, tf.float64, tf.int64)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


ELEMENTWISE = _names("""
    Add AddV2 AddN Sub Mul RealDiv DivNoNan Neg Abs Square SquaredDifference Sqrt Rsqrt Reciprocal
    Exp Expm1 Log Log1p Sin Cos Tanh Sigmoid Erf Floor Ceil Pow FloorDiv FloorMod Cast Sign
    Maximum Minimum Relu Relu6 LeakyRelu Elu Softplus Softsign IsNan IsInf IsFinite
    Equal NotEqual Less LessEqual Greater GreaterEqual LogicalAnd LogicalOr LogicalNot SelectV2
    TanhGrad SigmoidGrad SqrtGrad RsqrtGrad ReciprocalGrad ReluGrad Relu6Grad LeakyReluGrad EluGrad
    SoftplusGrad
""")
ON_DATA = ELEMENTWISE | _names("""
    MatMul BatchMatMulV2 Einsum BiasAdd BiasAddGrad Select Softmax LogSoftmax L2Loss Pack Unpack
    Squeeze ZerosLike OnesLike Shape ShapeN Size Rank
    SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits
""")
"""XLA takes any value for each of their inputs."""
_FIRST = slice(0, 1)
DATA_OF: dict[str, slice] = {
    **dict.fromkeys(ON_DATA, slice(None)),
    **dict.fromkeys(_names("Sum Mean Max Min All Any ArgMax ArgMin Cumsum"), _FIRST),
    **dict.fromkeys(_names("Reshape ExpandDims Transpose ReverseV2 Tile BroadcastTo"), _FIRST),
    **dict.fromkeys(_names("Slice StridedSlice SplitV Pad"), _FIRST),
    **dict.fromkeys(_names("Fill Split StridedSliceGrad"), slice(-1, None)),
    **dict.fromkeys(_names("ConcatV2 GatherV2"), slice(-1)),
    **dict.fromkeys(_names("OneHot"), _FIRST),
    **dict.fromkeys(_names("Range Prod ConcatOffset BroadcastGradientArgs"), slice(0)),
    **dict.fromkeys(_names("DynamicStitch InvertPermutation"), slice(0)),
}
"""For each op, the inputs that may be data. XLA needs the others as constants."""
COPIES = _names("Identity IdentityN StopGradient Snapshot")
TEXT = _names("StringFormat AsString StringJoin")
"""They make the message of an assertion, which XLA is never asked for."""
BRANCHES = ("If", "StatelessIf")
CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_LISTS = _names("""
    EmptyTensorList TensorListReserve TensorListFromTensor TensorListStack TensorListLength
    TensorListElementShape TensorListGetItem TensorListSetItem TensorListPushBack TensorListPopBack
""")
_WITH_RULES = _names("""
    Const FakeParam NoOp Assert CheckNumerics EnsureShape ReadVariableOp ResourceGather
""")
_KNOWN = frozenset({*DATA_OF, *COPIES, *TEXT, *_LISTS, *_WITH_RULES, *LOOPS, *BRANCHES, *CALLS})
_CARRIED = {dtype.as_datatype_enum for dtype in (*DTYPES, tf.variant, tf.resource, tf.string)}
_OWN_DEVICE = tf.DeviceSpec(job="localhost", replica=0, task=0, device_type="CPU", device_index=0)


def obstacle(function: Function, node: Any) -> str | None:
    """Why XLA may not run one of a function's nodes. None if it may."""
    if node.op not in _KNOWN:
        is_effect = definitions.is_stateful(node.op)
        return f"`{node.op}` " + ("has a state or an effect" if is_effect else "is not on the list")
    if node.op in CALLS and not definitions.is_plain_call(node):
        return "it calls a function that has its own `jit_compile`"
    if not is_own_device(node.device):
        return f"`{node.op}` is placed on {node.device}"
    for dtype in _types_of(node) - _CARRIED:
        return f"`{node.op}` works on {tf.as_dtype(dtype).name}"
    inner = ((part, each) for part in function.within(node) for each in part.nodes.values())
    return next(filter(None, (obstacle(*pair) for pair in inner)), None)


@functools.cache
def is_own_device(name: str) -> bool:
    """Whether a device's name, perhaps partial or empty, can mean the first local processor."""
    return bool(_OWN_DEVICE.make_merged_spec(tf.DeviceSpec.from_string(name)) == _OWN_DEVICE)


def has_text(node: Any) -> bool:
    return node.op in TEXT or (
        node.op != "Assert" and tf.string.as_datatype_enum in _types_of(node)
    )


def _types_of(node: Any) -> set[int]:
    return {dtype for value in node.attr.values() for dtype in (value.type, *value.list.type)} - {0}
