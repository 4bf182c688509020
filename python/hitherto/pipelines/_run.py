from __future__ import annotations

import os
import runpy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from .. import _native
from .._connection import Connection, deferred_sql
from .._error import error_of
from .._parameters import Parameter, encode_arguments, encode_setting
from ._definitions import Definition, Names, Options, QueryFunction, definitions


@dataclass
class DeferredQuery:
    """What db.sql gives inside a query function, where the datasets that it reads may not exist yet."""

    text: str
    parameters: list[Parameter]

    def __getattr__(self, name: str) -> NoReturn:
        message = f"A query function returns its query, and cannot use `{name}` of it."
        raise error_of("ATTEMPT_ANALYSIS_IN_PIPELINE_QUERY_FUNCTION", "0A000", message)


def _defer(text: str, args: Mapping[str, Any] | Sequence[Any] | None) -> DeferredQuery:
    return DeferredQuery(text, encode_arguments(args))


def _call(function: QueryFunction) -> DeferredQuery:
    token = deferred_sql.set(_defer)
    try:
        query = function()
    finally:
        deferred_sql.reset(token)
    if isinstance(query, str):
        return DeferredQuery(query, [])
    if isinstance(query, DeferredQuery):
        return query
    raise TypeError(f"{function.__name__} must call and return db.sql(...), or return SQL, not {type(query).__name__}.")


def _pairs(options: Options) -> list[str]:
    return [word for name, value in (options or {}).items() for word in (name, encode_setting(value))]


def _names(names: Names) -> list[str]:
    if isinstance(names, str):
        raise TypeError(f"Expected a list of names, such as [{names!r}].")
    return list(names or ())


def _define(pipeline: object, given: Definition) -> None:
    query = _call(given.function) if given.function else None
    changes = given.changes
    texts = (given.name, given.flow_name, query.text if query else None, given.comment, given.format, given.schema)
    cdc_texts = (changes.source, changes.sequence_by, changes.apply_as_deletes)
    cdc_names = (changes.keys, changes.columns, changes.except_columns, changes.tracked, changes.except_tracked)
    names = map(_names, (given.partition_columns, given.cluster_columns, *cdc_names))
    lists = (_pairs(given.settings), _pairs(given.options), *names)
    parameters = query.parameters if query else []
    _native.define(pipeline, given.kind, texts + cdc_texts, lists, parameters, changes.keeps_history)


def run(
    db: Connection,
    *,
    files: Sequence[str | os.PathLike[str]] = (),
    storage: str | os.PathLike[str] | None = None,
    schema: str | None = None,
    conf: Options = None,
    refresh: Names = None,
    full_refresh: Names = None,
    full_refresh_all: bool = False,
    dry: bool = False,
    continuous: bool = False,
    report: Callable[[str], object] = lambda sentence: None,
) -> None:
    """Runs what has been defined, and what the .sql and .py `files` define. Those see `db`, also as `spark`.

    `storage` is the folder of checkpoints; without it each table holds its own. `report` hears of each event.
    """
    pipeline = _native.create_pipeline(db._open_handle(), schema, _pairs(conf))
    defined_before = len(definitions)
    try:
        for path in map(Path, files):
            if path.suffix == ".py":
                runpy.run_path(str(path), {"db": db, "spark": db})
            else:
                _native.add_pipeline_sql(pipeline, str(path), path.read_bytes())
        for definition in definitions:
            _define(pipeline, definition)
    finally:
        del definitions[defined_before:]
    folder = None if storage is None else os.fspath(storage)
    choices = (_names(refresh), _names(full_refresh), full_refresh_all, dry, continuous)
    _native.run_pipeline(pipeline, folder, *choices, report)
