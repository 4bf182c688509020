"""Times one engine on one workload. It runs in a process of its own, and prints one line of JSON."""

import json
import re
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from common import stopwatch
from engines import ENGINES, Answer, Job
from workloads import WORKLOADS


@dataclass
class Measurement:
    seconds: float
    peak_megabytes: float
    spelling: str
    count: int
    total: float


def time_once(spelling: str, run: Callable[[], Answer]) -> Measurement:
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
    seconds, (count, total) = stopwatch(run)
    peak_kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return Measurement(seconds, int(peak_kilobytes) / 1024, spelling, int(count), float(total))


def measure(engine: str, job: Job, runs: int) -> Measurement | None:
    """Tries each spelling once, then repeats the fastest, and keeps the best time."""
    spellings = ENGINES[engine](job)
    if not spellings:
        return None
    best = min((time_once(name, run) for name, run in spellings.items()), key=lambda found: found.seconds)
    repeats = [time_once(best.spelling, spellings[best.spelling]) for _ in range(runs - 1)]
    return min([best, *repeats], key=lambda found: found.seconds)


def main() -> None:
    engine, name, source, scale, runs, folder = sys.argv[1:]
    workload = WORKLOADS[name]
    files = {alias: Path(folder) / table.file_name(float(scale)) for alias, table in workload.tables.items()}
    found = measure(engine, Job(workload, files, source == "memory", float(scale)), int(runs))
    print(json.dumps(asdict(found) if found else None))


if __name__ == "__main__":
    main()
