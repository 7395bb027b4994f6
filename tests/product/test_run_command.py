"""`inscope run`. Starting TensorFlow is slow, so most cases call `main` in this process."""

import json
import sys
from pathlib import Path

import pytest

from inscope._cli import main

PROGRAM = """
import json, os, random, sys
import tensorflow as tf
import neighbour

calls = 0

@tf.function
def count():
    global calls
    calls += 1

@tf.function
def roll():
    return random.random()

for _ in range(3):
    count()
seen = {"argv": sys.argv, "name": __name__, "path": sys.path[0], "calls": calls}
print(json.dumps({**seen, "main": sys.modules["__main__"].__file__}))
roll()
os.chdir(os.path.dirname(neighbour.__file__))
sys.exit(3)
"""


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path.resolve() / "mes données"
    folder.mkdir()
    (folder / "entraîner.py").write_text(PROGRAM, encoding="utf-8")
    (folder / "neighbour.py").touch()
    return folder


@pytest.fixture
def run(monkeypatch):
    """Gives the exit status of `inscope run`."""
    monkeypatch.setattr(sys, "argv", list(sys.argv))
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments):
        try:
            return main(["run", *arguments])
        except SystemExit as stop:
            return stop.code

    return run


def test_script_runs_as_under_python_and_is_reported_on(folder, python):
    command = [str(Path(folder.name, "entraîner.py")), "--strict", "-m", "deux mots", "--", "é"]
    done = python("-m", "inscope", "run", "--report", "--json", "un é.json", *command, status=3)

    seen = json.loads(done.stdout)
    assert Path(seen.pop("main")).resolve() == folder / "entraîner.py"
    assert seen == {"argv": command, "name": "__main__", "path": str(folder), "calls": 3}
    assert done.stderr.count("FallbackWarning") == 1
    assert "would change `calls` only while tracing" in done.stderr
    count, roll = json.loads(Path("un é.json").read_bytes())["functions"]
    assert (count["name"], count["calls"], count["carried"]) == ("count", 3, ["calls"])
    assert (roll["eager_calls"], roll["fallbacks"][0]["kind"]) == (1, "unknown-call")


def test_module_runs_and_strict_makes_a_refusal_fatal(folder, python, monkeypatch):
    monkeypatch.chdir(folder)
    done = python("-m", "inscope", "run", "--strict", "-m", "entraîner", "--report", status=1)

    script = str(folder / "entraîner.py")
    expected = {"argv": [script, "--report"], "name": "__main__", "path": str(folder), "calls": 3}
    assert json.loads(done.stdout) == {**expected, "main": script}
    assert "CompileError: inscope cannot compile roll" in done.stderr
    assert "return random.random()" in done.stderr
    assert "run eagerly" not in done.stderr


@pytest.mark.parametrize(
    ("source", "status"),
    [("pass", 0), ("raise SystemExit(7)", 7), ("raise SystemExit('no')", "no"), ("def", 1)],
)
def test_exit_status(run, source, status):
    Path("script.py").write_text(source)
    assert run("script.py") == status


def test_traceback_starts_in_the_script_and_the_report_is_still_written(run, capsys):
    Path("script.py").write_text("1 / 0")
    assert run("--json", "report.json", "script.py") == 1
    lines = capsys.readouterr().err.splitlines()
    assert lines[1].strip() == 'File "script.py", line 1, in <module>'
    assert lines[-1] == "ZeroDivisionError: division by zero"
    assert "functions" in json.loads(Path("report.json").read_bytes())


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "give a script"),
        (["-m"], 2, "give a script"),
        (["absent é.py"], 2, "there is no file 'absent é.py'"),
        (["-m", "absent_module"], 1, "No module named absent_module"),
        (["--json", "absent/report.json", "script.py"], 2, "the report cannot be written"),
        (["--json", ".", "script.py"], 2, "the report cannot be written"),
    ],
)
def test_bad_arguments(run, capsys, arguments, status, message):
    Path("script.py").write_text("print('ran')")
    assert run(*arguments) == status
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out
