from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from .._rows import schema_text

QueryFunction = Callable[[], object]  # gives db.sql(...), or the text of a query
Decorator = Callable[[QueryFunction], None]
Names = Sequence[str] | None
Options = Mapping[str, object] | None


class Kind(IntEnum):
    STREAMING_TABLE = 0
    MATERIALIZED_VIEW = 1
    TEMPORARY_VIEW = 2
    SINK = 3
    FLOW = 4


@dataclass
class Changes:
    source: str | None = None
    keys: Names = None
    sequence_by: str | None = None
    apply_as_deletes: str | None = None
    columns: Names = None
    except_columns: Names = None
    tracked: Names = None
    except_tracked: Names = None
    keeps_history: bool = False


@dataclass
class Definition:
    kind: Kind
    name: str
    function: QueryFunction | None = None
    comment: str | None = None
    settings: Options = None
    options: Options = None
    partition_columns: Names = None
    cluster_columns: Names = None
    schema: str | None = None
    format: str | None = None
    flow_name: str | None = None
    changes: Changes = field(default_factory=Changes)


definitions: list[Definition] = []


def clear() -> None:
    """Forgets every definition."""
    definitions.clear()


def _optional_schema(schema: Any) -> str | None:
    return None if schema is None else schema_text(schema)


def _checked(function: QueryFunction) -> QueryFunction:
    if not callable(function):
        raise TypeError("This decorates a function that returns a query. Its other arguments go by keyword.")
    return function


def _dataset_decorator(kind: Kind) -> Callable[..., Any]:
    def define(
        query_function: QueryFunction | None = None,
        *,
        name: str | None = None,
        comment: str | None = None,
        spark_conf: Options = None,
        table_properties: Options = None,
        partition_cols: Names = None,
        cluster_by: Names = None,
        schema: Any = None,
        format: str | None = None,
    ) -> Decorator | None:
        """Defines a dataset of what the decorated function returns. It takes the function's name by default."""

        def decorate(function: QueryFunction) -> None:
            title = name or _checked(function).__name__
            layout = (partition_cols, cluster_by, _optional_schema(schema), format)
            definitions.append(Definition(kind, title, function, comment, spark_conf, table_properties, *layout))

        if query_function is None:
            return decorate
        decorate(_checked(query_function))
        return None

    return define


table = _dataset_decorator(Kind.STREAMING_TABLE)
materialized_view = _dataset_decorator(Kind.MATERIALIZED_VIEW)


def temporary_view(
    query_function: QueryFunction | None = None,
    *,
    name: str | None = None,
    comment: str | None = None,
    spark_conf: Options = None,
) -> Any:
    """Defines a view that only the pipeline sees."""
    return _dataset_decorator(Kind.TEMPORARY_VIEW)(query_function, name=name, comment=comment, spark_conf=spark_conf)


def create_streaming_table(
    name: str,
    *,
    comment: str | None = None,
    table_properties: Options = None,
    partition_cols: Names = None,
    cluster_by: Names = None,
    schema: Any = None,
    format: str | None = None,
) -> None:
    """Defines a table for flows to fill."""
    layout = (partition_cols, cluster_by, _optional_schema(schema), format)
    definitions.append(Definition(Kind.STREAMING_TABLE, name, None, comment, None, table_properties, *layout))


def create_sink(name: str, format: str, options: Options = None) -> None:
    """Defines a place outside the pipeline for flows to write to: "kafka" or "delta"."""
    definitions.append(Definition(Kind.SINK, name, options=options, format=format))


def append_flow(*, target: str, name: str | None = None, spark_conf: Options = None) -> Decorator:
    """Adds the stream that the decorated function returns to a streaming table or a sink."""

    def decorate(function: QueryFunction) -> None:
        flow_name = name or _checked(function).__name__
        definitions.append(Definition(Kind.FLOW, target, function, settings=spark_conf, flow_name=flow_name))

    return decorate


def create_auto_cdc_flow(
    target: str,
    source: str,
    keys: Sequence[str],
    sequence_by: str,
    apply_as_deletes: str | None = None,
    column_list: Names = None,
    except_column_list: Names = None,
    stored_as_scd_type: int | str | None = None,
    name: str | None = None,
    *,
    track_history_column_list: Names = None,
    track_history_except_column_list: Names = None,
    spark_conf: Options = None,
) -> None:
    """Applies the changes in `source` to a streaming table. `sequence_by` and `apply_as_deletes` are SQL text."""
    if stored_as_scd_type not in (None, 1, 2, "1", "2"):
        raise ValueError(f"stored_as_scd_type is 1 or 2, not {stored_as_scd_type!r}.")
    columns = (column_list, except_column_list, track_history_column_list, track_history_except_column_list)
    changes = Changes(source, keys, sequence_by, apply_as_deletes, *columns, stored_as_scd_type in (2, "2"))
    definitions.append(Definition(Kind.FLOW, target, settings=spark_conf, flow_name=name, changes=changes))
