"""Lowers a `match` statement to a chain of `if` statements."""

from __future__ import annotations

import ast
from collections.abc import Callable

from inscope._rewrite import nodes, patterns


def lower_match(node: ast.Match, fresh: Callable[[str], str]) -> list[ast.stmt]:
    subject = fresh("subject")
    chain: list[ast.stmt] = []
    for case in reversed(node.cases):
        where = case.pattern
        plan = _Plan(fresh)
        plan.match(where, nodes.read(where, subject))
        body = case.body
        if case.guard:
            plan.tests += [*_binding_tests(where, plan.captures), case.guard]
        else:
            body = [nodes.assign(where, *capture) for capture in plan.captures.items()] + body
        chain = [nodes.at(where, ast.If(_all(where, plan.tests), body, chain))]
        if not plan.tests:
            chain = body
    return [nodes.assign(node.subject, subject, node.subject), *chain]


class _Plan:
    """The tests that a pattern makes, in order, and what it binds once they have all passed."""

    def __init__(self, fresh: Callable[[str], str]) -> None:
        self._fresh = fresh
        self.tests: list[ast.expr] = []
        self.captures: dict[str, ast.expr] = {}

    def match(self, node: ast.pattern, subject: ast.expr) -> None:
        match node:
            case ast.MatchValue():
                self.tests.append(_compare(node, subject, ast.Eq(), node.value))
            case ast.MatchSingleton():
                value = nodes.literal(node, node.value)
                self.tests.append(_compare(node, subject, ast.Is(), value))
            case ast.MatchAs():
                if node.pattern:
                    self.match(node.pattern, subject)
                if node.name:
                    self.captures[node.name] = subject
            case ast.MatchOr():
                self._alternatives(node, subject)
            case ast.MatchSequence():
                self._sequence(node, subject)
            case ast.MatchMapping():
                self._mapping(node, subject)
            case ast.MatchClass():
                self._instance(node, subject)

    def _alternatives(self, node: ast.MatchOr, subject: ast.expr) -> None:
        holders: dict[str, str] = {}
        options = []
        for alternative in node.patterns:
            plan = _Plan(self._fresh)
            plan.match(alternative, subject)
            holders = holders or {name: self._fresh(name) for name in plan.captures}
            held = {holders[name]: value for name, value in plan.captures.items()}
            options.append(_all(alternative, plan.tests + _binding_tests(alternative, held)))
        self.tests.append(nodes.at(node, ast.BoolOp(ast.Or(), options)))
        self.captures.update({name: nodes.read(node, held) for name, held in holders.items()})

    def _sequence(self, node: ast.MatchSequence, subject: ast.expr) -> None:
        count = len(node.patterns)
        stars = [i for i, part in enumerate(node.patterns) if isinstance(part, ast.MatchStar)]
        length = _call(node, len, subject)
        self.tests.append(_call(node, patterns.is_sequence, subject))
        if count > len(stars) or not stars:
            least = nodes.literal(node, count - len(stars))
            self.tests.append(_compare(node, length, ast.GtE() if stars else ast.Eq(), least))
        for index, part in enumerate(node.patterns):
            position = nodes.literal(part, index)
            if isinstance(part, ast.MatchStar):
                if part.name:
                    after = nodes.literal(part, count - index - 1)
                    rest = _call(part, patterns.items_between, subject, position, after)
                    self.captures[part.name] = rest
                continue
            if stars and index > stars[0]:
                # A sequence need not accept negative indices.
                from_end = nodes.literal(part, count - index)
                position = nodes.at(part, ast.BinOp(length, ast.Sub(), from_end))
            self.match(part, _item(part, subject, position))

    def _mapping(self, node: ast.MatchMapping, subject: ast.expr) -> None:
        self.tests.append(_call(node, patterns.is_mapping, subject))
        self.tests += [_compare(key, key, ast.In(), subject) for key in node.keys]
        for key, part in zip(node.keys, node.patterns, strict=True):
            self.match(part, _item(part, subject, key))
        if node.rest:
            keys = nodes.pack(node, node.keys)
            self.captures[node.rest] = _call(node, patterns.other_items, subject, keys)

    def _instance(self, node: ast.MatchClass, subject: ast.expr) -> None:
        # The attributes are held in a variable so that each property runs once.
        held = self._fresh("attributes")
        shape = nodes.literal(node, len(node.patterns)), nodes.literal(node, tuple(node.kwd_attrs))
        found = _call(node, patterns.class_attributes, subject, node.cls, *shape)
        self.tests.append(_is_not_none(nodes.walrus(node, held, found)))
        for index, part in enumerate(node.patterns + node.kwd_patterns):
            self.match(part, _item(part, nodes.read(part, held), nodes.literal(part, index)))


def _binding_tests(where: ast.AST, values: dict[str, ast.expr]) -> list[ast.expr]:
    """A test that always passes, and binds the names in passing."""
    bindings = [nodes.walrus(where, name, value) for name, value in values.items()]
    return [_is_not_none(nodes.pack(where, bindings))] if bindings else []


def _all(where: ast.AST, tests: list[ast.expr]) -> ast.expr:
    if len(tests) > 1:
        return nodes.at(where, ast.BoolOp(ast.And(), tests))
    return tests[0] if tests else nodes.literal(where, True)


def _call(where: ast.AST, helper: object, *arguments: ast.expr) -> ast.expr:
    return nodes.call(where, nodes.reference(where, helper), *arguments)


def _compare(where: ast.AST, left: ast.expr, relation: ast.cmpop, right: ast.expr) -> ast.expr:
    return nodes.at(where, ast.Compare(left, [relation], [right]))


def _is_not_none(value: ast.expr) -> ast.expr:
    return _compare(value, value, ast.IsNot(), nodes.literal(value, None))


def _item(where: ast.AST, owner: ast.expr, key: ast.expr) -> ast.expr:
    return nodes.at(where, ast.Subscript(owner, key, nodes.LOAD))
