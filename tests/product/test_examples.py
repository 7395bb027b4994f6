"""Every example runs. The scripts check their own results; here we check what they show."""

import importlib.util
import re
import runpy
import sys

import pytest

from product.pages import ROOT

EXAMPLES = ROOT / "examples"
_RUN_NOTEBOOK = """
import json, pathlib, sys
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
for cell in json.loads(pathlib.Path(sys.argv[1]).read_bytes())["cells"]:
    if cell["cell_type"] == "code":
        shell.run_cell("".join(cell["source"]), store_history=True).raise_error()
        print("enabled:", "inscope" in sys.modules and sys.modules["inscope"].is_enabled())
"""


@pytest.fixture
def keras2():
    import keras

    if not keras.__version__.startswith("2.") and not importlib.util.find_spec("tf_keras"):
        pytest.skip("needs Keras 2")


@pytest.fixture
def output_of(monkeypatch, capsys):
    """Runs a script in this process, which saves importing TensorFlow again."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_every_example_is_tested_and_listed():
    index = (ROOT / "docs" / "index.md").read_text(encoding="utf-8")
    for example in (*EXAMPLES.glob("*.py"), *EXAMPLES.glob("*.ipynb")):
        assert f"test_{example.stem}" in globals()
        assert f"`{example.name}" in index


@pytest.mark.usefixtures("keras2")
def test_three_programs(output_of):
    output = output_of("three_programs.py")
    counter, arrays, cell = re.findall(r"tf\.function: (.*)", output)
    assert counter == "[1, 1, 1]"
    assert "is out of scope" in arrays
    assert "is out of scope" in cell
    assert re.findall(r"inscope: +(.*)", output) == re.findall(r"eager: +(.*)", output)


def test_cartpole(output_of, tmp_path):
    output = output_of("cartpole.py", "plots/reward.png", "--steps", "200")
    plain, compiled = re.findall(r"a reward of (\d+)", output)
    assert plain == compiled
    assert re.search(r"compiled \| +optimizer.apply_gradients", output)
    assert (tmp_path / "plots" / "reward.png").read_bytes().startswith(b"\x89PNG")


def test_tf1_loop_gradient(output_of):
    assert output_of("tf1_loop_gradient.py").count("[8.0, 60.0]") == 2


def test_finetune_tf1(output_of):
    losses = re.findall(r"loss (\S+) -> (\S+)", output_of("finetune_tf1.py"))
    assert losses
    assert all(float(last) < float(first) for first, last in losses)


def test_variational_rnn(output_of, tmp_path):
    output = output_of("variational_rnn.py", "waves.png")
    error, naive = map(float, re.search(r"forecast: (\S+);.*: (\S+)", output).groups())
    assert error < naive / 2
    assert (tmp_path / "waves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("package", list(filter(importlib.util.find_spec, ("keras", "tf_keras"))))
def test_multi_worker(python, package):
    output = python(EXAMPLES / "multi_worker.py", package).stdout
    assert re.findall(r"worker (\d), compiled", output) == ["0", "1"]
    assert "Each worker has the weights of eager training." in output


@pytest.mark.skipif(not importlib.util.find_spec("transformers"), reason="needs transformers")
def test_generate_text(output_of):
    eager, first, warm = re.findall(r": +(.*) in \S+ s", output_of("generate_text.py", "Cats are"))
    assert eager == first == warm
    assert len(eager.split()) > 5


def test_tour(python, monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    done = python("-c", _RUN_NOTEBOOK, EXAMPLES / "tour.ipynb")
    assert "\n1 [<tf.Tensor" in done.stdout
    assert "\n3 [1, 3, 1, 3, 1, 3]\n" in done.stdout
    assert "0 run eagerly" in done.stdout
    assert "would change `self.calls` only while tracing" in done.stdout
    enabled = [state == "True" for state in re.findall(r"enabled: (\w+)", done.stdout)]
    assert enabled == [False, False, True, True, True, False]
