"""Loads programs from text, and runs them with and without rewriting."""

import itertools
import linecache
import textwrap
import types

from inscope._rewrite import Operators, Rewriter

_numbers = itertools.count()

PRELUDE = compile(
    """
log = []

def note(value):
    log.append(repr(value))
    return value

class Noisy:
    '''Logs what is done to it.'''
    def __init__(self, name, truth=True):
        self.__dict__.update(name=name, truth=truth)
    def __repr__(self): return self.name
    def __bool__(self): note(("bool", self)); return self.truth
    def __lt__(self, other): note(("lt", self, other)); return self
    def __getattr__(self, name): note(("getattr", self, name)); return 1
    def __setattr__(self, name, value): note(("setattr", self, name, value))
    def __delattr__(self, name): note(("delattr", self, name))
    def __getitem__(self, key): note(("getitem", self, key)); return 1
    def __setitem__(self, key, value): note(("setitem", self, key, value))
    def __delitem__(self, key): note(("delitem", self, key))

class Manager:
    def __init__(self, value=0, swallow=False):
        self.value, self.swallow = value, swallow
    def __enter__(self):
        return note(self.value)
    def __exit__(self, kind, error, traceback):
        note(("exit", kind))
        return self.swallow
""",
    "<prelude>",
    "exec",
)


def load(source):
    """The globals of a program whose source only `linecache` has, as in a notebook."""
    source = textwrap.dedent(source).lstrip("\n")
    filename = f"<program {next(_numbers)}>"
    linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
    namespace = {"__name__": "program"}
    exec(PRELUDE, namespace)
    exec(compile(source, filename, "exec"), namespace)
    return namespace


def functions_of(namespace):
    """The functions and methods defined at the top of a module."""
    for value in list(namespace.values()):
        for member in list(vars(value).values()) if isinstance(value, type) else [value]:
            is_wrapped = isinstance(member, staticmethod | classmethod)
            function = member.__func__ if is_wrapped else member
            if isinstance(function, types.FunctionType) and function.__globals__ is namespace:
                yield function


def load_rewritten(source, operators=None):
    namespace, rewriter = load(source), Rewriter(operators or Operators())
    for function in functions_of(namespace):
        if function.__code__.co_filename != "<prelude>":
            function.__code__ = rewriter.rewrite(function)
    return namespace


def outcome(namespace, *arguments):
    """What `main` returns, yields or raises, and its effects in order."""
    try:
        result = namespace["main"](*arguments)
        if isinstance(result, types.GeneratorType):
            result = _drain(result, namespace["note"])
        return "returned", repr(result), list(namespace["log"])
    except Exception as error:
        # Python's own message for an unbound variable varies between versions.
        message = "" if isinstance(error, NameError) else str(error)
        return type(error).__name__, message, list(namespace["log"])


def _drain(generator, note):
    try:
        note(("yielded", next(generator)))
        for sent in itertools.count():
            note(("yielded", generator.send(sent % 3)))
    except StopIteration as stop:
        return stop.value


def variables(name):
    """The variables that a name, or one half of a scope, refers to."""
    return set(name.__code__.co_freevars)


class Erasing(Operators):
    """Spoils each variable that a scope calls dead, at every point where the claim holds."""

    def if_(self, test, body, orelse, scope):
        return self._erasing(super().if_, scope)(test, body, orelse, scope)

    def then(self, signal, rest, scope):
        return self._erasing(super().then, scope)(signal, rest, scope)

    def and_(self, left, right, scope):
        return self._erasing(super().and_, scope)(left, right, scope)

    def or_(self, left, right, scope):
        return self._erasing(super().or_, scope)(left, right, scope)

    def for_(self, iterable, body, orelse, scope):
        loop = self._erasing(super().for_, scope)
        self._erase(scope)
        return loop(iterable, self._erasing(body, scope), orelse, scope)

    def while_(self, test, body, orelse, scope):
        loop = self._erasing(super().while_, scope)
        self._erase(scope)
        return loop(self._erasing(test, scope), self._erasing(body, scope), orelse, scope)

    def _erasing(self, function, scope):
        def run(*arguments):
            try:
                return function(*arguments)
            finally:
                self._erase(scope)

        return run

    def _erase(self, scope):
        # A value, and not an empty cell, so that a variable that should be unbound shows too.
        for cell in (scope and scope[1].__closure__) or ():
            cell.cell_contents = "erased"
