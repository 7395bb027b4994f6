"""The syntax that the rewriter knows. Any other is refused.

Template strings are left out: they keep their values where the tracer cannot follow them.
"""

from __future__ import annotations

import ast

from inscope._rewrite import nodes
from inscope._rewrite.errors import RewriteError

_NODES = """
    FunctionDef AsyncFunctionDef ClassDef Return Delete Assign TypeAlias AugAssign AnnAssign For
    AsyncFor While If With AsyncWith Match Raise Try TryStar Assert Import ImportFrom Global
    Nonlocal Expr Pass Break Continue
    BoolOp NamedExpr BinOp UnaryOp Lambda IfExp Dict Set ListComp SetComp DictComp GeneratorExp
    Await Yield YieldFrom Compare Call FormattedValue JoinedStr Constant
    Attribute Subscript Starred Name List Tuple Slice Load Store Del
    And Or Add Sub Mult MatMult Div Mod Pow LShift RShift BitOr BitXor BitAnd FloorDiv Invert Not
    UAdd USub Eq NotEq Lt LtE Gt GtE Is IsNot In NotIn
    comprehension ExceptHandler arguments arg keyword alias withitem match_case
    MatchValue MatchSingleton MatchSequence MatchMapping MatchClass MatchStar MatchAs MatchOr
    TypeVar ParamSpec TypeVarTuple
"""
_FIELDS = """
    annotation arg args asname attr bases body bound cases cause cls comparators context_expr
    conversion ctx decorator_list default_value defaults elt elts exc finalbody format_spec func
    generators guard handlers id ifs is_async items iter key keys keywords kind kw_defaults kwarg
    kwd_attrs kwd_patterns kwonlyargs left level lower module msg name names op operand ops
    optional_vars orelse pattern patterns posonlyargs rest returns right simple slice step str
    subject target targets test type type_comment type_params upper value values vararg
"""
_KNOWN_NODES, _KNOWN_FIELDS = frozenset(_NODES.split()), frozenset(_FIELDS.split())
_LEAVES = {cls for cls in (ast.Name, ast.Constant, ast.Load) if set(cls._fields) <= _KNOWN_FIELDS}


def check_syntax(definition: ast.AST) -> None:
    pending = [definition]
    for node in pending:
        if type(node) not in _LEAVES:
            if not _is_known(node):
                raise RewriteError(f"inscope does not know its `{type(node).__name__}` syntax")
            pending += nodes.children(node)


def _is_known(node: ast.AST) -> bool:
    """New syntax may also be a new field of an old node, or an old node in a new place."""
    if isinstance(getattr(node, "elt", None), ast.Starred):
        return False
    if isinstance(node, ast.DictComp) and not (node.key and node.value):
        return False
    if not _KNOWN_FIELDS.issuperset(node._fields):
        new_fields = set(node._fields) - _KNOWN_FIELDS
        if any(getattr(node, field, None) for field in new_fields):
            return False
    return type(node).__name__ in _KNOWN_NODES
