"""What the two Kerases need beyond the general mechanism. Neither is imported from here."""

from __future__ import annotations

import functools
import sys

from inscope._compat import versions
from inscope._tracing.libraries import adoption


def _extensions() -> list[adoption.Extension]:
    return [_extension(name) for name in ("keras", "tf_keras") if _is_imported(name)]


def _is_imported(name: str) -> bool:
    module = sys.modules.get(name)
    return module is not None and not getattr(module.__spec__, "_initializing", False)


@functools.cache
def _extension(package: str) -> adoption.Extension:
    from inscope._keras import keras2, keras3

    is_third = package == "keras" and not sys.modules[package].__version__.startswith("2.")
    with versions.private_names():
        return keras3.extension() if is_third else keras2.extension(package)


adoption.EXTENSIONS.append(_extensions)
