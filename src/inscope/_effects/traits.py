"""What an op may do when it runs. One that is not known here may fail, and if stateful, act."""

from __future__ import annotations

import enum
import functools
import operator
import re
import weakref

import tensorflow as tf

from inscope._compat import effects, graphs


class Trait(enum.Flag):
    NONE = 0
    FAILS = enum.auto()
    ACTS = enum.auto()
    """It changes something that outlasts the run."""
    ACTS_UNMARKED = enum.auto()
    """It does so without first setting the mark that tells the host."""
    ACTS_FOR_GOOD = enum.auto()
    """What it changes is no variable, and so cannot be put back."""
    MARKS = enum.auto()
    RUNS_PYTHON = enum.auto()
    """It may read or write any variable."""
    EXITS = enum.auto()
    """It ends the call with the program's own exception."""
    IS_HANDLED = enum.auto()
    """It may fail where a handler of the program's would see that."""
    IS_RECOVERED = enum.auto()
    """And that handler would do more than raise."""
    IS_CLEANED_UP = enum.auto()
    """It is in a `with`, or in a `try` that has a `finally`."""
    MAY_BE_UNUSED = enum.auto()
    """It is not the program's own, and need not run for the sake of failing."""
    NEEDS_UNDOING = enum.auto()
    """If it fails the call is traced again, and so must have had no effect for good."""
    MEETS_PEERS = enum.auto()
    """It waits for other ops, so that any order imposed on it may deadlock."""
    USES_XLA = enum.auto()


FINAL = Trait.ACTS_FOR_GOOD | Trait.MEETS_PEERS | Trait.USES_XLA
"""A graph with any of these is never undone."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NEVER_FAIL = _names("""
    Const Placeholder NoOp Identity IdentityN StopGradient Snapshot Shape ShapeN Size Rank Cast
    ZerosLike OnesLike Neg Abs Sign Square Sqrt Rsqrt Reciprocal Exp Expm1 Log Log1p Sin Cos Tan
    Asin Acos Atan Sinh Cosh Tanh Sigmoid Relu Relu6 LeakyRelu Elu Selu Softplus Softsign Erf Erfc
    Lgamma Floor Ceil Round Rint IsNan IsInf IsFinite LogicalNot Invert Real Imag Conj ComplexAbs
    L2Loss AsString StringFormat FakeParam OptionalNone OptionalFromValue OptionalHasValue
    EmptyTensorList TensorListLength TensorListFromTensor TensorListPushBack
    ReadVariableOp VariableShape VarHandleOp VarIsInitializedOp Timestamp PrintV2 RngReadAndSkip
    StatelessRandomGetKeyCounter StatelessRandomGetAlg
""")
_BROADCASTING = _names("""
    Add AddV2 Sub Mul RealDiv DivNoNan MulNoNan Maximum Minimum SquaredDifference Atan2 Xlogy Xdivy
    Equal NotEqual Less LessEqual Greater GreaterEqual LogicalAnd LogicalOr SelectV2 Complex
    BitwiseAnd BitwiseOr BitwiseXor
""")
_FAIL_ON_INTEGERS = _names("Div FloorDiv FloorMod Mod TruncateDiv TruncateMod Pow")
"""The rest of those that broadcast."""
_ROW_BY_ROW = _names("""
    MatMul BiasAdd BiasAddGrad Softmax LogSoftmax Conv2D DepthwiseConv2dNative MaxPool AvgPool
    Sum Mean Prod Max Min All Any ExpandDims Transpose ReverseV2 Cumsum
""")
"""They take any number of rows in their first input."""
_FAIL_ON_SHAPES = _ROW_BY_ROW | _names("""
    AddN Pack Unpack Select Squeeze BatchMatMul BatchMatMulV2 Einsum ClipByValue Bitcast OneHot
    ReluGrad Relu6Grad LeakyReluGrad EluGrad SeluGrad SoftplusGrad TanhGrad SigmoidGrad SqrtGrad
    RsqrtGrad ReciprocalGrad SoftmaxCrossEntropyWithLogits FusedBatchNormV3 FusedBatchNormGradV3
    Conv2DBackpropInput Conv2DBackpropFilter MaxPoolGrad AvgPoolGrad Fill ConcatV2 Split Reshape
    BroadcastTo Tile Pad ArgMax ArgMin Range RandomUniform RandomStandardNormal TruncatedNormal
    StatelessRandomUniformV2 StatelessRandomNormalV2 StatelessTruncatedNormalV2
    AssignVariableOp AssignAddVariableOp AssignSubVariableOp
""")
"""Tracing has checked them if it knew the shapes of all their inputs and outputs."""
_FAIL_ON_PLACES = _names("StridedSlice Slice BroadcastGradientArgs ConcatOffset")
"""The same, if all inputs but the first are constants too."""

_ONLY_READS = re.compile(
    r"ReadVariableOp|VariableShape|VarHandleOp|VarIsInitializedOp|ResourceGather.*|Timestamp"
    r"|Assert|CheckNumerics.*|LookupTable(Find|Size|Export).*|.*Dataset(V\d)?"
    r"|Random.*|.*TruncatedNormal|Multinomial"
)
_WRITES_VARIABLE = re.compile(
    r"Assign.*VariableOp|Resource(Scatter|Apply|SparseApply|StridedSlice).*|Rng.*Skip"
)
_NEVER_BLOCKS = re.compile(
    r".*Variable.*|VarHandleOp|Resource.*|.*Random.*|Rng.*|TruncatedNormal|Multinomial|Assert|PrintV2"
    r"|IteratorGetNext.*|CheckNumerics.*|LookupTable.*"
)
_MEETS_PEERS = re.compile(r"Collective.*|Nccl.*|.*Send|.*Recv|TPU.*|Xla.*|Switch|Merge")
_UNKNOWN = Trait.FAILS | Trait.ACTS | Trait.ACTS_UNMARKED | Trait.ACTS_FOR_GOOD

of_graphs: weakref.WeakKeyDictionary[tf.Graph, Trait] = weakref.WeakKeyDictionary()


def of_graph(graph: tf.Graph | None) -> Trait:
    if graph is None:
        return _UNKNOWN
    if graph not in of_graphs:
        of_graphs[graph] = union([of_op(op) for op in graph.get_operations()])
    return of_graphs[graph]


def never_blocks(kind: str) -> bool:
    """For a stateful op: whether it is known not to wait for another op of its graph."""
    return bool(_NEVER_BLOCKS.fullmatch(kind))


def union(traits: list[Trait]) -> Trait:
    return functools.reduce(operator.or_, set(traits), Trait.NONE)


def of_op(op: tf.Operation) -> Trait:
    if op.type in graphs.CALLERS:
        inner = union([of_graph(graph) for graph in graphs.functions_called_by(op)])
        return inner | Trait.USES_XLA if effects.is_compiled_by_xla(op) else inner
    traits = _by_type(op.type, graphs.is_stateful(op))
    return traits | Trait.FAILS if _may_fail(op) else traits


@functools.cache
def _by_type(kind: str, is_stateful: bool) -> Trait:
    traits = Trait.MEETS_PEERS if _MEETS_PEERS.fullmatch(kind) else Trait.NONE
    if not is_stateful or _ONLY_READS.fullmatch(kind):
        return traits
    traits |= Trait.ACTS | Trait.ACTS_UNMARKED
    if kind in ("PyFunc", "EagerPyFunc"):
        traits |= Trait.RUNS_PYTHON
    return traits if _WRITES_VARIABLE.fullmatch(kind) else traits | Trait.ACTS_FOR_GOOD


def _may_fail(op: tf.Operation) -> bool:
    kind = op.type
    if kind in _NEVER_FAIL:
        return False
    if kind in _FAIL_ON_INTEGERS and op.outputs[0].dtype.is_integer:
        divisor = tf.get_static_value(op.inputs[1])
        if divisor is None or not (divisor > 0).all():
            return True
    if kind in _BROADCASTING or kind in _FAIL_ON_INTEGERS:
        return not _always_broadcast([tensor.shape for tensor in op.inputs])
    if kind in _FAIL_ON_PLACES:
        places = (tf.get_static_value(tensor) for tensor in op.inputs[1:])
        return not op.inputs[0].shape.is_fully_defined() or any(p is None for p in places)
    if kind in _FAIL_ON_SHAPES or kind.startswith("ResourceApply"):
        return not _has_known_shapes(op)
    return True


def _always_broadcast(shapes: list[tf.TensorShape]) -> bool:
    if sum(shape.rank != 0 for shape in shapes) <= 1:
        return True
    if any(shape.rank is None for shape in shapes):
        return False
    for axis in range(-max(shape.rank for shape in shapes), 0):
        sizes = [shape[axis] for shape in shapes if shape.rank >= -axis and shape[axis] != 1]
        if len(sizes) > 1 and None in sizes:
            return False
    return True


def _has_known_shapes(op: tf.Operation) -> bool:
    shapes = [tensor.shape for tensor in (*op.inputs, *op.outputs)]
    if all(shape.is_fully_defined() for shape in shapes):
        return True
    if op.type not in _ROW_BY_ROW or (op.type == "MatMul" and op.get_attr("transpose_a")):
        return False
    rows, *others = shapes[: len(op.inputs)]
    is_settled = all(t.dtype.is_floating or t.op.type == "Const" for t in op.inputs[1:])
    return is_settled and all(shape.is_fully_defined() for shape in (rows[1:], *others))


def can_be_undone(graph: tf.Graph) -> bool:
    """Whether putting variables back undoes all that a graph, perhaps unfinished, has done."""
    return not union([of_op(op) for op in graph.get_operations()]) & FINAL


def is_written(handle: tf.Tensor, among_first: int) -> bool:
    """Whether one of the first ops of a variable's graph may write it."""
    later = set(graphs.ops_since(handle.graph, among_first))
    return any(Trait.ACTS in of_op(op) and op not in later for op in handle.consumers())
