"""Which operators rewritten code calls, with what, and from where."""

import linecache
import sys
import textwrap
import traceback

import pytest
from rewrite.harness import load_rewritten, outcome, variables

from inscope._rewrite import Operators
from inscope._rewrite.operators import global_of


class Recording:
    def __init__(self):
        self.calls = []

    def __getattr__(self, name):
        member = getattr(Operators(), name)

        def record(*arguments):
            frame = sys._getframe(1)
            self.calls.append((name, arguments, frame.f_code, frame.f_lasti))
            return global_of(frame, *arguments) if name == "load_global" else member(*arguments)

        return record if callable(member) else member


def calls_of(body, parameters="x=(1, 2)"):
    operators = Recording()
    source = f"def main({parameters}):\n" + textwrap.indent(body, "    ")
    assert outcome(load_rewritten(source, operators))[0] == "returned"
    return operators.calls


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return x", "result"),
        ("y = len(x)", "load_global callee result"),
        ("if x: y = 1\nreturn y", "enter if_ local result"),
        ("y = 0\nif x: y = 1\nreturn y", "enter if_ bound_local result"),
        ("return (lambda: x)()", "enter new callee load result result"),
        ("a, *b = x", "unpack new result"),
        ("return x is not None", "is_ not_ result"),
        ("return x and x", "and_ result"),
        ("if x and x: pass", "test and_ test if_ result"),
        ("if not x: return 1\nreturn 2", "not_ if_ result"),
        ("if not x: raise KeyError\nreturn 2", "not_ if_ result"),
        ("while not x: return 1\nreturn 2", "while_ not_ then result"),
        ("return f'{x}'", "format join result"),
        ("return [*x], {**{}}", "splice new new mapping new result"),
        ("from os import sep", "imported result"),
        ("global g\ng = 1\ndel g", "store delete result"),
        ("try: pass\nfinally: return", "trying jumped result"),
        ("for i in x[:0]: yield", "is_driven slice getitem iterate"),
        ("if x: yield from x[:0]", "is_driven truth slice getitem iterate"),
        ("if x: pass\nyield", "is_driven if_"),
        ("max(i for i in x)", "load_global callee generator is_driven iterate result"),
        ("[0 for i in ()]", "enter new for_ result result"),
    ],
)
def test_operators_are_called_in_order(body, expected):
    assert [name for name, *_ in calls_of(body)] == expected.split()


def test_enter_gets_the_shared_locals_and_the_packs():
    body = "a = b = c = 0\nif a: b = 1\nf = lambda: c"
    name, (shared, *packs), *_ = calls_of(body, "*args, **kwargs")[0]
    assert (name, variables(shared), packs) == ("enter", {"b", "c"}, [(), {}])


def test_trying_tells_what_is_caught():
    body = "try: pass\nexcept KeyError: pass\nexcept: pass\nelse: pass\nfinally: pass"
    (caught, *flags), around_else = [call[1] for call in calls_of(body) if call[0] == "trying"]
    assert (caught(), flags) == ((KeyError, BaseException), [True, True])
    assert around_else == (None, True, False)


def test_a_generator_argument_is_offered_as_a_list_too():
    calls = calls_of("sum(i * 2 for i in x)")
    lazy, listed, over = next(call[1] for call in calls if call[0] == "generator")
    assert (over, listed(over), next(lazy(over))) == ((1, 2), [2, 4], 2)


@pytest.mark.skipif(sys.version_info < (3, 11), reason="code has no columns")
@pytest.mark.parametrize(
    ("body", "operator", "expected"),
    [
        ("y = 1 + x[0]", "getitem", "x[0]"),
        ("y = 1 + x.count(1)", "callee", "x.count(1)"),
        ("y = (x\n  .count)", "getattr", "x\n      .count"),
        ("if x > ():\n    pass", "if_", "x > ()"),
        ("for i in x:\n    pass", "for_", "for i in x"),
        ("while not x:\n    pass", "while_", "not x"),
        ("with Manager() as m:\n    pass", "manager", "Manager()"),
        ("[i for i in x if i - 1]", "if_", "i - 1"),
    ],
)
def test_calls_have_the_position_of_what_they_stand_for(body, operator, expected):
    code, offset = next(call[2:] for call in calls_of(body) if call[0] == operator)
    line, end_line, column, end_column = list(code.co_positions())[offset // 2]
    lines = linecache.getlines(code.co_filename)[line - 1 : end_line]
    lines[-1] = lines[-1][:end_column]
    assert "".join(lines)[column:] == expected


def test_blocks_appear_in_tracebacks_under_the_name_of_their_function():
    main = load_rewritten("def main():\n    for i in 'a':\n        i and 1 / 0")["main"]
    with pytest.raises(ZeroDivisionError) as caught:
        main()
    frames = traceback.extract_tb(caught.tb)
    own = [(frame.name, frame.lineno) for frame in frames if frame.filename.startswith("<program")]
    assert own == [("main", 2), ("main", 3), ("main", 3)]


def test_a_signal_is_only_passed_on():
    class Opaque:
        def __init__(self, signal):
            self.signal = signal

    def opened(signal):
        return opened(signal.signal) if isinstance(signal, Opaque) else signal

    class Wrapping(Operators):
        def if_(self, *arguments):
            return Opaque(super().if_(*arguments))

        def then(self, signal, rest, scope):
            return Opaque(super().then(opened(signal), rest, scope))

        def jumped(self, signal):
            return super().jumped(opened(signal))

        def result(self, signal):
            return super().result(opened(signal))

    source = """
        def main(x):
            try:
                with Manager():
                    if x == 1: return 'body'
            except KeyError: pass
            else:
                if x == 2: return 'else'
            finally:
                if x == 3: return 'finally'
            return 'end'
    """
    main = load_rewritten(source, Wrapping())["main"]
    assert list(map(main, range(4))) == ["end", "body", "else", "finally"]
