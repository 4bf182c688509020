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


def export_frame(frame: ArrowStreamSource) -> object:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.DataFrame):
        from ._pandas import from_pandas

        frame = from_pandas(frame)
    if not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(f"A frame needs __arrow_c_stream__, which {type(frame).__name__} lacks.")
    return frame.__arrow_c_stream__()
