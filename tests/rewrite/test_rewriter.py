"""The promises that `Rewriter` makes about the code it returns."""

import gc
import importlib
import inspect
import types
import weakref

import pytest
from rewrite.harness import functions_of, load

from inscope._rewrite import Operators, RewriteError, Rewriter, patterns

KEPT = [
    "co_name",
    "co_qualname",
    "co_filename",
    "co_firstlineno",
    "co_freevars",
    "co_argcount",
    "co_posonlyargcount",
    "co_kwonlyargcount",
]


def interface(code):
    # Python 3.10 has a flag for having no cells, which rewriting may add.
    flags = code.co_flags & ~inspect.CO_NOFREE
    return [getattr(code, name, None) for name in KEPT], flags, inspect.getargs(code)


@pytest.fixture
def rewriter():
    return Rewriter(Operators())


@pytest.mark.parametrize(
    "name",
    ["argparse", "_pydecimal", "tarfile", "dataclasses", "typing", "posixpath", patterns.__name__],
)
def test_every_function_of_a_module_is_rewritten(rewriter, name):
    functions = [
        function
        for function in functions_of(vars(importlib.import_module(name)))
        if function.__code__.co_filename != "<string>"
    ]
    assert functions
    for function in functions:
        assert interface(rewriter.rewrite(function)) == interface(function.__code__)


def test_a_rewritten_library_works(rewriter):
    spec = importlib.util.find_spec("difflib")
    copy = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(copy)
    texts = ["one\n", "two\n", "three\n"], ["ore\n", "tree\n", "emu\n"]
    expected = list(copy.ndiff(*texts)), list(copy.unified_diff(*texts))
    for function in functions_of(vars(copy)):
        function.__code__ = rewriter.rewrite(function)
    assert (list(copy.ndiff(*texts)), list(copy.unified_diff(*texts))) == expected


def test_free_variables_that_only_dead_code_uses_are_kept(rewriter):
    source = """
        def outer(z, a):
            def inner():
                return a
                return z
            return inner
    """
    inner = load(source)["outer"](1, 2)
    rebuilt = types.FunctionType(rewriter.rewrite(inner), {}, None, None, inner.__closure__)
    assert (rebuilt.__code__.co_freevars, rebuilt()) == (("a", "z"), 2)


def test_results_are_cached_by_identity(rewriter):
    first, second = (load("def f(): pass")["f"] for _ in range(2))
    code = rewriter.rewrite(first)
    assert rewriter.rewrite(first) is code
    assert rewriter.rewrite(second).co_filename == second.__code__.co_filename
    first.__code__ = code
    assert rewriter.rewrite(first) is code


def test_inner_functions_are_rewritten_but_methods_are_not(rewriter):
    source = """
        def f():
            def inner(): pass
            class C:
                def method(self): return lambda: self
            return inner, lambda: 0, C.method
    """
    function = load(source)["f"]
    assert not rewriter.is_rewritten(function.__code__)
    function.__code__ = rewriter.rewrite(function)
    inner, anonymous, method = function()
    made = function, inner, anonymous, method, method(0)
    assert [rewriter.is_rewritten(f.__code__) for f in made] == [True, True, True, False, False]
    assert rewriter.is_rewritten(rewriter.rewrite(method))


@pytest.mark.parametrize("definition", ["def f(): pass", "async def f(): pass"])
def test_nothing_of_the_function_is_kept_alive(rewriter, definition):
    namespace = load(definition)
    function = namespace["f"]
    watched = [weakref.ref(item) for item in (function, function.__code__, namespace["note"])]
    try:
        watched.append(weakref.ref(rewriter.rewrite(function)))
    except RewriteError as error:
        assert "async def" in str(error)
    del namespace, function
    gc.collect()
    assert [reference() for reference in watched] == [None] * len(watched)


@pytest.mark.parametrize("source", ["async def f(): pass", "async def f(): yield"])
def test_async_functions_are_refused_each_time(rewriter, source):
    function = load(source)["f"]
    for _ in range(2):
        with pytest.raises(RewriteError, match="async def"):
            rewriter.rewrite(function)
