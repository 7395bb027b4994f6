import importlib
import importlib.util

import pytest


@pytest.fixture(params=[name for name in ("keras", "tf_keras") if importlib.util.find_spec(name)])
def keras(request):
    return importlib.import_module(request.param)
