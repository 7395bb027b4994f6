"""The entry point: from a function to its rewritten code, once for each code object."""

from __future__ import annotations

import inspect
import types
import warnings
import weakref
from typing import Generic, TypeVar

from inscope._rewrite.assembly import Linker, compile_in_context
from inscope._rewrite.emitter import Unit
from inscope._rewrite.errors import RewriteError
from inscope._rewrite.functions import rewrite_outermost
from inscope._rewrite.source import Definition, Sources
from inscope._rewrite.summary import Summarizer
from inscope._rewrite.syntax import check_syntax
from inscope._rewrite.verification import verified_definition

T = TypeVar("T")


class CodeMap(Generic[T]):
    """A weak map keyed by identity: code objects from different files can compare equal."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[weakref.ref[types.CodeType], T]] = {}

    def __contains__(self, code: object) -> bool:
        return id(code) in self._entries

    def __getitem__(self, code: types.CodeType) -> T:
        return self._entries[id(code)][1]

    def __setitem__(self, code: types.CodeType, value: T) -> None:
        entries, key = self._entries, id(code)
        entries[key] = weakref.ref(code, lambda _: entries.pop(key, None)), value


class Rewriter:
    """Makes code that calls `operators`, an object with the methods of `Operators`."""

    def __init__(self, operators: object) -> None:
        self._operators = operators
        self.sources = Sources()
        # A failure is kept as its message, since an exception would keep frames alive.
        self._outcomes: CodeMap[types.CodeType | str] = CodeMap()
        self._produced: CodeMap[None] = CodeMap()
        self._supplied: CodeMap[Definition] = CodeMap()

    def rewrite(self, function: types.FunctionType) -> types.CodeType:
        """Code that can replace `function.__code__`: same signature, names and free variables.

        Raises `RewriteError` unless source is found that compiles to the function's own code.
        """
        code = function.__code__
        if code in self._produced:
            return code
        if code not in self._outcomes:
            try:
                self._outcomes[code] = self._translate(function)
            except RewriteError as error:
                self._outcomes[code] = str(error)
            except RecursionError:
                # Not remembered, because it depends on how deep the caller's stack is.
                raise RewriteError("its code is nested too deeply") from None
        outcome = self._outcomes[code]
        if isinstance(outcome, str):
            raise RewriteError(outcome)
        return outcome

    def is_rewritten(self, code: types.CodeType) -> bool:
        """Whether this rewriter made `code`, be it a function, a block or an inner function."""
        return code in self._produced

    def supply(self, code: types.CodeType, definition: Definition) -> None:
        """Gives the syntax that generated code stands for, since no file holds it."""
        self._supplied[code] = definition

    def _translate(self, function: types.FunctionType) -> types.CodeType:
        code = function.__code__
        if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            raise RewriteError("it is an `async def` function")
        with warnings.catch_warnings():
            # Python gave its warnings about this source when it first compiled it.
            warnings.simplefilter("ignore")
            node, owner = self.definition_of(function)
            check_syntax(node)
            unit = Unit(Summarizer(owner), code.co_freevars)
            definition = rewrite_outermost(unit, node, function)
            try:
                compiled = compile_in_context(definition, code, owner)
            except SyntaxError as error:
                raise RewriteError(f"its rewritten form does not compile: {error.msg}") from None
        linker = Linker(self._operators, unit.function_names)
        rewritten = linker.link_outermost(compiled, code)
        for produced in linker.produced:
            self._produced[produced] = None
        return rewritten

    def definition_of(self, function: types.FunctionType) -> Definition:
        code, namespace = function.__code__, function.__globals__
        if code in self._supplied:
            return self._supplied[code]
        return verified_definition(self.sources.versions(code, namespace), code, namespace)
