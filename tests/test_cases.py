"""Every program under `cases` gives, compiled, what it gives eagerly, or the refusal it pins."""

import importlib.metadata
import re
from pathlib import Path

import judge
import pytest

CASES = sorted(p for p in (Path(__file__).parent / "cases").rglob("*.py") if p.name[0] != "_")
HAS_KERAS_3 = not importlib.metadata.version("keras").startswith("2.")


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_case(path):
    uses_keras_3 = re.search(r"^(import|from) keras\b", path.read_text(encoding="utf-8"), re.M)
    if uses_keras_3 and not HAS_KERAS_3:
        pytest.skip("needs Keras 3")
    judge.check(path)
