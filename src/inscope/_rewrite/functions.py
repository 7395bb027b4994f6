"""Translates whole functions: the outermost one, inner `def`s, lambdas and comprehensions."""

from __future__ import annotations

import ast
import sys
import types

from inscope._rewrite import nodes
from inscope._rewrite.control_flow import ControlFlow
from inscope._rewrite.emitter import FunctionName, Unit
from inscope._rewrite.lowering import ITERABLE, comprehension_body, lower
from inscope._rewrite.nodes import operator
from inscope._rewrite.pushing import SINK, pushing_body
from inscope._rewrite.source import first_line
from inscope._rewrite.summary import Comprehension
from inscope._rewrite.variables import Variables

_COMPREHENSION_NAMES: dict[type[ast.AST], str] = {
    ast.ListComp: "<listcomp>",
    ast.SetComp: "<setcomp>",
    ast.DictComp: "<dictcomp>",
    ast.GeneratorExp: "<genexpr>",
}


def rewrite_outermost(
    unit: Unit, node: ast.FunctionDef | ast.Lambda, function: types.FunctionType
) -> ast.FunctionDef:
    code = function.__code__
    name = FunctionName(code.co_name, getattr(code, "co_qualname", function.__qualname__))
    translator = FunctionTranslator(unit, name, nodes.bare_parameters(node.args), _body(node))
    # Declaring them keeps every free variable, even one that only dead code uses.
    return translator.define(node, free_variables=code.co_freevars)


class FunctionTranslator(ControlFlow):
    def __init__(
        self, unit: Unit, name: FunctionName, signature: ast.arguments, body: list[ast.stmt]
    ) -> None:
        """`signature` is used as it is, and `body` is translated."""
        self._signature = signature
        self._docstring = body[:1] if _is_docstring(body[0]) else []
        self._body = lower(body, unit.fresh)
        self._inner_prefix = name.qualified + ".<locals>."
        super().__init__(unit, name, Variables(unit.summarizer, signature, self._body))
        self._pushing = pushing_body(self.summarizer, body) if self.variables.is_generator else None

    def define(
        self, node: ast.stmt | ast.expr, free_variables: tuple[str, ...] = ()
    ) -> ast.FunctionDef:
        """The translated function, under a generated name that the linker replaces."""
        where = nodes.header(node) if isinstance(node, ast.stmt) else node
        self._prologue(where, free_variables)
        if self._pushing is not None:
            self._offer_pushing(node, where)
        self.run(self._body)
        if not self.variables.is_generator and not (
            self.output and isinstance(self.output[-1], ast.Return)
        ):
            last = nodes.header(self._body[-1])
            self.emit(nodes.give(operator(last, "result", None)))
        start = nodes.point(first_line(node), node.col_offset)
        name = self.unit.fresh_function(self.name)
        return nodes.function(start, name, self._signature, self._docstring + self.output)

    def _prologue(self, where: ast.AST, free_variables: tuple[str, ...]) -> None:
        variables = self.variables
        nonlocals = variables.nonlocals.union(free_variables)
        self.output += self.declare(where, variables.globals, nonlocals)
        # An annotation makes a name local at no cost, even if only blocks bind it.
        for name in sorted(variables.locals - variables.parameters):
            declaration = ast.AnnAssign(nodes.target(where, name), nodes.literal(where, 0), None, 1)
            self.emit(nodes.at(where, declaration))
        packs = [
            nodes.read(where, pack.arg) if pack else None
            for pack in (self._signature.vararg, self._signature.kwarg)
        ]
        if variables.shared or any(packs):
            shared = nodes.cells(where, variables.shared)
            self.emit(nodes.discard(operator(where, "enter", shared, *filter(None, packs))))

    def _offer_pushing(self, node: ast.stmt | ast.expr, where: ast.AST) -> None:
        names = [parameter.arg for parameter in nodes.all_parameters(self._signature)]
        signature = nodes.parameters(where, *names, SINK)
        inner = FunctionTranslator(self.unit, self.name, signature, self._pushing or [])
        inner.receiver, inner._inner_prefix = self.receiver, self._inner_prefix
        definition = inner.define(node)
        arguments = [*(nodes.read(where, name) for name in names), operator(where, "sink")]
        run = nodes.give(nodes.call(where, nodes.read(where, definition.name), *arguments))
        self.emit(nodes.at(where, ast.If(operator(where, "is_driven"), [definition, run], [])))

    def _inner_name(self, name: str) -> FunctionName:
        is_global = self.mangle(name) in self.variables.globals
        return FunctionName(name, name if is_global else self._inner_prefix + name)

    def run_FunctionDef(self, node: ast.FunctionDef) -> None:
        decorators = [self.hold(self.value(decorator)) for decorator in node.decorator_list]
        signature = nodes.replace(
            node.args,
            defaults=list(map(self.value, node.args.defaults)),
            kw_defaults=list(map(self.optional, node.args.kw_defaults)),
        )
        type_params = getattr(node, "type_params", [])
        self.unit.scoped_names.update(self.mangle(each.name) for each in type_params)
        inner = FunctionTranslator(self.unit, self._inner_name(node.name), signature, node.body)
        definition = inner.define(node)
        self.emit(nodes.replace(definition, returns=node.returns, type_params=type_params))
        where = nodes.header(node)
        function = nodes.at(where, ast.Name(definition.name, nodes.LOAD))
        value = operator(where, "new", function)
        for decorator in reversed(decorators):
            value = nodes.call(decorator, operator(decorator, "callee", decorator), value)
        self.store(where, self.mangle(node.name), value)
        self.release([function, *decorators])

    def value_Lambda(self, node: ast.Lambda) -> ast.expr:
        """A lambda needs statements, so it is a `def` in a factory that takes its defaults."""
        defaults: dict[str, ast.expr] = {}

        def passed_in(default: ast.expr | None) -> ast.expr | None:
            if default is None:
                return None
            name = self.unit.fresh("default")
            defaults[name] = self.value(default)
            return nodes.read(default, name)

        signature = nodes.replace(
            node.args,
            defaults=list(map(passed_in, node.args.defaults)),
            kw_defaults=list(map(passed_in, node.args.kw_defaults)),
        )
        inner = FunctionTranslator(self.unit, self._inner_name("<lambda>"), signature, _body(node))
        definition = inner.define(node)
        body = [definition, nodes.give(nodes.read(node, definition.name))]
        factory = self.define_block(node, body, frozenset(), *defaults)
        return operator(node, "new", nodes.call(node, factory, *defaults.values()))

    def value_ListComp(self, node: Comprehension) -> ast.expr:
        over = self.value(node.generators[0].iter)
        return nodes.call(node, self._comprehension(node, lazy=False), over)

    value_SetComp = value_DictComp = value_ListComp

    def value_GeneratorExp(self, node: ast.GeneratorExp) -> ast.expr:
        over = node.generators[0].iter
        iterator = operator(over, "iterate", self.value(over))
        generator = nodes.call(node, self._comprehension(node, lazy=True), iterator)
        return operator(node, "new", generator)

    def generator_argument(self, node: ast.GeneratorExp) -> ast.expr:
        lazy, listed = self._comprehension(node, lazy=True), self._comprehension(node, lazy=False)
        return operator(node, "generator", lazy, listed, self.value(node.generators[0].iter))

    def _comprehension(self, node: Comprehension, *, lazy: bool) -> ast.expr:
        body = comprehension_body(node, lazy=lazy)
        outer, globals_ = self.summarizer.of_all(body).walruses, self.variables.globals
        body = self.declare(node, outer & globals_, outer - globals_) + body
        own_name = self._inner_name(_COMPREHENSION_NAMES[type(node)])
        name = own_name if lazy else self.name
        inner = FunctionTranslator(self.unit, name, nodes.parameters(node, ITERABLE), body)
        inner.receiver = self.receiver
        is_inlined = sys.version_info >= (3, 12) and not isinstance(node, ast.GeneratorExp)
        inner._inner_prefix = self._inner_prefix if is_inlined else own_name.qualified + "."
        definition = inner.define(node)
        self.emit(definition)
        return nodes.read(node, definition.name)


def _body(node: ast.FunctionDef | ast.Lambda) -> list[ast.stmt]:
    return [nodes.give(node.body)] if isinstance(node, ast.Lambda) else node.body


def _is_docstring(node: ast.stmt) -> bool:
    return (
        isinstance(node, ast.Expr)
        and isinstance(node.value, ast.Constant)
        and isinstance(node.value.value, str)
    )
