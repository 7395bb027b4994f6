"""What the traced program holds in place of a Python value that is not known while tracing.

    HostValue  known before the graph runs: the entry computes it in Python
    Dynamic    a number or string that the graph computes
    Deferred   known after the graph has run: the entry computes it from the graph's outputs
    Choice     one of several values, picked by the graph

Rewritten code hands stand-ins to the operators. The special methods here serve library code,
which applies Python's own operators to them. None subclasses `int` or `float`, since C code would
then read it unguarded.
"""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from inscope._context import Node, TraceLocal, current, refuse, thread
from inscope._state.origins import KERAS_PACKAGES, Origin, module_origin
from inscope.errors import Site

ARITHMETIC = (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"),
    *("and_", "or_", "xor", "lshift", "rshift"),
)
COMPARISONS = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
"""Each comparison and its reflection."""
withholds_hosts: TraceLocal[bool] = TraceLocal(bool)
"""Whether an op is being tried without the values of the numbers that vary."""


class NeedsValue(TypeError):
    """Library code asked for the Python value of a stand-in that has none."""


class StandIn:
    __array_ufunc__: Any = None  # Makes NumPy leave `array * stand_in` to the stand-in.
    made_at: Site | None = None
    """Where the program took the value out of a tensor."""

    def refuse_read(self, reason: str) -> NoReturn:
        """Refuses a use of the value, and says where it was made, if that is another line."""
        made, here = self.made_at, thread.trace and current().site()
        if made and here and (made.filename, made.line) != (here.filename, here.line):
            reason += f" It was made at {made}."
        refuse("host-read", reason)

    def concrete(self) -> Any:
        """The Python value, for code that cannot do without it."""
        reason = "This value depends on a tensor, so it is not known until the graph runs."
        if _is_asked_by_library():
            # TensorFlow tries the Python route first, and takes the tensor route on a TypeError.
            raise NeedsValue(reason)
        self.refuse_read(reason)

    def __bool__(self) -> bool:
        truth = current().interpreter.test(self) if thread.trace else bool(self.concrete())
        if type(truth) is not bool:
            self.refuse_read("A library tests a value that is not known until the graph runs.")
        return truth

    def __index__(self) -> int:
        return operator.index(self.concrete())

    def __int__(self) -> int:
        return int(self.concrete())

    def __float__(self) -> float:
        return float(self.concrete())

    def __hash__(self) -> int:
        return hash(self.concrete())

    def __str__(self) -> str:
        return str(self.concrete())

    def __format__(self, spec: str) -> str:
        return format(self.concrete(), spec)

    def __repr__(self) -> str:
        return "<a value that is not known while tracing>"

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self.concrete(), dtype)


def _is_asked_by_library() -> bool:
    """Whether the special method that wants a value was called by a library, or by NumPy for it."""
    frame, origin = sys._getframe(2), Origin.STANDARD
    while origin is Origin.STANDARD and frame.f_back is not None:
        frame = frame.f_back
        origin = module_origin(frame.f_globals.get("__name__"))
    return origin is Origin.LIBRARY


def _forward(name: str, reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        operands = operands[::-1] if reflected else operands
        if thread.trace is None:
            values = (o.concrete() if isinstance(o, StandIn) else o for o in operands)
            return getattr(operator, name)(*values)
        operators = current().interpreter
        return (operators.unary if len(operands) == 1 else operators.binary)(name, *operands)

    return method


for _name in (*ARITHMETIC, *COMPARISONS, "neg", "pos", "invert", "abs"):
    setattr(StandIn, f"__{_name.rstrip('_')}__", _forward(_name))
for _name in ARITHMETIC:
    setattr(StandIn, f"__r{_name.rstrip('_')}__", _forward(_name, reflected=True))


class HostValue(StandIn):
    """A number, string or NumPy array that may differ on each call."""

    def __init__(self, node: Node, origin: Node | None = None, steady: bool = False) -> None:
        self.node = node
        self.origin = origin
        """For an array that is older than the call, the path to it."""
        self.steady = steady
        """Whether it has had one value so far, which libraries then get as a constant."""

    @property
    def example(self) -> Any:
        return self.node.example

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.node.example)

    def concrete(self) -> Any:
        if thread.trace is not None:
            if withholds_hosts.get() and not self.steady and _is_asked_by_library():
                raise NeedsValue("This number differs from call to call.")
            pin(self.node)
        return self.node.example

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        """A library that tests a setting with NumPy gets a guard on the answer alone."""
        if thread.trace is None:
            values = (each.example if type(each) is HostValue else each for each in inputs)
            return getattr(ufunc, method)(*values, **kwargs)
        if method != "__call__" or kwargs:
            return NotImplemented
        return current().interpreter.callee(ufunc)(*inputs)

    def __getattr__(self, name: str) -> Any:
        if name == "dtype" and type(self.example) in (int, float):
            # Keras asks for `getattr(x, "dtype", type(x))`, and must get the number's own type.
            asker = sys._getframe(1).f_globals.get("__name__", "")
            if asker.partition(".")[0] in KERAS_PACKAGES:
                return type(self.example)
        if name.startswith("_") or not hasattr(self.example, name):
            raise AttributeError(
                f"{type(self.example).__name__!r} object has no attribute {name!r}"
            )
        return getattr(self.example if name in LAYOUT else self.concrete(), name)


LAYOUT = ("shape", "dtype", "ndim", "size")
"""What is guarded about every array, so that reading it ties the trace to nothing more."""


class Dynamic(StandIn):
    """A Python or NumPy scalar of type `kind`, held in a tensor."""

    def __init__(self, tensor: Any, kind: type, implies: Any = None) -> None:
        self.tensor = tensor
        self.kind = kind
        self.made_at = current().site()
        self.implies = implies
        """For a bool that tests a choice: its tag, and the options if true and if false."""


class Deferred(StandIn):
    """`function(*args, **dict(kwargs))`, to be called once the graph has run."""

    def __init__(self, function: Any, kind: type | None, args: Any, kwargs: Any = ()) -> None:
        self.function, self.kind, self.args, self.kwargs = function, kind, args, kwargs
        sources = (arg.made_at for arg in args if is_stand_in(arg)) if type(args) is tuple else ()
        self.made_at = next(filter(None, sources), None) or current().site()

    def concrete(self) -> Any:
        self.refuse_read("This value comes from a tensor, and is needed before the graph runs.")


class Choice(StandIn):
    """`options[tag]`, where `tag` is an int32 tensor."""

    def __init__(self, tag: Any, options: dict[int, Any]) -> None:
        self.tag, self.options = tag, options


class Poison:
    """A value that could not be carried out of a region. It is an error only to use it."""

    def __init__(self, kind: str, reason: str) -> None:
        self.kind, self.reason = kind, reason


def is_stand_in(value: Any) -> bool:
    return issubclass(type(value), StandIn)


def same_value(left: Any, right: Any) -> bool:
    """Equality that tells 1 from 1.0 and 0.0 from -0.0, and holds for NaN."""
    if left is right:
        return True
    if type(left) is not type(right):
        return False
    if isinstance(left, (np.ndarray, np.generic)):
        same_layout = left.dtype == right.dtype and left.shape == right.shape
        return bool(same_layout and left.tobytes() == right.tobytes())
    if type(left) in (float, complex):
        return repr(left) == repr(right)
    if type(left) in (tuple, list):
        return len(left) == len(right) and all(map(same_value, left, right))
    return bool(left == right)


def _has_content(array: Any, dtype: Any, shape: tuple[int, ...], content: bytes) -> bool:
    """`startswith` compares with an array's own memory, so that a large one is not copied."""
    is_alike = array.dtype == dtype and array.shape == shape
    return is_alike and content.startswith(np.ascontiguousarray(array).data)


def pin(node: Node) -> None:
    """Ties the trace to the value that `node` has now. Its type is guarded already."""
    paths, value = current().paths, node.example
    label = f"the value of {node.label}"
    is_quantity = type(value) is not str
    if type(value) in (int, str, bytes, bool) or (type(value) is float and abs(value) > 0):
        paths.guard("{0} == {1}", node, value, label=label, on_quantity=is_quantity)
    elif type(value) is np.ndarray and value.dtype.kind in "biufc":
        operands = _has_content, node, value.dtype, value.shape, value.tobytes()
        paths.guard("{0}({1}, {2}, {3}, {4})", *operands, label=label, on_quantity=True)
    else:
        kept = value.copy() if type(value) is np.ndarray else value
        paths.guard("{0}({1}, {2})", same_value, node, kept, label=label, on_quantity=True)
