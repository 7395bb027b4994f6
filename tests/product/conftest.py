import subprocess
import sys

import pytest

import inscope


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    """Pages and examples are whole programs, which leave inscope enabled and seeds set."""
    monkeypatch.chdir(tmp_path)
    yield
    inscope.disable()
    if "tensorflow" in sys.modules:
        sys.modules["tensorflow"].random.set_seed(None)


@pytest.fixture
def python():
    """Runs a new Python, checks its exit status, and gives what it printed."""

    def run(*arguments, status=0):
        command = [sys.executable, "-X", "utf8", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run
