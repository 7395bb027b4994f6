"""The package's surface: its names, its types, and what importing it costs."""

import importlib.util
import inspect
import re
from pathlib import Path

import pytest

import inscope

HEAVY = {"tensorflow", "keras", "tf_keras"}
TYPED_PROGRAM = """
import inscope

@inscope.function
def bare(x: int, *, label: str = "") -> float:
    return x

@inscope.function(strict=True, jit_compile=True)
def with_options(x: int) -> bytes:
    return b""

class Model:
    @inscope.function
    def step(self, x: int) -> str:
        return ""

reveal_type(bare(1, label="a"))
reveal_type(with_options(1))
reveal_type(Model().step(1))
bare.get_concrete_function(1)
bare("one")
with_options(1, 2)
"""


def imported_by(done):
    """The packages in the log of `python -X importtime`."""
    packages = set(re.findall(r"^import time:.*\| +(\w+)", done.stderr, re.M))
    assert "inscope" in packages
    return packages


def test_public_names():
    assert sorted(inscope.__all__) == [
        *("CompileError", "FallbackWarning", "LoadError", "RetraceWarning"),
        *("compile", "disable", "enable", "explain", "function", "is_enabled", "load_v1", "trust"),
    ]
    others = {name for name in vars(inscope) if name[0] != "_"} - set(inscope.__all__)
    assert others == {"errors", "load_ipython_extension", "unload_ipython_extension"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("function", "(func=None, *, strict=None, **options)"),
        ("compile", "(func=None, *, warmup=None)"),
        ("enable", "(*, strict=False)"),
        ("explain", "(func=None)"),
        ("trust", "(func_or_module)"),
        ("load_v1", "(path, *, tags=None, inputs=None, outputs=None)"),
    ],
)
def test_public_parameters(name, expected):
    parameters = inspect.signature(getattr(inscope, name)).parameters.values()
    assert str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters])) == expected


def test_importing_imports_neither_tensorflow_nor_keras(python):
    program = "import inscope; inscope.disable(); assert not inscope.is_enabled()"
    assert not imported_by(python("-X", "importtime", "-c", program)) & HEAVY


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        ("--version", f"inscope {inscope.__version__}\n"),
        ("--help", "usage: inscope "),
        ("run --help", "usage: inscope run "),
        ("inspect --help", "usage: inscope inspect "),
        ("upgrade --help", "usage: inscope upgrade "),
    ],
)
def test_command_answers_without_tensorflow(python, arguments, answer):
    done = python("-X", "importtime", "-m", "inscope", *arguments.split())
    assert done.stdout.startswith(answer)
    assert not imported_by(done) & HEAVY


@pytest.mark.skipif(not importlib.util.find_spec("mypy"), reason="needs mypy")
def test_mypy_sees_the_signature_of_a_decorated_function(python):
    Path("program.py").write_text(TYPED_PROGRAM)
    output = python("-m", "mypy", "--strict", "program.py", status=1).stdout
    assert re.findall(r'Revealed type is "(?:builtins\.)?(.*)"', output) == [
        "float",
        "bytes",
        "str",
    ]
    errors = re.findall(r"^program\.py:(\d+): error: .*\[(.+)\]$", output, re.M)
    found = [(TYPED_PROGRAM.splitlines()[int(line) - 1], code) for line, code in errors]
    assert found == [('bare("one")', "arg-type"), ("with_options(1, 2)", "call-arg")]
