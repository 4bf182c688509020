"""An embedded SQL engine for point-in-time questions, which speaks Spark's SQL."""

from . import _native
from ._connection import Connection, connect
from ._error import Error
from ._result import Result
from ._rows import Row
from ._values import Interval

__all__ = ["Connection", "Error", "Interval", "Result", "Row", "connect"]
__version__ = _native.version()
