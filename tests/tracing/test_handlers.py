"""Each function that the table of TensorFlow's calls lists reaches its handler."""

import pytest
import tensorflow as tf

from inscope._tracing.calls import catalogue, tensorflow_calls

PATHS = [
    path
    for modules in tensorflow_calls.TABLE.values()
    for path in modules.get("tensorflow", "").split()
]


@pytest.mark.parametrize("path", PATHS)
def test_a_listed_function_has_a_handler(path):
    functions = list(catalogue.functions_at(tf, path))
    assert functions
    assert all(map(tensorflow_calls.handler, functions))
