"""A real Kafka broker on loopback, for tests and benchmarks. Run as a script, it serves until Ctrl-C.

Maven fetches the jars into build/jars on first use.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

JARS = Path(__file__).resolve().parent.parent / "build" / "jars"
BROKER_ARTIFACTS = ["org.apache.kafka:kafka_2.13:4.4.0", "org.slf4j:slf4j-simple:1.7.36"]
SPARK_ARTIFACTS = [
    "org.apache.spark:spark-sql-kafka-0-10_2.13:4.3.0",
    "org.apache.spark:spark-token-provider-kafka-0-10_2.13:4.3.0",
    "org.apache.kafka:kafka-clients:3.9.2",
    "org.apache.commons:commons-pool2:2.13.1",
]
USER, PASSWORD = "reader", r"open\sesame; 42"
START_SECONDS = 180

_SECURITY = "org.apache.kafka.common.security"
_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>hitherto</groupId><artifactId>jars</artifactId><version>1</version><dependencies>{}</dependencies></project>"""
_DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"


def fetch_jars(name: str, artifacts: list[str], *, transitive: bool = True) -> Path:
    """A folder of these Maven artifacts, each given as group:name:version."""
    folder = JARS / name
    if folder.is_dir():
        return folder
    JARS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=JARS) as work:
        Path(work, "pom.xml").write_text(_POM.format("".join(_DEPENDENCY.format(*a.split(":")) for a in artifacts)))
        options = ["-DoutputDirectory=fetched", "-DincludeScope=runtime", f"-DexcludeTransitive={not transitive}"]
        subprocess.run(
            ["mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", *options], cwd=work, check=True
        )
        Path(work, "fetched").rename(folder)
    return folder


def spark_session(conf: dict[str, str]) -> Any:
    """A local Spark with its Kafka connector, as a peer."""
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.extraClassPath": f"{fetch_jars('spark-kafka-4.3.0', SPARK_ARTIFACTS, transitive=False)}/*",
        "spark.driver.memory": "4g",
        "spark.log.level": "ERROR",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.master("local[*]").config(map=settings | conf).getOrCreate()


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


class Broker:
    """One node in KRaft mode, with its data in `folder`.

    `address` takes plain connections, `sasl_address` PLAIN and SCRAM-SHA-256 as USER, and `tls_address` TLS under
    the self-signed `certificate`.
    """

    def __init__(self, folder: Path, *, quick_start: bool = True) -> None:
        self.address, self.sasl_address, self.tls_address, self._controller = (f"127.0.0.1:{p}" for p in free_ports(4))
        self.certificate = folder / "certificate.pem"
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None
        # Without its optimising compiler the JVM starts in half the time, and then runs slower.
        flags = (
            ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"] if quick_start else ["-Xms1g", "-XX:MaxGCPauseMillis=20"]
        )
        self._java = ["java", "-Xmx1g", *flags, "-cp", f"{fetch_jars('kafka-4.4.0', BROKER_ARTIFACTS)}/*"]
        self._make_certificate()
        (folder / "server.properties").write_text("".join(f"{k}={v}\n" for k, v in self._properties().items()))
        scram = f"SCRAM-SHA-256=[name={USER},password={PASSWORD}]"
        storage = ["kafka.tools.StorageTool", "format", "-t", "HithertoIntegrationTst", "-c", "server.properties"]
        subprocess.run([*self._java, *storage, "--add-scram", scram], cwd=folder, check=True, capture_output=True)

    def _make_certificate(self) -> None:
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
        files = ["-keyout", "key.pem", "-out", self.certificate.name]
        subprocess.run([*request.split(), *files], cwd=self._folder, check=True, capture_output=True)
        (self._folder / "keystore.pem").write_text(
            (self._folder / "key.pem").read_text() + self.certificate.read_text()
        )

    def _properties(self) -> dict[str, object]:
        served = f"PLAINTEXT://{self.address},SASL_PLAINTEXT://{self.sasl_address},SSL://{self.tls_address}"
        quoted_password = PASSWORD.replace("\\", "\\" * 4)  # once for JAAS, and once for the file
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": f"{served},CONTROLLER://{self._controller}",
            "advertised.listeners": served,
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self._controller}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,SSL:SSL,"
            "CONTROLLER:PLAINTEXT",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256",
            "listener.name.sasl_plaintext.plain.sasl.jaas.config": f"{_SECURITY}.plain.PlainLoginModule required "
            f'user_{USER}="{quoted_password}";',
            "listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config": f"{_SECURITY}.scram.ScramLoginModule "
            "required;",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "keystore.pem",
            "log.dirs": "data",
            "log.retention.ms": -1,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "broker.heartbeat.interval.ms": 200,
            "broker.session.timeout.ms": 3000,
        }

    def start(self) -> None:
        """Returns once the broker serves requests."""
        log = self._folder / "broker.log"
        with log.open("wb") as output:
            command = [*self._java, "kafka.Kafka", "server.properties"]
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=output, stderr=output)
        deadline = time.monotonic() + START_SECONDS
        while b"Kafka Server started" not in log.read_bytes():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"The broker did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)

    @cached_property
    def admin(self) -> Any:
        from confluent_kafka.admin import AdminClient

        return AdminClient({"bootstrap.servers": self.address, "log_level": 0, "reconnect.backoff.max.ms": 500})

    def create_topic(self, name: str, partitions: int = 1) -> str:
        from confluent_kafka.admin import NewTopic

        self.admin.create_topics([NewTopic(name, partitions)], operation_timeout=30)[name].result()
        return name

    def kill(self) -> None:
        """As a crash would. The data stays, and `start` brings it back on the same ports."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def __enter__(self) -> "Broker":
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder)) as broker, suppress(KeyboardInterrupt):
        print(f"Plain {broker.address}, SASL {broker.sasl_address}, TLS {broker.tls_address}")
        print(f"The certificate is {broker.certificate}; process {os.getpid()} serves until Ctrl-C.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
