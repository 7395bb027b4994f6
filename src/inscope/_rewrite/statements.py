"""Translates the statements that hold no other statements and do not jump."""

from __future__ import annotations

import ast

from inscope._rewrite import nodes
from inscope._rewrite.conditions import Conditions
from inscope._rewrite.expressions import OPERATOR_NAMES
from inscope._rewrite.nodes import operator


class Statements(Conditions):
    def assign(self, target: ast.expr, value: ast.expr) -> None:
        """Binds the user's `target` to `value`, which is already translated."""
        if isinstance(target, ast.Name):
            self.store(target, self.mangle(target.id), value)
        elif isinstance(target, ast.Tuple | ast.List):
            self._unpack(target, value)
        else:
            kind, owner, key = self._slot(target)
            self.emit(nodes.discard(operator(target, "set" + kind, value, owner, key)))

    def is_plain_local(self, target: ast.expr) -> bool:
        return isinstance(target, ast.Name) and self.mangle(target.id) in self.variables.locals

    def _slot(self, target: ast.expr) -> tuple[str, ast.expr, ast.expr]:
        if isinstance(target, ast.Attribute):
            return "attr", self.value(target.value), nodes.literal(target, self.mangle(target.attr))
        assert isinstance(target, ast.Subscript)
        return "item", self.value(target.value), self.value(target.slice)

    def _unpack(self, target: ast.Tuple | ast.List, value: ast.expr) -> None:
        parts = target.elts
        star = next((i for i, part in enumerate(parts) if isinstance(part, ast.Starred)), None)
        items = operator(target, "unpack", value, len(parts), star)
        if all(map(self.is_plain_local, parts)):
            self.emit(nodes.at(target, ast.Assign([target], items)))
            return
        held = [nodes.at(part, ast.Name(self.unit.fresh("item"), nodes.LOAD)) for part in parts]
        slots: list[ast.expr] = [nodes.target(item, item.id) for item in held]
        if star is not None:
            slots[star] = nodes.replace(parts[star], value=slots[star])
        self.emit(nodes.at(target, ast.Assign([nodes.replace(target, elts=slots)], items)))
        for part, item in zip(parts, held, strict=True):
            if isinstance(part, ast.Starred):
                self.assign(part.value, operator(part, "new", item))
            else:
                self.assign(part, item)
        self.release(held)

    def run_Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        if len(node.targets) == 1:
            self.assign(node.targets[0], value)
            return
        held = self.hold(value)
        for target in node.targets:
            self.assign(target, held)
        self.release([held])

    def run_AugAssign(self, node: ast.AugAssign) -> None:
        name, target = "i" + OPERATOR_NAMES[type(node.op)].rstrip("_"), node.target
        if isinstance(target, ast.Name):
            current = self.value_Name(target)
            self.assign(target, operator(node, "binary", name, current, self.value(node.value)))
            return
        kind, *place = self._slot(target)
        held = list(map(self.hold, place))
        current = operator(target, "get" + kind, *held)
        updated = operator(node, "binary", name, current, self.value(node.value))
        self.emit(nodes.discard(operator(target, "set" + kind, updated, *held)))
        self.release(held)

    def run_AnnAssign(self, node: ast.AnnAssign) -> None:
        """Only those without a value are left. They evaluate the parts of their target."""
        if not isinstance(node.target, ast.Name):
            self.emit(nodes.discard(nodes.pack(node, self._slot(node.target)[1:])))

    def run_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            self._delete_target(target)

    def _delete_target(self, target: ast.expr) -> None:
        if isinstance(target, ast.Name):
            self.delete(target, self.mangle(target.id))
        elif isinstance(target, ast.Tuple | ast.List):
            for part in target.elts:
                self._delete_target(part)
        else:
            kind, owner, key = self._slot(target)
            self.emit(nodes.discard(operator(target, "del" + kind, owner, key)))

    def run_Expr(self, node: ast.Expr) -> None:
        if not isinstance(node.value, ast.Constant):
            self.emit(nodes.discard(self.value(node.value)))

    def run_Raise(self, node: ast.Raise) -> None:
        self.emit(nodes.at(node, ast.Raise(self.optional(node.exc), self.optional(node.cause))))

    def run_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            bound = alias.asname or alias.name.partition(".")[0]
            if self.mangle(bound) not in self.variables.declared:
                self.emit(nodes.replace(node, names=[alias]))
                continue
            module = self._import_aside(node, alias)
            if not alias.asname and bound != alias.name:
                module = self._import_aside(node, nodes.replace(alias, name=bound))
            self.store(node, self.mangle(bound), module)

    def run_ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            bound = self.mangle(alias.asname or alias.name)
            here = nodes.delay(nodes.read(node, bound))
            origin = node.module or "", node.level, self.mangle(alias.name)
            value = self._import_aside(node, alias)
            self.store(node, bound, operator(node, "imported", here, *origin, value))

    def _import_aside(self, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> ast.expr:
        name = self.unit.fresh("import")
        self.emit(nodes.replace(node, names=[nodes.replace(alias, asname=name)]))
        return nodes.read(node, name)

    def _keep(self, node: ast.stmt) -> None:
        self.emit(node)

    def _drop(self, node: ast.stmt) -> None:
        """Declarations are made anew at the top of each generated function."""

    run_ClassDef = run_AsyncFunctionDef = run_TypeAlias = _keep
    run_Pass = run_Global = run_Nonlocal = _drop
