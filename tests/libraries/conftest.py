import importlib
import importlib.util
import os

collect_ignore = ["programs"]

if importlib.util.find_spec("sonnet") is None:
    collect_ignore.append("test_programs.py")
elif os.environ.get("TF_USE_LEGACY_KERAS") == "1":
    # Each test forks from this process, and so need not import the slowest libraries again.
    assert importlib.import_module("transformers").TFPreTrainedModel
    assert importlib.import_module("tensorflow_probability").distributions.Normal
