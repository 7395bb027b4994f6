"""Restates a function's statements in simpler Python, before they are analysed.

Afterwards there is no `match`, no `assert` and no `with` of several items, and what follows an
`if` that always jumps on one side is on its other side, though only so many levels deep.
"""

from __future__ import annotations

import ast
from collections.abc import Callable

from inscope._rewrite import nodes
from inscope._rewrite.errors import RewriteError
from inscope._rewrite.matching import lower_match
from inscope._rewrite.summary import Comprehension

Fresh = Callable[[str], str]

ITERABLE, _RESULT, _KEY = "<iterable>", "<result>", "<key>"
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_DEEPEST = 8
"""TensorFlow's time for a branch grows with the number of branches around it."""


def lower(body: list[ast.stmt], fresh: Fresh) -> list[ast.stmt]:
    return _in_groups(_nested(body, fresh))


def _nested(body: list[ast.stmt], fresh: Fresh) -> list[ast.stmt]:
    return _follow([simple for statement in body for simple in _simplify(statement, fresh)], [])


def _simplify(node: ast.stmt, fresh: Fresh) -> list[ast.stmt]:
    if isinstance(node, ast.Match):
        return _nested(lower_match(node, fresh), fresh)
    if isinstance(node, ast.Assert):
        return [_assertion(node)]
    if isinstance(node, ast.AnnAssign) and node.value:
        return [nodes.at(node, ast.Assign([node.target], node.value))]
    if isinstance(node, _SCOPES) or not hasattr(node, "body"):
        return [node]
    if isinstance(node, ast.With) and len(node.items) > 1:
        inner = nodes.replace(node, items=node.items[1:])
        node = nodes.replace(node, items=node.items[:1], body=[inner])
    node = nodes.replace(node)
    fields = vars(node)
    for field in fields.keys() & {"body", "orelse", "finalbody"}:
        fields[field] = (_nested if isinstance(node, ast.If) else lower)(fields[field], fresh)
    if "handlers" in fields:
        fields["handlers"] = [
            nodes.replace(handler, body=lower(handler.body, fresh))
            for handler in fields["handlers"]
        ]
    return [node]


def _assertion(node: ast.Assert) -> ast.stmt:
    message = [node.msg] if node.msg else []
    error = nodes.call(node, nodes.reference(node, AssertionError), *message)
    failed: ast.expr = nodes.at(node.test, ast.UnaryOp(ast.Not(), node.test))
    if not __debug__:
        # The test still decides which names are local, and whether this is a generator.
        failed = nodes.at(failed, ast.BoolOp(ast.And(), [nodes.literal(failed, False), failed]))
    return nodes.at(node, ast.If(failed, [nodes.at(node, ast.Raise(error, None))], []))


def _follow(body: list[ast.stmt], rest: list[ast.stmt]) -> list[ast.stmt]:
    """`body` and then `rest`, with each statement moved into the only side that reaches it."""
    for node in reversed(body):
        if rest and isinstance(node, ast.If):
            endings = _ending(node.body), _ending(node.orelse)
            if endings == ("jump", None):
                node, rest = nodes.replace(node, orelse=_follow(node.orelse, rest)), []
            elif endings == (None, "jump"):
                node, rest = nodes.replace(node, body=_follow(node.body, rest)), []
        rest = [node, *rest]
    return rest


def _in_groups(body: list[ast.stmt]) -> list[ast.stmt]:
    """Cuts each long chain of early exits into short ones that follow each other."""
    done, pending = [], body[::-1]
    while pending:
        node, after = _cut(pending.pop(), _DEEPEST)
        done.append(node)
        pending += after[::-1]
    return done


def _cut(node: ast.stmt, depth: int) -> tuple[ast.stmt, list[ast.stmt]]:
    """The first `depth` links of a chain, and what must follow them."""
    if not isinstance(node, ast.If):
        return node, []
    onward, sides = _onward_side(node), {"body": node.body, "orelse": node.orelse}
    after: list[ast.stmt] = []
    for name, side in sides.items():
        if name != onward:
            sides[name] = _in_groups(side)
        elif depth == 1 and _onward_side(side[-1]):
            sides[name], after = nodes.filled(node.test, []), side
        else:
            last, after = _cut(side[-1], max(depth - 1, 1))
            sides[name] = [*_in_groups(side[:-1]), last]
    return nodes.replace(node, **sides), after


def _onward_side(node: ast.stmt) -> str | None:
    """The side of an `if` that ends in another `if`, where its other side never goes on."""
    if not isinstance(node, ast.If):
        return None
    if node.orelse and isinstance(node.orelse[-1], ast.If) and _ending(node.body):
        return "orelse"
    return "body" if isinstance(node.body[-1], ast.If) and _ending(node.orelse) else None


def _ending(body: list[ast.stmt]) -> str | None:
    """Gives "raise" if it always raises, "jump" if it may also jump, None if it may go on."""
    last = body[-1] if body else None
    if isinstance(last, ast.Return | ast.Break | ast.Continue):
        return "jump"
    if isinstance(last, ast.If):
        endings = _ending(last.body), _ending(last.orelse)
        if None not in endings:
            return "jump" if "jump" in endings else "raise"
    return "raise" if isinstance(last, ast.Raise) else None


def comprehension_body(node: Comprehension, *, lazy: bool) -> list[ast.stmt]:
    """The statements of a function of `ITERABLE` that does what `node` does."""
    if isinstance(node, ast.GeneratorExp) and lazy:
        return _loops(node, [nodes.discard(nodes.at(node.elt, ast.Yield(node.elt)))])
    result = nodes.read(node, _RESULT)
    empty: ast.expr
    if isinstance(node, ast.DictComp):
        empty = ast.Dict([], [])
        slot = nodes.at(node.key, ast.Subscript(result, nodes.read(node.key, _KEY), nodes.STORE))
        # Unlike an assignment, a comprehension evaluates the key first.
        add = [nodes.assign(node.key, _KEY, node.key)]
        add.append(nodes.at(node.value, ast.Assign([slot], node.value)))
    else:
        is_set = isinstance(node, ast.SetComp)
        empty = ast.Set([]) if is_set else ast.List([], nodes.LOAD)
        method = ast.Attribute(result, "add" if is_set else "append", nodes.LOAD)
        add = [nodes.discard(nodes.call(node.elt, nodes.at(node.elt, method), node.elt))]
    start = nodes.assign(node, _RESULT, nodes.at(node, empty))
    return [start, *_loops(node, add), nodes.give(result)]


def _loops(node: Comprehension, body: list[ast.stmt]) -> list[ast.stmt]:
    for clause in reversed(node.generators):
        if clause.is_async:
            raise RewriteError("it holds an `async for` comprehension")
        for test in reversed(clause.ifs):
            body = [nodes.at(test, ast.If(test, body, []))]
        over = nodes.read(clause.iter, ITERABLE) if clause is node.generators[0] else clause.iter
        body = [nodes.at(clause.iter, ast.For(clause.target, over, body, []))]
    return body
