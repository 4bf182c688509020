from __future__ import annotations

import sys
from typing import Any, Protocol


class ArrowStreamSource(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class StreamCapsule:
    """An Arrow stream of ours, for another library to take."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._capsule


def _without_row_labels(frame: Any) -> Any:
    """pandas would export an index without a name as a column, once the frame has been filtered or sorted."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.DataFrame) and all(name is None for name in frame.index.names):
        return frame.set_axis(pandas.RangeIndex(len(frame)))
    return frame


def export_frame(frame: ArrowStreamSource) -> object:
    if not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(f"A frame needs __arrow_c_stream__, which {type(frame).__name__} lacks.")
    return _without_row_labels(frame).__arrow_c_stream__()
