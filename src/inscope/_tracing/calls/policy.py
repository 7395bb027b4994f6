"""The call policy, as one table. A call into Python's library or NumPy that is not here is refused.

PURE       depends only on its arguments: run now, in the entry, or after the graph
REPLAYED   only leaves the function: run after the graph, in order, under its branch's condition
READ       reads a setting or a cache: run in the entry on every call, and guarded
REWRITTEN  plain Python, traced like the user's own
TRUSTED    run now, as a library's function is
"""

from __future__ import annotations

import enum
import functools
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from inscope._state import origins
from inscope._state.origins import Origin
from inscope._tracing.calls import builtin_calls, tensorflow_calls
from inscope._tracing.core import refusals
from inscope._tracing.host import effects, pure, text
from inscope._tracing.libraries import crossing


class Rule(enum.Enum):
    PURE = enum.auto()
    TEXT = enum.auto()
    """Pure, and gives a string."""
    REPLAYED = enum.auto()
    READ = enum.auto()
    REWRITTEN = enum.auto()
    TRUSTED = enum.auto()
    REFUSED = enum.auto()


def _each(rule: Rule, prefix: str, names: str) -> dict[str, Rule]:
    return {f"{prefix}{name}": rule for name in names.split()}


_LOG_METHODS = "debug info warning warn error critical fatal log"

TABLE: dict[str, Rule] = {
    **_each(Rule.PURE, "", "math cmath _operator operator re string _string statistics numbers"),
    **_each(Rule.PURE, "", "fractions decimal _decimal struct _struct textwrap unicodedata enum"),
    **_each(Rule.PURE, "", "numpy inspect typing abc _abc keyword base64 binascii zlib"),
    **_each(Rule.PURE, "builtins.", "abs ascii bin chr divmod hex oct ord pow round complex dir"),
    **_each(Rule.PURE, "builtins.", "bytes frozenset issubclass object slice"),
    **_each(Rule.PURE, "", "_bisect.bisect_left _bisect.bisect_right json.loads"),
    **_each(Rule.PURE, "", "datetime.timedelta collections.namedtuple dataclasses.fields"),
    **_each(Rule.PURE, "posixpath.", "join basename dirname split splitext normpath"),
    **_each(Rule.PURE, "pathlib.", "PurePath _local.PurePath _abc.PurePathBase"),
    **_each(Rule.TEXT, "", "json.dumps pprint.pformat numpy.array2string"),
    **_each(Rule.REFUSED, "numpy.", "random lib.npyio lib._npyio_impl memmap fromfile ctypeslib"),
    **_each(Rule.REFUSED, "numpy.", "save savez savez_compressed savetxt load loadtxt genfromtxt"),
    **_each(Rule.REFUSED, "numpy.", "copyto put place putmask fill_diagonal put_along_axis"),
    **_each(Rule.REFUSED, "numpy.", "seterr set_printoptions ufunc.at"),
    **_each(Rule.REFUSED, "inspect.", "stack currentframe"),
    **_each(Rule.REFUSED, "_operator.", "setitem delitem"),
    **_each(
        Rule.REPLAYED, "", "builtins.print pprint.pprint pprint.pp _warnings.warn warnings.warn"
    ),
    **_each(Rule.REPLAYED, "logging.", _LOG_METHODS),
    **_each(Rule.REPLAYED, "logging.Logger.", _LOG_METHODS),
    **_each(Rule.REPLAYED, "logging.LoggerAdapter.", _LOG_METHODS),
    **_each(Rule.REPLAYED, "absl.logging.", f"{_LOG_METHODS} vlog"),
    **_each(Rule.REPLAYED, "absl.logging.ABSLLogger.", _LOG_METHODS),
    **_each(Rule.READ, "logging.", "getLogger Logger.isEnabledFor Logger.getEffectiveLevel"),
    **_each(Rule.READ, "os.", "getenv _Environ.__getitem__"),
    **_each(
        Rule.READ, "", "functools._lru_cache_wrapper absl.flags._flagvalues.FlagValues.__getattr__"
    ),
    **_each(Rule.READ, "absl.flags._flagvalues.", "FlagHolder.value"),
    **_each(Rule.REWRITTEN, "", "contextlib functools dataclasses collections _collections_abc"),
    **_each(
        Rule.READ, "", "functools.singledispatch.<locals>.dispatch _contextvars.ContextVar.get"
    ),
    **_each(Rule.TRUSTED, "sys.", "exc_info exception"),
    **_each(Rule.REWRITTEN, "", "argparse.Namespace argparse._AttributeHolder"),
    **_each(
        Rule.TRUSTED, "", "unittest.case absl.testing functools.wraps functools.update_wrapper"
    ),
    **_each(Rule.TRUSTED, "", "contextlib.contextmanager weakref.ref weakref.ReferenceType"),
}
"""By dotted name. The longest name that matches decides."""


def dotted_name(function: Any) -> str:
    if isinstance(function, np.ufunc):
        return f"numpy.{function.__name__}"
    owner = getattr(function, "__objclass__", None) or getattr(function, "__self__", None)
    if owner is not None and not isinstance(owner, types.ModuleType):
        owner = owner if isinstance(owner, type) else type(owner)
        return f"{owner.__module__}.{owner.__qualname__}.{function.__name__}"
    if type(function) is types.FunctionType:
        # A wrapper takes its module from what it wraps, but NumPy sets it to the public one.
        is_numpys = origins.module_of(function).startswith("numpy.")
        module = function.__module__ if is_numpys else origins.module_of(function)
        return f"{module}.{function.__qualname__}"
    is_named = isinstance(function, (type, types.BuiltinFunctionType))
    if not is_named and type(function).__name__ != "_ArrayFunctionDispatcher":
        function = type(function)
    return f"{function.__module__}.{function.__qualname__}"


@functools.cache
def rule_for(name: str) -> Rule:
    while name not in TABLE and name:
        name = name.rpartition(".")[0]
    return TABLE.get(name, Rule.REFUSED)


def is_rewritten(function: Any) -> bool:
    return (
        origins.origin_of(function) is Origin.STANDARD
        and rule_for(dotted_name(function)) is Rule.REWRITTEN
    )


def special_handler(function: Any) -> Callable[..., Any] | None:
    """What stands in for a function that must see the trace's values as the program does."""
    return _special_handlers().get(id(function)) or tensorflow_calls.handler(function)


@functools.cache
def _special_handlers() -> dict[int, Callable[..., Any]]:
    return {id(function): handler for function, handler in builtin_calls.by_function().items()}


def handler(function: Any) -> Callable[..., Any]:
    """What stands in for a function that is not rewritten."""
    name = dotted_name(function)
    is_trusted = origins.origin_of(function) in (Origin.LIBRARY, Origin.OURS)
    if is_trusted or origins.module_origin(name.rpartition(".")[0]) is Origin.LIBRARY:
        return functools.partial(crossing.call, function)
    handlers: dict[Rule, Callable[..., Any]] = {
        Rule.PURE: pure.call,
        Rule.TEXT: text.call,
        Rule.REPLAYED: effects.call,
        Rule.READ: pure.read,
        Rule.TRUSTED: crossing.call,
    }
    return functools.partial(handlers.get(rule_for(name), refusals.refuse_call), function)
