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
