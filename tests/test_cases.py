"""Every program under `cases` gives, compiled, what it gives eagerly."""

import importlib.metadata
import re
from pathlib import Path

import judge
import pytest

CASES = sorted(p for p in (Path(__file__).parent / "cases").rglob("*.py") if p.name[0] != "_")
HAS_KERAS_3 = not importlib.metadata.version("keras").startswith("2.")

REFUSED = {"function_without_source": "no-source"}
REPLAYED = {
    "broad_except_around_python_use",
    "logging_per_call",
    "numpy_method_probed",
    "print_per_call",
    "print_under_tensor_condition",
    "raise_under_tensor_condition",
    "tensor_converted_with_str",
    "tensor_formatted_into_string",
    "warning_under_tensor_condition",
}
"""These say that they may be refused, but what they do is replayed, so they must compile."""


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_case(path):
    uses_keras_3 = re.search(r"^(import|from) keras\b", path.read_text(encoding="utf-8"), re.M)
    if uses_keras_3 and not HAS_KERAS_3:
        pytest.skip("needs Keras 3")
    eager = judge.observe(path, "eager")
    assert eager.leaves is not None, eager.error
    compiled = judge.observe(path, "strict")
    if compiled.refusal == "run-time-check" and eager.settings.get("MAY_FAIL"):
        assert path.name in compiled.error
        return
    may_refuse = eager.settings.get("MAY_REFUSE") and path.stem not in REPLAYED
    if compiled.refusal and (may_refuse or REFUSED.get(path.stem) == compiled.refusal):
        assert path.name in compiled.error
        compiled = judge.observe(path, "fallback")
        assert compiled.warnings > 0
    else:
        assert compiled.eager_calls == 0
    assert compiled.leaves is not None, compiled.error
    judge.assert_same(eager.leaves, compiled.leaves)
    assert compiled.traces <= eager.settings.get("MAX_TRACES", compiled.traces)
