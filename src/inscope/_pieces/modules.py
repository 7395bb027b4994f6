"""Runs a module's code in pieces: a script, a module that it imports, or a notebook's cell.

Each top-level statement is outlined by itself, as a function whose names are all global.
"""

from __future__ import annotations
import __future__

import ast
import contextlib
import importlib.machinery
import linecache
import runpy
import sys
import sysconfig
import types
from collections.abc import Iterator
from typing import Any

from inscope._pieces.gates import Plan
from inscope._pieces.program import Program, without_warnings
from inscope._pieces.settings import Settings
from inscope._pieces.unit import Unit
from inscope._rewrite import nodes
from inscope._state.origins import Origin, module_origin
from inscope._tracing.core import sites
from inscope.errors import Site

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_WORK = (ast.Call, ast.For, ast.While)
_VALUE = "<value>"


@contextlib.contextmanager
def compiling_main(name: str) -> Iterator[None]:
    """Within this, the next code that `runpy` runs, and the user's modules, run in pieces."""
    program = Program(name, None, Settings())
    finder = _Finder(program)

    def execute(code: types.CodeType, namespace: dict[str, Any]) -> None:
        del vars(runpy)["exec"]
        program.site = Site(code.co_filename, 1, code.co_name)
        _execute(program, code, namespace)

    # `runpy` sets up `__main__` in many ways, and all end in one call of `exec`.
    vars(runpy)["exec"] = execute
    sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), finder)
    try:
        yield
    finally:
        vars(runpy).pop("exec", None)
        sys.meta_path[:] = [other for other in sys.meta_path if other is not finder]


def run_cell(shell: Any, cell: str) -> Any:
    """Runs a cell of IPython's `shell`, and returns the value of its last expression."""
    __tracebackhide__ = True
    source = shell.transform_cell(cell)
    filename = shell.compile.cache(source, shell.execution_count, cell)
    tree = shell.transform_ast(shell.compile.ast_parse(source, filename))
    code = shell.compile(tree, filename, "exec")
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        tree.body[-1] = nodes.assign(last, _VALUE, last.value)
    program = Program("%%compile", Site(filename, 1, code.co_name), Settings())
    try:
        _run(program, tree.body, code, shell.user_global_ns)
    finally:
        program.release()
    return shell.user_global_ns.pop(_VALUE, None)


class _Finder:
    """Finds modules as the `PathFinder` behind it would, and gives the user's own a `_Loader`."""

    def __init__(self, program: Program) -> None:
        self._program = program

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = importlib.machinery.PathFinder.find_spec(name, path, target)
        if spec is not None and type(spec.loader) is importlib.machinery.SourceFileLoader:
            filename = spec.loader.path
            is_standard = filename.startswith(sysconfig.get_path("stdlib"))
            if module_origin(name) is Origin.USER and not (
                is_standard or sites.is_installed(filename)
            ):
                spec.loader = loader = _Loader(name, filename)
                loader.program = self._program
        return spec


class _Loader(importlib.machinery.SourceFileLoader):
    program: Program

    def exec_module(self, module: types.ModuleType) -> None:
        code = self.get_code(module.__name__)
        assert code is not None
        _execute(self.program, code, vars(module))


def _execute(program: Program, code: types.CodeType, namespace: dict[str, Any]) -> None:
    linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename, namespace))
    if not source:
        exec(code, namespace)
        return
    with without_warnings():
        body = ast.parse(source).body
    _run(program, body, code, namespace)


def _run(
    program: Program, body: list[ast.stmt], whole: types.CodeType, namespace: dict[str, Any]
) -> None:
    """`whole` is the code of all of `body`, which gives the file and the flags."""
    __tracebackhide__ = True
    if "__annotations__" in whole.co_names:
        namespace.setdefault("__annotations__", {})
    for index, node in enumerate(body):
        if driver := _driver(program, node, whole, namespace):
            types.FunctionType(driver, namespace)()
        # Compiled by itself, any string would be taken for the docstring.
        elif not (index and isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            exec(_plain(node, whole), namespace)


def _plain(node: ast.stmt, whole: types.CodeType) -> types.CodeType:
    flags = whole.co_flags & __future__.annotations.compiler_flag
    with without_warnings():
        code: types.CodeType = compile(
            ast.Module([node], []), whole.co_filename, "exec", flags, True
        )
    return code


def _driver(
    program: Program, node: ast.stmt, whole: types.CodeType, namespace: dict[str, Any]
) -> types.CodeType | None:
    """None where nothing can be gained, or only a module can run the statement."""
    if isinstance(node, _DEFINITIONS) or not any(isinstance(n, _WORK) for n in ast.walk(node)):
        return None
    like = whole.replace(co_firstlineno=node.lineno)
    unit = Unit(like, like.co_name, nodes.NO_PARAMETERS, [node], is_module=True)
    if unit.summarizer.of(node).reads_frame or "*" in unit.globals:
        return None
    plan = Plan(program, unit, namespace)
    if not program.add(plan):
        return None
    program.add_root(plan)
    return plan.driver
