"""Takes over from `hitherto pipelines`, which has read the spec, when a pipeline has Python files."""

import argparse
import signal
import sys
import time

from .._connection import connect
from .._display import harmless
from .._error import Error
from ._run import run


def _report(sentence: str) -> None:
    print(time.strftime("%Y-%m-%d %H:%M:%S:"), harmless(sentence), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser()
    for name in ("storage", "schema"):
        parser.add_argument(f"--{name}")
    for name in ("files", "settings", "refresh", "full-refresh"):
        parser.add_argument(f"--{name}", action="append", default=[])
    for name in ("full-refresh-all", "dry", "continuous"):
        parser.add_argument(f"--{name}", action="store_true")
    choices = vars(parser.parse_args())
    settings = choices.pop("settings")
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        run(connect(conf=dict(zip(settings[::2], settings[1::2], strict=True))), report=_report, **choices)
    except Error as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(0 if choices["continuous"] else "[OPERATION_CANCELED] The run was interrupted.")
