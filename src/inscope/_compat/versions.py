"""The TensorFlow versions that inscope is tested on."""

from __future__ import annotations

import contextlib
import sys
import warnings
from collections.abc import Iterator

OLDEST, NEWEST = (2, 15), (2, 22)


def _installed() -> str:
    return str(getattr(sys.modules.get("tensorflow"), "__version__", "of an unknown version"))


def warn_if_untested() -> None:
    version = tuple(int(part) for part in _installed().split(".")[:2])
    if not OLDEST <= version <= NEWEST:
        warnings.warn(f"{_tested()}, and this is TensorFlow {_installed()}.", stacklevel=2)


def _tested() -> str:
    return "inscope is tested on TensorFlow {}.{} to {}.{}".format(*OLDEST, *NEWEST)


@contextlib.contextmanager
def private_names() -> Iterator[None]:
    """Names the version when a private name that inscope relies on is missing."""
    try:
        yield
    except (AttributeError, ImportError, KeyError) as error:
        if "tensorflow" not in sys.modules:
            raise
        message = f"TensorFlow {_installed()} or its Keras lacks a name that inscope needs"
        raise ImportError(f"{message} ({error}). {_tested()}.") from error
