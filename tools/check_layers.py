"""Checks that includes point downward only, and that the front ends use hitherto.h and the limits alone."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "cli",
    "server",
    "api",
    "pipeline",
    "stream",
    "exec",
    "plan",
    "catalog",
    "format",
    "function",
    "sql",
    "value",
    "column",
    "base",
]
INCLUDE = re.compile(r'#include "(?!base/limits\.h")(\w+)/')


def faults(path: Path, allowed: list[str]) -> Iterator[str]:
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if (included := INCLUDE.match(line)) and included[1] not in allowed:
            yield f"{path}:{number}: this may not include {included[1]}/"


def allowed_layers(path: Path) -> list[str]:
    if path.parts[0] == "python":
        return []
    layer = path.parts[1]
    return [layer, "server"] if layer == "cli" else LAYERS[LAYERS.index(layer) :]


def main() -> None:
    sources = sorted(path for path in [*Path("src").rglob("*.*"), *Path("python/native").iterdir()] if path.is_file())
    found = [fault for path in sources for fault in faults(path, allowed_layers(path))]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
