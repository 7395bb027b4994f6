"""Running a function without Grappler's passes."""

from __future__ import annotations

from typing import Any

from tensorflow.core.protobuf import config_pb2

from inscope._compat import execution


class Direct(execution.Direct):
    def _function_attributes(self, executor: str, config: bytes) -> tuple[Any, ...]:
        parsed = config_pb2.ConfigProto.FromString(config)
        parsed.graph_options.rewrite_options.disable_meta_optimizer = True
        return super()._function_attributes(executor, parsed.SerializeToString(deterministic=True))
