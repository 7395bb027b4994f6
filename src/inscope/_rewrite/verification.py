"""Checks that a definition found in the source is the one that a code object was compiled from."""

from __future__ import annotations

import ast
import bisect
import copy
import dis
import inspect
import types
from collections.abc import Iterable, Iterator
from typing import Any

from inscope._rewrite import nodes
from inscope._rewrite.assembly import compile_in_context
from inscope._rewrite.errors import RewriteError
from inscope._rewrite.source import Definition, Source, first_line

# Whether `a.b()` compiles to a method call depends on whether the module imports `a`.
_IGNORED = {"PUSH_NULL", "PRECALL", "NOP", "EXTENDED_ARG"}
_ALIASES = {"LOAD_METHOD": "LOAD_ATTR", "CALL_METHOD": "CALL_FUNCTION"}
_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_NAMING = {*dis.hasname, *dis.haslocal, *dis.hasfree}
_KIND_FLAGS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR


def verified_definition(
    versions: Iterable[Source], code: types.CodeType, namespace: dict[str, Any]
) -> Definition:
    """The definition on the code's own line, or else one that an edit has moved elsewhere."""
    name, line, has_text = code.co_name, code.co_firstlineno, False
    for source in versions:
        if found := _from_own_lines(source, code, namespace):
            return found
        in_place = source.definitions(name, line)
        has_text |= bool(in_place) or not code.co_filename.startswith("<")
        found = _match(in_place, source, code)
        if found := found or _match(source.definitions(name, None), source, code):
            return found
    if not has_text:
        raise RewriteError(f"its source is not available (it comes from {code.co_filename})")
    raise RewriteError(
        f"{code.co_filename} does not hold its source; the file has changed since it was loaded, "
        "or another release of Python wrote its bytecode (then delete its `__pycache__`)"
    )


def _from_own_lines(
    source: Source, code: types.CodeType, namespace: dict[str, Any]
) -> Definition | None:
    codes = list(_nested(code))
    last_line = max((line or 0 for each in codes for *_, line in each.co_lines()), default=0)
    if code.co_name == "<lambda>" or (found := source.excerpt(code, last_line)) is None:
        return None
    names = {name for each in codes for name in each.co_names}
    imports = sorted(name for name in names if type(namespace.get(name)) is types.ModuleType)
    compiled = _compile(found, code, imports)
    return found if compiled and _is_same(compiled, code, found.node) else None


def _match(candidates: list[Definition], source: Source, code: types.CodeType) -> Definition | None:
    # A file is compiled with its imports in view, a notebook's statements each on their own.
    for imports in (source.imports, []):
        matches = []
        for candidate in candidates:
            moved = _moved_to(code.co_firstlineno, candidate)
            compiled = _compile(moved, code, imports)
            if compiled and _is_same(compiled, code, moved.node):
                matches.append((_columns(compiled) != _columns(code), candidate))
        if matches:
            # Of lambdas that do the same thing, prefer the one in the right place.
            return min(matches, key=lambda match: match[0])[1]
    return None


def _moved_to(line: int, found: Definition) -> Definition:
    """Code can hold line numbers: a class's first line, and the asserts that pytest rewrites."""
    distance = line - first_line(found.node)
    if not distance:
        return found
    return Definition(ast.increment_lineno(copy.deepcopy(found.node), distance), found.owner)


def _compile(found: Definition, like: types.CodeType, imports: list[str]) -> types.CodeType | None:
    node, parameters = found.node, nodes.bare_parameters(found.node.args)
    bare: ast.stmt
    if isinstance(node, ast.Lambda):
        bare = nodes.discard(nodes.at(node, ast.Lambda(parameters, node.body)))
    else:
        bare = nodes.function(node, "<candidate>", parameters, node.body)
    try:
        return compile_in_context(bare, like, found.owner, imports)
    except SyntaxError:
        return None


def _is_same(compiled: types.CodeType, code: types.CodeType, node: ast.AST) -> bool:
    if _signature(compiled) != _signature(code):
        return False
    if _raw(compiled) == _raw(code):
        return True
    if any(name.startswith("@py") for inner in _nested(code) for name in inner.co_names):
        asserts = {
            line
            for statement in ast.walk(node)
            if isinstance(statement, ast.Assert)
            for line in range(statement.lineno, (statement.end_lineno or 0) + 1)
        }
        return _operands(compiled, asserts) == _operands(code, asserts)
    return _fingerprint(compiled) == _fingerprint(code)


def _signature(code: types.CodeType) -> object:
    flags = code.co_flags & _KIND_FLAGS
    packs = bool(flags & inspect.CO_VARARGS) + bool(flags & inspect.CO_VARKEYWORDS)
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + packs]
    return names, code.co_argcount, code.co_posonlyargcount, flags, code.co_freevars


def _raw(code: types.CodeType) -> object:
    """Equal for most true matches, and far cheaper than the fingerprint."""
    constants = [
        _raw(value) if isinstance(value, types.CodeType) else _constant(value)
        for value in code.co_consts
    ]
    names = code.co_names, code.co_varnames, code.co_cellvars
    return _signature(code), code.co_code, getattr(code, "co_exceptiontable", b""), names, constants


def _fingerprint(code: types.CodeType) -> object:
    bytecode = dis.Bytecode(code)
    kept = [instruction for instruction in bytecode if instruction.opname not in _IGNORED]
    offsets = [instruction.offset for instruction in kept]
    steps: list[object] = []
    for instruction in kept:
        operand = instruction.argval
        if instruction.opcode in _JUMPS:
            operand = bisect.bisect_left(offsets, operand)
        elif instruction.opcode in dis.hasconst:
            operand = _constant(code.co_consts[instruction.arg or 0])
        elif operand == "__static_attributes__":
            steps.pop()  # Python 3.13.0 lists them in hash order.
        steps.append((_ALIASES.get(instruction.opname, instruction.opname), operand))
    handlers = [
        [bisect.bisect_left(offsets, offset) for offset in (entry.start, entry.end, entry.target)]
        for entry in getattr(bytecode, "exception_entries", ())
    ]
    return _signature(code), steps, handlers


def _constant(value: Any) -> object:
    if isinstance(value, types.CodeType):
        return _fingerprint(value)
    if isinstance(value, tuple | frozenset):
        return type(value)(map(_constant, value))
    if isinstance(value, str):
        # The qualified names of inner definitions depend on what surrounds the function.
        return value.rpartition(".<locals>.")[2]
    return type(value), value if isinstance(value, int) else repr(value)


def _operands(code: types.CodeType, skipped_lines: set[int]) -> set[object]:
    """The names, constants and operators on each line: what pytest's rewriting leaves alone."""
    found: set[object] = set()
    for inner in _nested(code):
        lines = {at: line for start, end, line in inner.co_lines() for at in range(start, end, 2)}
        for step in dis.get_instructions(inner):
            line = lines.get(step.offset)
            if line is None or line in skipped_lines:
                continue
            if step.opcode in _NAMING:
                names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
                found.update((line, name) for name in names if not name.startswith("@py"))
            elif step.opcode in dis.hasconst:
                value = inner.co_consts[step.arg or 0]
                if value is not None and not isinstance(value, types.CodeType):
                    found.add((line, _constant(value)))
            elif step.opname.startswith(("BINARY_", "INPLACE_", "UNARY_", "COMPARE_")):
                found.add((line, step.opname, step.argval))
    return found


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for value in code.co_consts:
        if isinstance(value, types.CodeType):
            yield from _nested(value)


def _columns(code: types.CodeType) -> object:
    return getattr(code, "co_linetable", None)
