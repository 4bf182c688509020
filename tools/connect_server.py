"""Runs `hitherto serve` on ports that the system picks, for tests and benchmarks."""

import json
import os
import re
import ssl
import subprocess
import urllib.request
from pathlib import Path
from typing import Any
from unittest import mock

from pyspark.sql.connect.session import SparkSession

SHELL = os.environ.get("HITHERTO_SHELL", str(Path(__file__).resolve().parents[1] / "build/release/hitherto"))


class Server:
    """While it runs, pyspark.sql.functions makes the columns of Spark Connect, as it does after builder.remote()."""

    def __init__(self, *arguments: object) -> None:
        command = [SHELL, "serve", "--port", "0", "--http-port", "0", "--conf", "spark.sql.session.timeZone=UTC"]
        self.process = subprocess.Popen([*command, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        self.port = int(re.findall(r":(\d+)", self.process.stdout.readline())[-1])
        self.rest = self.process.stdout.readline().split()[-1]
        self.sessions: list[SparkSession] = []
        self.environment = mock.patch.dict(os.environ, SPARK_CONNECT_MODE_ENABLED="1")

    def __enter__(self) -> "Server":
        self.environment.start()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for session in self.sessions if self.process.poll() is None else []:
                session.stop()
        finally:
            self.environment.stop()
            self.process.terminate()
        assert self.process.wait(30) == 0

    def session(self, parameters: str = "", port: int | None = None) -> SparkSession:
        self.sessions.append(SparkSession.builder.remote(f"sc://localhost:{port or self.port}/{parameters}").create())
        return self.sessions[-1]

    def get(self, path: str, context: ssl.SSLContext | None = None, **headers: str) -> str:
        handlers = [urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)]
        request = urllib.request.Request(self.rest + path, headers=headers)
        with urllib.request.build_opener(*handlers).open(request) as response:
            return str(response.read().decode())

    def connect_api(self, path: str) -> Any:
        [application] = json.loads(self.get("/api/v1/applications"))
        return json.loads(self.get(f"/api/v1/applications/{application['id']}/connect{path}"))

    def metric(self, name: str) -> float:
        return float(re.findall(rf"^hitherto_{re.escape(name)} (.*)$", self.get("/metrics"), re.MULTILINE)[0])

    def resident_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024
