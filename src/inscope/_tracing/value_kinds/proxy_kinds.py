"""The kinds of the objects that pass each use on to another."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from inscope._tracing.containers import copies
from inscope._tracing.core import ops
from inscope._tracing.core.kinds import Kind
from inscope._tracing.libraries.lending import Export
from inscope._tracing.objects import proxies, subscripts


class WeakProxy(Kind):
    def python_type(self, value: Any) -> type:
        return type(value)

    def attribute(self, value: Any, name: str) -> Any:
        return ops.get_attribute(proxies.target_of(value), name)

    def truth(self, value: Any) -> Any:
        return ops.truth(proxies.target_of(value))

    def length(self, value: Any) -> Any:
        return ops.call(len, proxies.target_of(value))

    def contains(self, value: Any, item: Any) -> Any:
        return ops.contains(proxies.target_of(value), item)

    def get_item(self, value: Any, key: Any) -> Any:
        return subscripts.get_item(proxies.target_of(value), key)

    def iterate(self, value: Any) -> Iterator[Any]:
        return ops.iterate(proxies.target_of(value))


class FunctionWrapper(WeakProxy):
    def attribute(self, value: Any, name: str) -> Any:
        if name == "__wrapped__":
            return proxies.target_of(value)
        if name in ("__call__", "__get__") or name.startswith("_self_"):
            return ops.run_unrewritten(getattr, value, name)
        return super().attribute(value, name)

    def export(self, value: Any, export: Export) -> Any:
        proxies.activate(value)
        return value

    def freeze(self, value: Any, memo: dict[int, Any]) -> Any:
        return copies.frozen_object(value, memo)
