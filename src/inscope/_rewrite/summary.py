"""What a piece of syntax reads, binds and jumps out of. All names come out mangled."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import Any

from inscope._rewrite import nodes

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

# The builtins that look into their caller's frame, by the number of arguments they then have.
_FRAME_READERS = {("locals", 0), ("vars", 0), ("dir", 0), ("eval", 1), ("exec", 1)}


class Summary:
    """Most syntax has few of these, so an instance holds only those that it has."""

    reads: frozenset[str] = frozenset()
    binds: frozenset[str] = frozenset()  # Or deletes.
    deletes: frozenset[str] = frozenset()
    walruses: frozenset[str] = frozenset()
    enclosed: frozenset[str] = frozenset()  # Used by an inner scope of any kind.
    captured: frozenset[str] = frozenset()  # Used by an inner scope that may run at any later time.
    rebound: frozenset[str] = frozenset()  # Declared `nonlocal` by an inner scope.
    globals: frozenset[str] = frozenset()
    nonlocals: frozenset[str] = frozenset()
    jumps: frozenset[type[ast.stmt]] = frozenset()  # Those that leave it.
    yields = False
    reads_frame = False

    def include(self, other: Summary) -> None:
        mine = self.__dict__
        for field, value in other.__dict__.items():
            mine[field] = mine[field] | value if field in mine else value

    def enclose(self, inner: Summary, own: frozenset[str], *, deferred: bool) -> None:
        """Includes an inner scope whose local and global names are `own`."""
        free = (inner.reads | inner.nonlocals) - own
        self.reads |= free
        self.enclosed |= free
        self.captured |= free if deferred else inner.captured - own
        self.rebound |= (inner.rebound | inner.nonlocals) - own


class Summarizer:
    """Summarizes code inside the class `owner`. Results are shared, so callers only read them."""

    def __init__(self, owner: str | None) -> None:
        self._prefix = (owner or "").lstrip("_")
        self._known: dict[ast.AST, Summary] = {}

    def mangle(self, name: str) -> str:
        if self._prefix and name.startswith("__") and not name.endswith("__"):
            return f"_{self._prefix}{name}"
        return name

    def parameters(self, signature: ast.arguments) -> frozenset[str]:
        return frozenset(self.mangle(each.arg) for each in nodes.all_parameters(signature))

    def of(self, node: ast.AST) -> Summary:
        summary = self._known.get(node)
        if summary is None:
            summary = self._known[node] = Summary()
            self._visit(node, summary)
        return summary

    def of_all(self, parts: Iterable[ast.AST]) -> Summary:
        summary = Summary()
        for part in parts:
            summary.include(self.of(part))
        return summary

    def _visit(self, node: ast.AST, into: Summary) -> None:
        _VISITORS.get(type(node), Summarizer._children)(self, node, into)

    def _children(self, node: ast.AST, into: Summary) -> None:
        # Liveness asks about each statement and each of its parts, so those are remembered.
        is_statement = isinstance(node, ast.stmt)
        for child in nodes.children(node):
            if is_statement or isinstance(child, ast.stmt):
                into.include(self.of(child))
            elif child._fields:
                _VISITORS.get(type(child), Summarizer._children)(self, child, into)

    def _attribute(self, node: ast.Attribute, into: Summary) -> None:
        self._visit(node.value, into)

    def _nothing(self, node: ast.AST, into: Summary) -> None:
        pass

    def _name(self, node: ast.Name, into: Summary) -> None:
        name = self.mangle(node.id)
        if not isinstance(node.ctx, ast.Store):
            into.reads |= {name}
        if not isinstance(node.ctx, ast.Load):
            into.binds |= {name}
        if isinstance(node.ctx, ast.Del):
            into.deletes |= {name}

    def _call(self, node: ast.Call, into: Summary) -> None:
        if isinstance(node.func, ast.Name) and (node.func.id, len(node.args)) in _FRAME_READERS:
            into.reads_frame = True
        self._children(node, into)

    def _walrus(self, node: ast.NamedExpr, into: Summary) -> None:
        into.walruses |= {self.mangle(node.target.id)}
        self._children(node, into)

    def _augmented(self, node: ast.AugAssign, into: Summary) -> None:
        if isinstance(node.target, ast.Name):
            into.reads |= {self.mangle(node.target.id)}
        self._children(node, into)

    def _annotated(self, node: ast.AnnAssign, into: Summary) -> None:
        if node.value:
            self._visit(node.value, into)
        if node.value or node.simple or not isinstance(node.target, ast.Name):
            self._visit(node.target, into)

    def _yield(self, node: ast.AST, into: Summary) -> None:
        into.yields = True
        self._children(node, into)

    def _jump(self, node: ast.stmt, into: Summary) -> None:
        into.jumps |= {type(node)}
        self._children(node, into)

    def _loop(self, node: ast.For | ast.While, into: Summary) -> None:
        self._children(node, into)
        into.jumps -= {ast.Break, ast.Continue}
        for statement in node.orelse:
            into.jumps |= self.of(statement).jumps

    def _declaration(self, node: ast.Global | ast.Nonlocal, into: Summary) -> None:
        names = frozenset(map(self.mangle, node.names))
        if isinstance(node, ast.Global):
            into.globals |= names
        else:
            into.nonlocals |= names

    def _alias(self, node: ast.alias, into: Summary) -> None:
        into.binds |= {self.mangle(node.asname or node.name.partition(".")[0])}

    def _capture(self, node: ast.AST, into: Summary) -> None:
        name = getattr(node, "name", None) or getattr(node, "rest", None)
        if name:
            into.binds |= {self.mangle(name)}
            if isinstance(node, ast.ExceptHandler):
                into.deletes |= {self.mangle(name)}
        self._children(node, into)

    def _function(self, node: ast.FunctionDef | ast.Lambda, into: Summary) -> None:
        self._heading(node, into)
        inner = self.of(node.body) if isinstance(node, ast.Lambda) else self.of_all(node.body)
        own = (self.parameters(node.args) | inner.binds | inner.globals) - inner.nonlocals
        into.enclose(inner, own, deferred=True)

    def _class(self, node: ast.ClassDef, into: Summary) -> None:
        self._heading(node, into)
        # What a class binds does not hide a variable from its methods.
        into.enclose(Summarizer(node.name).of_all(node.body), frozenset(), deferred=True)

    def _heading(self, node: ast.FunctionDef | ast.Lambda | ast.ClassDef, into: Summary) -> None:
        if not isinstance(node, ast.Lambda):
            into.binds |= {self.mangle(node.name)}
        lazy = getattr(node, "type_params", [])
        for child in nodes.children(node):
            if child in lazy:
                into.enclose(self.of(child), frozenset(), deferred=True)
            elif child is not node.body and not isinstance(child, ast.stmt):
                self._visit(child, into)

    def _type_alias(self, node: Any, into: Summary) -> None:
        self._visit(node.name, into)
        into.enclose(self.of_all([*node.type_params, node.value]), frozenset(), deferred=True)

    def _comprehension(self, node: Comprehension, into: Summary) -> None:
        first, *others = node.generators
        self._visit(first.iter, into)
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        inner = self.of_all([first.target, *first.ifs, *others, *results])
        inner.nonlocals = inner.walruses
        into.binds |= inner.walruses
        into.walruses |= inner.walruses
        into.enclose(
            inner, inner.binds - inner.walruses, deferred=isinstance(node, ast.GeneratorExp)
        )


_VISITORS: dict[type | None, Any] = {
    getattr(ast, kind, None): visitor
    for kinds, visitor in {
        "Constant": Summarizer._nothing,
        "Name": Summarizer._name,
        "Attribute": Summarizer._attribute,
        "Call": Summarizer._call,
        "NamedExpr": Summarizer._walrus,
        "AugAssign": Summarizer._augmented,
        "AnnAssign": Summarizer._annotated,
        "Yield YieldFrom": Summarizer._yield,
        "Return Break Continue": Summarizer._jump,
        "For While": Summarizer._loop,
        "Global Nonlocal": Summarizer._declaration,
        "alias": Summarizer._alias,
        "ExceptHandler MatchAs MatchStar MatchMapping": Summarizer._capture,
        "FunctionDef AsyncFunctionDef Lambda": Summarizer._function,
        "ClassDef": Summarizer._class,
        "TypeAlias": Summarizer._type_alias,
        "ListComp SetComp DictComp GeneratorExp": Summarizer._comprehension,
    }.items()
    for kind in kinds.split()
}
