"""Declarative pipelines, under the names of pyspark.pipelines. Definitions gather, for `run`, until `clear`."""

from ._definitions import (
    append_flow,
    clear,
    create_auto_cdc_flow,
    create_sink,
    create_streaming_table,
    materialized_view,
    table,
    temporary_view,
)
from ._run import run

__all__ = [
    "append_flow",
    "clear",
    "create_auto_cdc_flow",
    "create_sink",
    "create_streaming_table",
    "materialized_view",
    "run",
    "table",
    "temporary_view",
]
