"""The checks that are too slow for CI: more versions, and every way to install."""

import shutil
import tempfile
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.error_on_missing_interpreters = True

ROOT = Path(__file__).parent.resolve()
NEWEST = ["tensorflow", "tf-keras"]
MATRIX = {
    "3.10": ["tensorflow==2.15.*"],  # It has Keras 2 built in.
    "3.11": ["tensorflow==2.18.*", "tf-keras==2.18.*"],  # That tf-keras fails on Python 3.12.
    "3.13": NEWEST,
    "3.14": NEWEST,
}

COUNTER = """
import sys
import tensorflow as tf
import inscope

assert inscope.__file__.startswith(sys.prefix), inscope.__file__
calls = 0

@tf.function
def count():
    global calls
    calls += 1

count(), count(), count()
assert calls == 3
"""
EXPORT_OLD_MODEL = """
from tf1_loop_gradient import export_old_model

export_old_model("old_model")
"""
DIFFERENTIATE_NEW_MODEL = """
import tensorflow as tf

model = tf.saved_model.load("new_model")
x = tf.constant(5.0)
with tf.GradientTape() as tape:
    tape.watch(x)
    y = model.signatures["serving_default"](x=x, steps=tf.constant(3))["y"]
assert tape.gradient(y, x) == 8
"""


@nox.session(python=list(MATRIX))
def tests(session: nox.Session) -> None:
    """Run the tests on one pair of Python and TensorFlow. Arguments after `--` go to pytest."""
    # Patch releases of Python would share a `__pycache__`, though their bytecode can differ.
    session.env["PYTHONPYCACHEPREFIX"] = str(Path(session.create_tmp(), "bytecode").resolve())
    session.install("-e", ".[test-tools]", *MATRIX[session.python])
    session.run("python", "-c", "import tensorflow as tf; print('TensorFlow', tf.__version__)")
    session.run("pytest", *(session.posargs or ["-n", "2"]))


@nox.session
def packaging(session: nox.Session) -> None:
    """Install a wheel, an sdist and the last commit, each outside the checkout, and use them."""
    session.install("uv")
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch, "dist")
        session.run("uv", "build", "--quiet", "--out-dir", built)
        sources = {
            "wheel": next(built.glob("*.whl")),
            "sdist": next(built.glob("*.tar.gz")),
            "git": f"git+{ROOT.as_uri()}",
        }
        for name, source in sources.items():
            folder = Path(scratch, name)
            folder.mkdir()
            with session.chdir(folder):
                _install_and_use(session, source, folder / "venv")


def _install_and_use(session: nox.Session, source: Path | str, venv: Path) -> None:
    def run(program: str, *arguments: str) -> None:
        quiet = {"PYTHONPATH": None, "TF_CPP_MIN_LOG_LEVEL": "3"}
        session.run(venv / "bin" / program, *arguments, env=quiet, external=True, silent=True)

    session.run("uv", "venv", "--quiet", "--python", Path(session.bin, "python"), venv)
    session.run("uv", "pip", "install", "--quiet", "--python", venv, source)
    if not any(venv.glob("lib/*/site-packages/inscope/py.typed")):
        session.error(f"{source} lacks py.typed")
    shutil.copy(ROOT / "examples" / "tf1_loop_gradient.py", ".")
    Path("counter.py").write_text(COUNTER + EXPORT_OLD_MODEL)
    Path("differentiate.py").write_text(DIFFERENTIATE_NEW_MODEL)
    run("inscope", "run", "--strict", "counter.py")
    run("inscope", "upgrade", "old_model", "new_model")
    run("python", "differentiate.py")
