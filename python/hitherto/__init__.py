"""An embedded SQL engine for point-in-time questions, which speaks Spark's SQL."""

from . import _native
from ._connection import Connection, connect
from ._error import Error
from ._merge_asof import merge_asof
from ._result import Result
from ._rows import Row
from ._stream import Batches, InputStream, Query, StreamWarning
from ._values import Interval

__all__ = [
    "Batches",
    "Connection",
    "Error",
    "InputStream",
    "Interval",
    "Query",
    "Result",
    "Row",
    "StreamWarning",
    "connect",
    "merge_asof",
]
__version__ = _native.version()
