"""A standalone Spark cluster on loopback: a master and workers of one core each, for tests and benchmarks."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

HOST = "127.0.0.1"
START_SECONDS = 120


@dataclass
class Cluster:
    spark: SparkSession
    workers: list[subprocess.Popen[bytes]]


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def kill(daemon: subprocess.Popen[bytes]) -> None:
    """A worker's executors are in its process group."""
    with suppress(ProcessLookupError):
        os.killpg(daemon.pid, signal.SIGKILL)
    daemon.wait()


def start_daemon(stack: ExitStack, log: Path, role: str, *arguments: str) -> subprocess.Popen[bytes]:
    launcher = Path(pyspark.__file__).parent / "bin" / "spark-class"
    command = [str(launcher), f"org.apache.spark.deploy.{role}", "--host", HOST, "--webui-port", "0", *arguments]
    environment = {
        **os.environ,
        "SPARK_HOME": str(launcher.parents[1]),
        "SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1 -Dspark.master.rest.enabled=false",
    }
    output = stack.enter_context(log.open("wb"))
    daemon = subprocess.Popen(command, stdout=output, stderr=output, env=environment, start_new_session=True)
    stack.callback(kill, daemon)
    return daemon


def wait_for_port(port: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        with suppress(ConnectionRefusedError), socket.create_connection((HOST, port)):
            return
        time.sleep(0.1)
    raise TimeoutError("The Spark master did not start.")


@contextmanager
def standalone_cluster(folder: Path, workers: int = 2, memory: str = "1g") -> Iterator[Cluster]:
    os.environ.update(SPARK_LOCAL_IP=HOST, PYSPARK_PYTHON=sys.executable)
    port = free_port()
    url = f"spark://{HOST}:{port}"
    with ExitStack() as stack:
        start_daemon(stack, folder / "master.log", "master.Master", "--port", str(port))
        wait_for_port(port)
        started = [
            start_daemon(
                stack,
                folder / f"worker{i}.log",
                "worker.Worker",
                "--cores",
                "1",
                "--work-dir",
                str(folder / f"worker{i}"),
                url,
            )
            for i in range(workers)
        ]
        settings = {
            "spark.driver.host": HOST,
            "spark.executor.memory": memory,
            "spark.cores.max": workers,
            "spark.scheduler.minRegisteredResourcesRatio": 1.0,
            "spark.shuffle.io.maxRetries": 0,
            "spark.sql.join.asofJoin.enabled": True,
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
        }
        spark = stack.enter_context(SparkSession.builder.master(url).config(map=settings).getOrCreate())
        spark.sparkContext.setLogLevel("OFF")
        yield Cluster(spark, started)
