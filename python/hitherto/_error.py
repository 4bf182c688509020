import re

from ._display import harmless


class Error(Exception):
    """A failed statement, with Spark's class and SQLSTATE for the fault."""

    __module__ = "hitherto"

    def __init__(self, message: str, error_class: str, sqlstate: str) -> None:
        super().__init__(harmless(message))
        self.error_class = error_class
        self.sqlstate = sqlstate

    def __reduce__(self) -> tuple[type["Error"], tuple[str, str, str]]:
        return type(self), (str(self), self.error_class, self.sqlstate)


def error_of(error_class: str, sqlstate: str, sentence: str) -> Error:
    """Worded as the engine's own are."""
    return Error(f"[{error_class}] {sentence} SQLSTATE: {sqlstate}", error_class, sqlstate)


def error_from_message(message: str) -> Error:
    """The engine's error, of which Arrow's stream interface passes on only the message."""
    error_class, sqlstate = re.search(r"\[([\w.]+)\]", message), re.search(r"SQLSTATE: (\w{5})$", message, re.MULTILINE)
    return Error(message, error_class[1] if error_class else "INTERNAL_ERROR", sqlstate[1] if sqlstate else "")
