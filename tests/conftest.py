import os

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

collect_ignore = ["cases"]


@pytest.fixture
def strict():
    """Every `tf.function` is ours, and none may run eagerly."""
    import inscope

    with inscope.enable(strict=True):
        yield
