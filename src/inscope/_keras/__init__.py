"""What the two Kerases need beyond the general mechanism. Neither is imported from here."""

from __future__ import annotations

import functools
import sys

from inscope._compat import versions
from inscope._keras import xla_setting
from inscope._tracing.calls import nested
from inscope._tracing.libraries import adoption


def _extensions() -> list[adoption.Extension]:
    imported = filter(_is_imported, ("keras", "tf_keras"))
    return [extension for name in imported for extension in _extensions_of(name)]


def _is_imported(name: str) -> bool:
    module = sys.modules.get(name)
    return module is not None and not getattr(module.__spec__, "_initializing", False)


@functools.cache
def _extensions_of(package: str) -> list[adoption.Extension]:
    from inscope._keras import keras2, keras3, optimizers

    is_third = package == "keras" and not sys.modules[package].__version__.startswith("2.")
    with versions.private_names():
        layers = keras3.extension() if is_third else keras2.extension(package)
        return [layers, optimizers.extension(package, is_third)]


adoption.EXTENSIONS.append(_extensions)
nested.XLA_SETTINGS.append(xla_setting.is_off_for)
