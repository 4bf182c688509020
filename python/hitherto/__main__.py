"""The `hitherto` command, which hands the process over to the shell that is installed beside this file."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these two, and the shell would inherit that: `hitherto ... | head` must end quietly.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # The shell hands pipelines that have Python files to `python3`, which must be this one even if it is not active.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    os.execv(Path(__file__).with_name("hitherto"), ["hitherto", *sys.argv[1:]])


if __name__ == "__main__":
    main()
