"""Scopes report no more as live than they must. `test_generated.py` checks that it is enough."""

import textwrap

import pytest
from rewrite.harness import load_rewritten, variables

from inscope._rewrite import Operators

# The body of `main(n)`, the operator, and the live and dead names that it is first given.
CASES = {
    "loop temporary": ("s = 0\nfor i in range(n): t = i; s += t\nreturn s", "for_", "s", "it"),
    "target read afterwards": ("for i in range(n): pass\nreturn i", "for_", "i", ""),
    "carried to the next trip": ("p = 0\nfor i in range(n): note(p); p = i", "for_", "p", "i"),
    "rebound afterwards": ("for i in range(n): t = i\nt = 0\nreturn t", "for_", "", "it"),
    "read in else": ("for i in range(n): t = i\nelse: u = t", "for_", "t", "iu"),
    "unpacking": ("for a, (b, *c) in [(1, (2,))]: log[:] = d = c", "for_", "", "abcd"),
    "chained comparison": ("while 0 < n < 5: n -= 1", "while_", "n", ""),
    "bound by the test": ("while (k := n): n = k - 1", "while_", "kn", ""),
    "walrus in the body": (
        "for i in range(n):\n    if i and (y := i): note(y)",
        "for_",
        "",
        "iy",
    ),
    "read by a comprehension": ("for i in range(n): t = i; [t for _ in 'a']", "for_", "", "it"),
    "bound by a comprehension": (
        "for i in range(n): [y for x in 'a' if (y := x)]",
        "for_",
        "",
        "iy",
    ),
    "read by a lambda": ("for i in range(n): t = i; note(lambda: t)", "for_", "t", "i"),
    "read by a generator": ("for i in range(n): t = i; (t for _ in 'a')", "for_", "t", "i"),
    "comprehension": ("return {k: v for k, v in [(1, 2)]}", "for_", "", "kv"),
    "match": (
        "for i in range(n):\n    match i:\n        case int(k) if k: note(k)",
        "for_",
        "",
        "ik",
    ),
    "finally": (
        "for i in range(n):\n    try: t = i\n    finally: note(0)\n    note(t)",
        "for_",
        "",
        "it",
    ),
    "read by a handler": ("try:\n    if n: t = u = 1\nexcept KeyError: note(t)", "if_", "t", "u"),
    "branch": ("if n: a = b = 1\nelse: a = 2\nreturn a", "if_", "a", "b"),
    "rest moves into else": ("if n: return 1\na = 2\nreturn a", "if_", "", "a"),
    "read after break": (
        "for i in range(n):\n    if n: a = b = 1; break\n    return 0\nreturn a",
        "if_",
        "a",
        "b",
    ),
    "rest after a jump": ("for i in range(n): return i\na = 1\nreturn a", "then", "", "a"),
    "operand": ("n and (a := 1) and (b := a)\nreturn b", "and_", "b", "a"),
}


def first_scope(body, operator):
    scopes = []

    def record(self, *arguments):
        scopes.append(arguments[-1])
        return getattr(Operators, operator)(self, *arguments)

    recording = type("Recording", (Operators,), {operator: record})
    load_rewritten("def main(n):\n" + textwrap.indent(body, "    "), recording())["main"](2)
    return scopes[0]


@pytest.mark.parametrize("case", CASES)
def test_scope_splits_the_bound_names(case):
    body, operator, expected_live, expected_dead = CASES[case]
    live, dead = map(variables, first_scope(body, operator))
    assert live == set(expected_live)
    assert {name for name in dead if name.isidentifier()} == set(expected_dead)


@pytest.mark.parametrize(
    "body", ["if n: note(n)", "global g\nif n: g = 1", "if not n: raise KeyError\na = 1"]
)
def test_there_is_no_scope_when_no_local_is_bound(body):
    assert first_scope(body, "if_") is None
