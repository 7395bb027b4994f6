"""Programs on other people's libraries are cases too. CONTRIBUTING.md says how to install those."""

import os
from pathlib import Path

import judge
import pytest

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.py"))


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program(path):
    assert os.environ.get("TF_USE_LEGACY_KERAS") == "1", "Most of the libraries need Keras 2."
    judge.check(path)
