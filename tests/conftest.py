import os

import pytest
from hypothesis.internal.conjecture import providers

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

collect_ignore = ["cases"]


@pytest.fixture(autouse=True)
def _same_examples_in_every_run(monkeypatch):
    """Hypothesis also draws the constants of whichever modules earlier tests have imported."""
    if hasattr(providers, "_get_local_constants"):
        monkeypatch.setattr(providers, "_get_local_constants", providers.Constants)


@pytest.fixture
def strict():
    """Every `tf.function` is ours, and none may run eagerly."""
    import inscope

    with inscope.enable(strict=True):
        yield
