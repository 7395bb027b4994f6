"""`inscope run --compile` and `%%compile`."""

import io
import json
import os
import runpy
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import forks
import pytest
from IPython.core.interactiveshell import InteractiveShell

from inscope._cli import main

HELPERS = """
import tensorflow as tf

def squash(x):
    return tf.tanh(x * x + x) - tf.sin(x) * tf.cos(x)

warm = tf.ones(2)
for _ in range(120):
    warm = squash(warm)
"""
LOOP = """
weight, losses = tf.Variable([1.0, 2.0]), []
for step in range(90):
    batch = np.random.default_rng(step).normal(size=2).astype("float32")
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.square(tf.tanh(weight * batch) - 0.5))
    weight.assign_sub(0.1 * tape.gradient(loss, weight))
    losses.append(float(loss))
"""
SCRIPT = f'''"""The docstring."""
from __future__ import annotations
import json
from math import *
import numpy as np, tensorflow as tf
from absl import app
import script_helpers
"Not the docstring."
{LOOP}
def main(argv):
    x = tf.ones(2)
    for _ in range(150):
        x = script_helpers.squash(x) / 2

if __name__ == "__main__":
    last: Undefined = round(losses[-1], 4)
    names = [(lambda: 0).__qualname__, main.__qualname__, __doc__, __annotations__]
    print(json.dumps([last, round(float(loss), 4), step, floor(pi), names, sorted(globals())]))
    app.run(main, argv=["x"])
'''


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(folder, *arguments):
    """What the command prints and how it exits."""
    os.chdir(folder)
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            status = main(["run", *arguments])
        except SystemExit as stop:
            status = stop.code
    assert "exec" not in vars(runpy)
    return status, out.getvalue(), err.getvalue()


def test_script_is_the_same_and_its_loops_are_compiled(folder):
    Path("script_helpers.py").write_text(HELPERS)
    Path("é.py").write_text(SCRIPT, encoding="utf-8")
    plain = forks.run(run, folder, "é.py")
    assert forks.run(run, folder, "--compile", "--json", "report.json", "é.py") == plain
    (report,) = json.loads(Path("report.json").read_bytes())["functions"]
    lines = [line for listing in report["listings"] for line in listing["lines"]]
    assert {line["source"].strip() for line in lines if line["mark"] != "python"} == {
        *(line.strip() for line in LOOP.splitlines()[4:7]),
        "warm = squash(warm)",
        "x = script_helpers.squash(x) / 2",
    }


def test_traceback_is_the_scripts_own(folder):
    Path("script.py").write_text("def f(n):\n    return 1 / n\nfor n in (1, 0):\n    f(n)\n")
    plain = forks.run(run, folder, "script.py")
    assert forks.run(run, folder, "--compile", "script.py") == plain
    assert "ZeroDivisionError" in plain[2]


def run_cells():
    import inscope

    shell = InteractiveShell.instance()
    shell.run_cell("%load_ext inscope\nimport numpy as np, tensorflow as tf").raise_error()
    cell = f"{LOOP}\nround(float(loss), 4), step, len(losses)"
    results = [shell.run_cell(text).result for text in (cell, f"%%compile{cell}")]
    failure = shell.run_cell("%%compile\n1 / 0").error_in_exec
    return results, type(failure), inscope.explain()._repr_html_()


def test_cell():
    (plain, compiled), failure, page = forks.run(run_cells)
    assert (compiled, failure) == (plain, ZeroDivisionError)
    assert "compiled |     with tf.GradientTape() as tape:" in page
