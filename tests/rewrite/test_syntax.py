"""Each kind of syntax gives the same results, exceptions and effects when rewritten."""

import sys
import textwrap

import pytest
from rewrite.harness import Erasing, load, load_rewritten, outcome

from inscope._rewrite import Operators

# The body of `main`, or a whole program if it defines `main` itself.
CASES = {
    "arithmetic": "return 7 + 2, 7 - 2, 7 * 2, 7 / 2, 7 // 2, 7 % 2, 7**2, -7, +7, ~7",
    "bits": "return 7 << 1, 7 >> 1, 6 & 3, 6 | 3, 6 ^ 3",
    "comparisons": "return 1 < 2, 1 >= 2, 1 != 2, 1 in [1], 1 not in [1], log is not None",
    "chain stops early": "return note(1) < note(3) < note(2) < note(4)",
    "chain is tested once": "if Noisy('a', False) < 1 < 2: note('yes')",
    "operands are tested once": "if Noisy('a', False) and 1 or Noisy('b'): note('yes')",
    "and, or give operands": "return 0 or '' or [], 1 and 'x', Noisy('a') or 1",
    "conditional expression": "return note(1) if note(0) else note(2)",
    "slices": "n = Noisy('n'); n[1:2]; n[::3, ..., 4]; n[:] = 1; del n[1:], n.a",
    "assignment order": "note(Noisy('a'))[note(1)] = note(Noisy('b')).x = note(2)",
    "augmented order": "note(Noisy('n'))[note(1)] += note(2); note(Noisy('m')).x |= note(3)",
    "augmented in place": "a = b = [1]; a += [2]; a *= 2; return b",
    "nested unpacking": "n = Noisy('n'); a, (n.x, *b), [n[a]] = 1, (2, 3, 4), [5]; return a, b",
    "unpacking too few": "a, (b, c) = 1, [2]",
    "displays": "return [*'ab', 1], (*'c',), {*[1], 2}, {note(1): note(2), **{3: 4}, 5: note(6)}",
    "arguments": "return (lambda *a, **k: (a, k))(note(1), *[2], x=note(3), **{'y': 4})",
    "repeated keyword": "dict(a=1, **{'a': 2})",
    "f-strings": "w = 5; return f'{w!r:>{w}} {\"é\"!a} {w=} {1.5:.2f}{{', f''",
    "walrus in a thunk": "x = 0; y = x or (x := 2) and (z := x + 1); return x, y, z",
    "walrus in a comprehension": "return [y for x in range(4) if (y := x * 2) > 2], y",
    "comprehension variable": "x = 1; return [[x + y for y in range(x)] for x in range(x + 2)], x",
    "dict comprehension": "return {note(k): note(-k) for k in (1, 2)}, {k % 2 for k in (1, 3)}",
    "lazy generator": "k = 1; g = (note(k + i) for i in note([1, 2])); k = note(5); return list(g)",
    "generator argument": "return any(note(i) for i in range(5))",
    "generator over a non-iterable": "g = (i for i in 3); note('not reached')",
    "late binding": "return [f() for f in [lambda i=i: (i, j) for i in (1, 2) for j in (i,)]]",
    "missing global": "note(1); missing.part",
    "missing part of a global": "log.append.missing.part",
    "global with a local namesake": "f = lambda log: log; return f(1), (lambda: len(log))()",
    "builtin hidden later": "a = min(1, 2); globals()['min'] = max; return a, min(1, 2)",
    "annotations": "x: Missing = 1; y: Missing; note(Noisy('n')).a: int; return x",
    "assert": "AssertionError = None; assert note(1), note('no'); assert note(0), note('yes')",
    "raise from": "raise KeyError(note(1)) from note(None)",
    "imports": "import os.path, json as j; from os import sep as s; return os.sep, j.__name__, s",
    "unbound local": "if note(0): x = 1\nreturn x",
    "unbound in a block": "if note(1): note(x)\nx = 1",
    "deleted twice": "x = 1\nfor _ in 'ab': del x",
    "frame readers": "x = 1\nfor y in 'a':\n    if y: return sorted(locals()), eval('x + 1')",
    "loops with else": """
        for i in range(3):
            while i < 3:
                i += 1
                if i == 2: break
            else:
                continue
            note(i)
        else:
            return i
    """,
    "finally replaces a jump": """
        for i in range(3):
            try:
                if i: raise KeyError
                return 'lost'
            finally:
                if i < 2: continue
                return i
    """,
    "else of try is not guarded": """
        try:
            if note(0): return 1
        except KeyError: note('wrong')
        else: raise KeyError('else')
        finally: note('finally')
    """,
    "handler name is unbound": "try: 1 / 0\nexcept Exception as e: note(e)\nreturn e",
    "bare raise in a block": "try: 1 / 0\nexcept:\n    if note(1): raise",
    "with swallows": """
        x = 0
        if note(1): x = 1
        with Manager((1, 2), True) as (a, b), Manager() as c:
            x = 1 / c
            return x
        return x, a, b
    """,
    "declared names": """
        def main():
            global g, os, sep, f, K, e
            for g in range(2): note(g)
            with Manager(5) as g: note(g)
            [g := 7 for _ in 'a']
            import os.path
            from os import sep
            def f(): pass
            if g:
                class K: pass
            try: 1 / 0
            except Exception as e: note(e)
            del g
            return {'g', 'e'} & set(globals()), os.__name__, sep, f.__qualname__, K.__qualname__
    """,
    "nonlocal": """
        n = 0
        def bump():
            nonlocal n
            for _ in 'ab': n += 1
        for _ in 'ab': bump(); note(n)
    """,
    "decorators": """
        def tag(name): note(name); return lambda f: (note(name), f)[1]
        @tag('outer')
        @tag('inner')
        def f(a: note('a') = note(1), /, *, b=note(2)) -> int:
            'doc'
        return f.__name__, f.__doc__, f.__defaults__, f.__kwdefaults__, f.__annotations__
    """,
    "qualified names": """
        if note(1):
            def f(): return lambda: 0
            class C:
                def m(self): pass
        made = [f, f(), C, C.m, 0 or (lambda: 0), (i for i in ''), [lambda: 0 for _ in 'a'][0]]
        return [item.__qualname__ for item in made]
    """,
    "postponed annotations": """
        from __future__ import annotations
        def main():
            def f(a: Missing[int]) -> a.b: pass
            return f.__annotations__
    """,
    "super and private names": """
        class Base:
            def get(self): return 1
        class _Child(Base):
            __shared = 2
            def get(self, __extra=3):
                for __i in range(2):
                    self.__own = super().get() + __i
                return vars(self), self.__shared, (lambda: self.__own + __extra)(), __class__
        def main(): return _Child().get()
    """,
    "inner class": """
        for k in range(2):
            class C:
                __k = k
                def m(self): return self.__k, k
        return C().m()
    """,
    "generator": """
        for i in range(4):
            if i == 1: continue
            total = 0
            for j in range(i): total += j
            with Manager():
                if (yield total) and (yield 'second'): break
        note((yield from [1, 2]) or 1 < (yield) < 5)
        return total
    """,
    "unreachable yield": "return 1\nyield",
    "generator lambda": "return list((lambda: (yield 1))())",
    "match": """
        class Point:
            __match_args__ = ('x', 'y')
            x = 0
            @property
            def y(self): return note(5)
        def kind(value, len=None, isinstance=None):
            match value:
                case None | True: return 'singleton'
                case 1 | 'a' as v: return v
                case [] | [_]: return 'short'
                case [0, v] | [v, 0]: return v
                case [a, *middle, [b, *_]] if a < b: return middle
                case {'k': 1, **rest}: return rest
                case Point(0, y=y): return y
                case str(s) | int(s): return 'self', s
            return 'nothing'
        def main():
            values = None, 1, 'a', 'ab', 2, [1], (0, 4), [3, 0], [1, 2, [3]], [3, 2, [1]], 1.5
            return [kind(value) for value in (*values, {'k': 1, 'j': 2}, {}, Point())]
    """,
    "match with too many parts": "match 1:\n    case int(a, b): pass",
}
if sys.version_info >= (3, 11):
    CASES["except*"] = """
        try: raise ExceptionGroup('g', [KeyError(1), OSError(2)])
        except* KeyError as e:
            if e: x = 1
        except* OSError: note(x)
    """
    CASES["starred subscript"] = "return Noisy('n')[*'ab', 1]"
if sys.version_info >= (3, 12):
    CASES["type parameter of an inner function"] = "def f[U](): return U.__name__\nreturn f()"
    CASES["type parameters"] = """
        def main[T]():
            for bound in (int, str):
                def f[U: bound](x: U) -> T: return U, T
                type Alias[V] = list[bound]
            return f(1), f.__qualname__, f.__type_params__[0].__bound__, Alias.__value__
    """
if sys.version_info >= (3, 14):
    CASES["except without brackets"] = "try: 1 / 0\nexcept KeyError, ArithmeticError: note(1)"


@pytest.mark.parametrize("operators", [Operators, Erasing])
@pytest.mark.parametrize("case", CASES)
def test_rewritten_code_does_what_the_original_does(case, operators):
    source = textwrap.dedent(CASES[case])
    if "def main" not in source:
        source = "def main():\n" + textwrap.indent(source, "    ")
    assert outcome(load_rewritten(source, operators())) == outcome(load(source))
