import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# A background job inherits an ignored SIGINT, and Python then raises no KeyboardInterrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def shell_path():
    return os.environ.get("HITHERTO_SHELL", ROOT / "build/release/hitherto")


@pytest.fixture
def shell(shell_path):
    """Runs the shell in UTC, and gives its exit status, standard output and standard error."""

    def run(*arguments, stdin=""):
        command = [shell_path, "--conf", "spark.sql.session.timeZone=UTC", *arguments]
        done = subprocess.run(command, input=stdin.encode(), capture_output=True, cwd=ROOT, timeout=120)
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return run


@pytest.fixture
def public_data():
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("other people's data is not part of the project, and ../shared/data is absent")
    return folder
