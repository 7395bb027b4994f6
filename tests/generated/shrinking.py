"""Makes a program smaller while it keeps its verdict: `python -m generated.shrinking FILE`.

Hypothesis shrinks the choices that wrote a program. This works on the source instead, so it
also removes set-up, takes far fewer runs, and serves for programs that a campaign has saved.
"""

from __future__ import annotations

import argparse
import ast
from collections.abc import Callable, Iterator
from pathlib import Path

_BLOCKS = ("body", "orelse", "finalbody")
_CONTROL = (ast.If, ast.For, ast.While, ast.With, ast.Try)


def shrink(source: str, is_interesting: Callable[[str], bool]) -> str:
    tree = ast.parse(source)
    best = ast.unparse(tree)
    tried = {best}

    def accept() -> bool:
        text = ast.unparse(tree)
        is_new = text not in tried
        tried.add(text)
        return is_new and is_interesting(text)

    while True:
        _shrink_statements(tree, accept)
        _shrink_expressions(tree, accept)
        if ast.unparse(tree) == best:
            return best + "\n"
        best = ast.unparse(tree)


def _shrink_statements(node: ast.AST, accept: Callable[[], bool]) -> None:
    for field in _BLOCKS:
        block = getattr(node, field, [])
        # From the end, so that a name's uses go before its definition is tried.
        for index in reversed(range(len(block))):
            original = list(block)
            for replacement in _simpler_statements(block[index]):
                block[index : index + 1] = replacement
                block[:] = block or ([] if field == "orelse" else [ast.Pass()])
                if accept():
                    break
                block[:] = original
            else:
                _shrink_statements(block[index], accept)
    for clause in [*getattr(node, "handlers", []), *getattr(node, "cases", [])]:
        _shrink_statements(clause, accept)


def _simpler_statements(statement: ast.stmt) -> Iterator[list[ast.stmt]]:
    yield []
    if isinstance(statement, _CONTROL):
        yield from filter(None, (getattr(statement, field, []) for field in _BLOCKS))
    yield from (case.body for case in getattr(statement, "cases", []))


def _shrink_expressions(node: ast.AST, accept: Callable[[], bool]) -> None:
    for field, value in ast.iter_fields(node):
        # The decorator stays, or nothing would be compiled.
        if field == "decorator_list":
            continue
        holder = value if isinstance(value, list) else [value]
        for index, child in enumerate(holder):
            for simpler in _simpler_expressions(child) if field != "func" else ():
                holder[index] = simpler
                setattr(node, field, holder if isinstance(value, list) else simpler)
                if accept():
                    break
                holder[index] = child
                setattr(node, field, value)
            if isinstance(holder[index], ast.AST):
                _shrink_expressions(holder[index], accept)


def _simpler_expressions(node: object) -> Iterator[ast.expr]:
    if not isinstance(node, ast.expr) or isinstance(node, ast.Name | ast.Constant):
        return
    if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
        return
    if isinstance(node, ast.Call) and ast.unparse(node.func) in ("tf.constant", "call"):
        return
    if isinstance(node, ast.List | ast.Tuple):
        for index in range(len(node.elts)):
            yield type(node)(node.elts[:index] + node.elts[index + 1 :], node.ctx)
        return
    yield ast.Name("x", ast.Load())
    if not isinstance(node, ast.Attribute):
        parts = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
        yield from (part for part in parts if isinstance(part, ast.expr))


def main() -> None:
    from generated.comparison import judge

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a program that fails or is refused")
    source = parser.parse_args().file.read_text()
    verdict = judge(source)
    if verdict.status not in ("failed", "refused"):
        parser.error(f"nothing to shrink: the program is {verdict.status}")
    print(shrink(source, lambda text: judge(text)[:2] == verdict[:2]), end="")


if __name__ == "__main__":
    main()
