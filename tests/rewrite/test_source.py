"""The rewriter finds a function's own source, and refuses any other."""

import ast
import functools
import linecache
import os
import subprocess
import sys
import types

import pytest
from rewrite.harness import load

import inscope
from inscope._rewrite import Operators, RewriteError, Rewriter
from inscope._rewrite.source import Definition


def rewritten(function, rewriter=None):
    code = (rewriter or Rewriter(Operators())).rewrite(function)
    return types.FunctionType(
        code, function.__globals__, None, function.__defaults__, function.__closure__
    )


def run_file(path, text):
    path.write_text(text)
    namespace = {}
    exec(compile(text, str(path), "exec"), namespace)
    return namespace


ORIGINAL = """\
def f(x):
    try:
        y = x + 1
        y = abs(y)
    except TypeError:
        y = [0.0 for _ in x]
    return y
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x + 1", "x + 2"),
        ("x + 1", "x + True"),
        ("x + 1", "x - 1"),
        ("0.0", "-0.0"),
        ("abs", "int"),
        ("f(x)", "f(x, z)"),
        ("f(x)", "f(*x)"),
        ("return y", "return y +"),
        ("    try:\n        y = x + 1", "    y = x + 1\n    try:"),
    ],
)
def test_an_edited_file_is_refused(tmp_path, old, new):
    function = run_file(tmp_path / "edited.py", ORIGINAL)["f"]
    (tmp_path / "edited.py").write_text(ORIGINAL.replace(old, new))
    with pytest.raises(RewriteError, match="changed since"):
        rewritten(function)


def test_an_edit_elsewhere_in_the_file_is_harmless(tmp_path):
    function = run_file(tmp_path / "edited.py", ORIGINAL)["f"]
    (tmp_path / "edited.py").write_text(ORIGINAL + "other = 1\n")
    assert rewritten(function)(1) == 2


def test_a_function_that_an_edit_has_moved_is_found(tmp_path):
    function = run_file(tmp_path / "moved.py", ORIGINAL)["f"]
    (tmp_path / "moved.py").write_text(ORIGINAL.replace("+ 1", "+ 5") + "# A note.\n" + ORIGINAL)
    assert rewritten(function)(1) == 2
    assert rewritten(function).__code__.co_firstlineno == 9


@pytest.mark.parametrize("edited", [ORIGINAL.replace("+ 1", "+ 5"), "def f(", ""])
def test_the_text_that_was_kept_outlasts_any_edit(tmp_path, edited):
    rewriter, path = Rewriter(Operators()), tmp_path / "kept.py"
    namespace = run_file(path, ORIGINAL)
    rewriter.sources.keep(str(path), namespace)
    path.write_text(edited)
    linecache.checkcache(str(path))
    assert rewritten(namespace["f"], rewriter)(1) == 2


def test_a_reloaded_file_is_read_again(tmp_path):
    rewriter, path = Rewriter(Operators()), tmp_path / "reloaded.py"
    assert rewritten(run_file(path, ORIGINAL)["f"], rewriter)(1) == 2
    assert rewritten(run_file(path, ORIGINAL.replace("+ 1", "+ 10"))["f"], rewriter)(1) == 11


def test_lambdas_on_one_line_are_told_apart():
    functions = load("fs = [lambda x: x + 1, lambda x: x * 5, (lambda y: lambda x: x - y)(3)]")
    assert [rewritten(function)(2) for function in functions["fs"]] == [3, 10, -1]


def test_a_wrapper_is_rewritten_and_not_what_it_wraps():
    @functools.wraps(load)
    def wrapper():
        return "wrapper"

    assert rewritten(wrapper)() == "wrapper"


def test_asserts_that_pytest_has_rewritten_are_tolerated():
    def checked(x):
        doubled = x * 2
        assert doubled > 2, "too small"
        return doubled

    assert rewritten(checked)(2) == 4
    with pytest.raises(AssertionError, match=r"^too small$"):
        rewritten(checked)(1)


def test_a_cell_whose_statements_are_compiled_one_by_one():
    text, namespace = "import math\ndef f(x):\n    return math.floor(x) if x else 0\n", {}
    linecache.cache["<cell>"] = len(text), None, text.splitlines(keepends=True), "<cell>"
    for statement in ast.parse(text).body:
        exec(compile(ast.Module([statement], []), "<cell>", "exec"), namespace)
    assert rewritten(namespace["f"])(2.5) == 2


def test_a_function_without_source_is_refused():
    with pytest.raises(RewriteError, match="source is not available"):
        rewritten(eval("lambda: 0"))


PROGRAM = """\
from inscope._rewrite import Operators, Rewriter
def f(x):
    assert x < 0
    return x + 1
f.__code__ = Rewriter(Operators()).rewrite(f)
print(f(1 - 2 * __debug__))
"""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [(["-c", PROGRAM, "extra"], "0"), (["-W", "ignore", "-BOc" + PROGRAM], "2")],
    ids=["plain", "optimized"],
)
def test_a_program_given_on_the_command_line(arguments, expected):
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(inscope.__path__[0])}
    output = subprocess.check_output([sys.executable, *arguments], env=environment, text=True)
    assert output.strip() == expected


@pytest.mark.skipif(sys.version_info < (3, 13), reason="Older prompts do not keep their text.")
def test_a_function_typed_at_the_prompt():
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(inscope.__path__[0])}
    typed = PROGRAM.replace("x + 1\n", "x + 1\n\n")
    done = subprocess.run(
        [sys.executable, "-qi"], input=typed, env=environment, text=True, capture_output=True
    )
    assert (done.stdout.strip(), "Error" in done.stderr) == ("0", False)


def _with_new_field():
    node = ast.parse("import os").body[0]
    node._fields, node.is_lazy = (*node._fields, "is_lazy"), 1
    return node


@pytest.mark.parametrize(
    "statement",
    [
        type("Defer", (ast.stmt,), {})(),
        _with_new_field(),
        ast.Expr(ast.ListComp(ast.Starred(ast.Constant(""), ast.Load()), [])),
    ],
    ids=["node", "field", "place"],
)
def test_syntax_that_is_not_known_is_refused(statement):
    rewriter, function = Rewriter(Operators()), load("def f(): pass")["f"]
    definition = ast.parse("def f(): pass").body[0]
    definition.body = [statement]
    rewriter.supply(function.__code__, Definition(definition, None))
    with pytest.raises(RewriteError, match="does not know"):
        rewriter.rewrite(function)


@pytest.mark.parametrize(
    "body",
    [
        "return self.__hidden + x",
        'return self.__hidden + x + len("""\nab""") - 3',
        "return (self.__hidden +\nx\n)",
        "y = self.__hidden\n# A note.\n\n        return y + x",
    ],
)
def test_a_method_is_found_however_its_lines_are_indented(tmp_path, body):
    text = f"class Owner:\n    __hidden = 1\n    def f(self, x):\n        {body}\nafter = 0\n"
    owner = run_file(tmp_path / "method.py", text)["Owner"]
    assert rewritten(owner.f)(owner(), 2) == 3


@pytest.mark.skipif(sys.version_info < (3, 11), reason="code does not name its class")
def test_only_a_functions_own_lines_are_parsed(tmp_path):
    function = run_file(tmp_path / "edited.py", ORIGINAL)["f"]
    (tmp_path / "edited.py").write_text(ORIGINAL + "def half_written(\n")
    assert rewritten(function)(1) == 2
