"""Write TensorFlow as you would eagerly, and it runs the same in graph mode."""

from inscope._api import compile, disable, enable, explain, function, is_enabled, load_v1, trust
from inscope._api import load_ipython_extension as load_ipython_extension
from inscope._api import unload_ipython_extension as unload_ipython_extension
from inscope.errors import CompileError, FallbackWarning, LoadError, RetraceWarning

__version__ = "0.1.0"
__all__ = [
    "CompileError",
    "FallbackWarning",
    "LoadError",
    "RetraceWarning",
    "compile",
    "disable",
    "enable",
    "explain",
    "function",
    "is_enabled",
    "load_v1",
    "trust",
]
