"""The server as a service: sessions, operations, REST, and its guards."""

import base64
import contextlib
import os
import socket
import ssl
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.parse
import uuid
from concurrent.futures import ThreadPoolExecutor

import grpc
import pyarrow as pa
import pytest
from connect_server import SHELL, Server
from pyspark.errors import PySparkException
from pyspark.sql.connect import proto

ENDLESS = "SELECT max(hash(id)) FROM range(1000000000000000)"
TOKEN = "0123456789abcdef0123"


def eventually(test):
    deadline = time.monotonic() + 20
    while not test():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Caller:
    """Calls the service directly, to take the steps that the client takes by itself."""

    def __init__(self, server):
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
        self.channel = grpc.insecure_channel(f"127.0.0.1:{server.port}", options)
        self.stub = proto.SparkConnectServiceStub(self.channel)
        self.ids = {"session_id": str(uuid.uuid4()), "operation_id": str(uuid.uuid4())}

    def execute(self, sql):
        request = proto.ExecutePlanRequest(**self.ids)
        request.plan.root.sql.query = sql
        request.request_options.add().reattach_options.reattachable = True
        return self.stub.ExecutePlan(request)

    def reattach(self, last=None):
        return self.stub.ReattachExecute(proto.ReattachExecuteRequest(**self.ids, last_response_id=last))

    def send_bytes(self, message):
        return list(self.channel.unary_stream("/spark.connect.SparkConnectService/ExecutePlan")(message))


def first_column(responses):
    batches = [response.arrow_batch.data for response in responses if response.HasField("arrow_batch")]
    return [value for data in batches for value in pa.ipc.open_stream(data).read_all().column(0).to_pylist()]


def test_reattaching_goes_on_where_it_was(server):
    caller = Caller(server)
    responses = caller.execute("SELECT * FROM range(500000)")
    seen = [next(responses), next(responses)]
    responses.cancel()
    seen += caller.reattach(seen[-1].response_id)
    assert first_column(seen) == list(range(500000))
    assert seen[-1].HasField("result_complete")
    with pytest.raises(grpc.RpcError, match="OPERATION_ALREADY_EXISTS"):
        list(caller.execute("SELECT 1"))
    with pytest.raises(grpc.RpcError, match="POSITION_NOT_AVAILABLE"):
        list(caller.reattach())
    for _ in range(2):
        caller.stub.ReleaseExecute(proto.ReleaseExecuteRequest(**caller.ids, release_all={}))
    caller.ids["operation_id"] = str(uuid.uuid4())
    with pytest.raises(grpc.RpcError, match="OPERATION_NOT_FOUND"):
        list(caller.reattach())


def test_client_survives_a_broken_connection(server):
    def relay(source, target, most):
        with source, target, contextlib.suppress(OSError):
            while most > 0 and (data := source.recv(65536)):
                target.sendall(data)
                most -= len(data)
            source.shutdown(socket.SHUT_RDWR)
            target.shutdown(socket.SHUT_RDWR)

    def accept():
        for most in (3_000_000, float("inf")):
            near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", server.port))
            connections.append(near)
            for route in ((near, far, float("inf")), (far, near, most)):
                threading.Thread(target=relay, args=route, daemon=True).start()

    connections = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        table = server.session(port=listener.getsockname()[1]).range(1_000_000).toArrow()
    assert table["id"].to_pylist() == list(range(1_000_000))
    assert len(connections) == 2


def test_a_slow_reader_holds_the_query_back():
    with Server("--abandon-timeout", 0.2, "--threads", 2) as server:
        responses = Caller(server).execute("SELECT * FROM range(2000000000)")
        next(responses)
        sent = [-1]
        eventually(lambda: time.sleep(0.2) or sent.append(server.metric("sent_rows_total")) or sent[-1] == sent[-2])
        assert server.metric("memory_used_bytes") < 150e6
        responses.cancel()
        eventually(lambda: server.metric("open_operations") == 0 and server.metric("memory_used_bytes") < 1e6)


def test_interrupts_reach_only_what_they_name(server):
    spark = server.session()

    def run(tag):
        spark.addTag(tag)
        return spark.sql(ENDLESS).collect()

    def running():
        return [
            o for o in server.connect_api("/operations") if o["sessionId"] == spark.session_id and o["state"] == "READY"
        ]

    other = spark.range(300_000).toLocalIterator()
    next(other)
    eventually(lambda: not running())
    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as cleanup:
        cleanup.callback(spark.interruptAll)
        for interrupt in (
            lambda _: spark.interruptTag("slow"),
            spark.interruptOperation,
            lambda _: spark.interruptAll(),
        ):
            job = pool.submit(run, "slow")
            eventually(running)
            [operation] = running()
            assert (operation["sparkSessionTags"], spark.interruptTag("other")) == (["slow"], [])
            assert interrupt(operation["operationId"]) == [operation["operationId"]]
            with pytest.raises(PySparkException, match="OPERATION_CANCELED"):
                job.result()
    assert sum(1 for _ in other) == 299_999


def test_sessions_expire():
    with Server("--session-timeout", 0.5) as server:
        spark = server.session()
        spark.range(1).createTempView("v")
        eventually(lambda: server.metric("sessions") == 0)
        with pytest.raises(PySparkException, match="SESSION_CLOSED"):
            spark.table("v").collect()


def test_stopping_the_server_ends_its_work():
    with Server() as server:
        spark = server.session()
        spark.readStream.format("rate").load().writeStream.format("memory").queryName("m").start()
        responses = Caller(server).execute(ENDLESS)
        eventually(lambda: server.metric("open_operations"))
        spark.release_session_on_close = False
    with pytest.raises(grpc.RpcError):
        list(responses)


def test_one_limit_holds_for_all_sessions():
    with Server("--memory-limit", "64MB", "--threads", 1) as server:
        spark, other = server.session(), server.session()
        for key, value in [("memoryLimit", "1GB"), ("threads", "2"), ("spillFolder", "elsewhere")]:
            with pytest.raises(PySparkException, match="CANNOT_MODIFY_STATIC_CONFIG"):
                spark.conf.set(f"hitherto.{key}", value)
        with pytest.raises(PySparkException, match="CANNOT_MODIFY_STATIC_CONFIG"):
            spark.sql("SET spark.sql.warehouse.dir = elsewhere")
        spark.sql("RESET")
        spark.conf.unset("hitherto.memoryLimit")
        assert (spark.conf.get("hitherto.threads"), server.metric("memory_limit_bytes")) == ("1", 64 << 20)
        fill = "CREATE TABLE t{} AS SELECT * FROM range(1000000)"
        with pytest.raises(PySparkException, match="OUT_OF_MEMORY"):
            [spark.sql(fill.format(i)) for i in range(9)]
        with pytest.raises(PySparkException, match="OUT_OF_MEMORY"):
            other.sql(fill.format(0))
        spark.stop()
        eventually(lambda: server.metric("memory_used_bytes") < 1e6)
        other.sql(fill.format(0))


def test_rest_shows_no_password(server):
    with pytest.raises(PySparkException) as caught:
        server.session().sql("CREATE VIEW v USING kafka OPTIONS (`kafka.sasl.password` 'sesame'")
    assert "sesame" not in str(server.connect_api(f"/operations/{caught.value.operation_id}"))


def test_rest_tells_of_sessions_and_operations(server):
    spark = server.session(";user_id=ann%3F>")
    with pytest.raises(PySparkException) as caught:
        spark.sql('SELEC "</script>')
    operation_id = caught.value.operation_id
    eventually(lambda: server.connect_api(f"/operations/{operation_id}")["state"] == "CLOSED")
    operation = server.connect_api(f"/operations/{operation_id}")
    assert (operation["statement"], operation["userId"]) == ('SELEC "</script>', "ann?>")
    assert "PARSE_SYNTAX_ERROR" in operation["detail"]
    assert server.connect_api(f"/operations/detail?jobTag={urllib.parse.quote(operation['jobTag'])}") == operation
    user = base64.urlsafe_b64encode(b"ann?>").decode().rstrip("=")
    session = server.connect_api(f"/sessions/{spark.session_id}?userId={user}")
    assert (session["totalExecution"], session["finishTimestamp"]) == (1, 0)
    assert len(server.connect_api("/sessions?offset=0&length=1")) == 1
    assert server.metric('operations_total{outcome="failed"}') >= 1
    for path, code in [(f"/sessions/{spark.session_id}", 400), ("/operations/detail", 400), ("/operations/none", 404)]:
        with pytest.raises(urllib.error.HTTPError, match=str(code)):
            server.connect_api(path)


@pytest.mark.parametrize(
    "headers",
    [{"Host": "page.example"}, {"Host": "127.0.0.1.example:80"}, {"Origin": "null"}, {"Sec-Fetch-Site": "cross-site"}],
)
def test_rest_refuses_web_pages(server, headers):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        server.get("/metrics", **headers)


def test_clients_reach_only_the_allowed_folders(server, folder, tmp_path):
    spark = server.session()
    (tmp_path / "secret.csv").write_text("secret\n")
    (folder / "open.csv").write_text("open\n")
    (folder / "inside").symlink_to(folder / "open.csv")
    (folder / "file").symlink_to(tmp_path / "secret.csv")
    (folder / "way").symlink_to(os.path.relpath(tmp_path, folder))
    up = f"{folder}/{os.path.relpath(tmp_path, folder)}"
    for path in (f"{folder}/inside", f"{folder}/op*", f"file://{folder}/none/../open.csv"):
        assert spark.read.csv(path).first()[0] == "open"
    outside = [tmp_path / "secret.csv", tmp_path / "absent", f"{up}/secret.csv", f"{folder}2/x", folder / "file", "-"]
    for path in [
        *outside,
        f"{folder}/way/secret.csv",
        f"{folder}/w*/*",
        f"{folder}/.*/*",
        f"{{{tmp_path},{folder}}}/*",
    ]:
        with pytest.raises(PySparkException, match="ACCESS_DENIED") as caught:
            spark.read.csv(str(path)).collect()
        assert "secret" in str(path) or "secret" not in str(caught.value)
    ticks = spark.readStream.format("rate").load().writeStream
    for place in (tmp_path, up, folder / "way"):
        for write in [
            lambda path: spark.range(1).write.parquet(path),
            lambda path: spark.range(1).write.format("delta").save(path),
            lambda path: spark.sql(f"COPY (SELECT 1) TO '{path}.csv'"),
            lambda path: spark.sql(f"CREATE TABLE far (a INT) USING delta LOCATION '{path}'"),
            lambda path: ticks.start(format="memory", queryName="m", checkpointLocation=path),
        ]:
            with pytest.raises(PySparkException, match="ACCESS_DENIED"):
                write(f"{place}/new")
    assert [entry.name for entry in tmp_path.iterdir()] == ["secret.csv"]


def test_a_delta_log_cannot_name_files_outside(server, folder, tmp_path):
    spark = server.session()
    spark.range(1).write.format("delta").save(str(folder / "table"))
    [data], [log] = (folder / "table").glob("*.parquet"), (folder / "table/_delta_log").glob("*.json")
    log.write_text(log.read_text().replace(data.name, data.rename(tmp_path / data.name).as_uri()))
    with pytest.raises(PySparkException, match="ACCESS_DENIED"):
        server.session().read.format("delta").load(str(folder / "table")).collect()


def test_clients_reach_only_the_allowed_brokers(server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = {"kafka.bootstrap.servers": f"127.0.0.1:{listener.getsockname()[1]}", "subscribe": "t"}
        with pytest.raises(PySparkException, match="ACCESS_DENIED"):
            server.session().read.format("kafka").options(**options).load().collect()


def field(number, contents):
    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    return varint(number << 3 | 2) + varint(len(contents)) + contents


def test_bad_messages_are_refused(server):
    caller = Caller(server)
    start = field(1, caller.ids["session_id"].encode())
    deep = field(15, b"\x10\x01\x18\x01")
    for _ in range(3000):
        deep = field(8, field(1, deep))
    for message, complaint in [
        (start + field(3, field(1, deep)), "LIMIT_EXCEEDED"),
        (bytes(129 << 20), "LIMIT_EXCEEDED"),
        (start + b"\x1a\x7f", "CANNOT_PARSE"),
        (start + field(3, field(1, field(4, b""))), "CANNOT_PARSE"),
        (start + field(3, field(1, field(11, field(1, b"no Arrow")))), "FAILED_READ_FILE"),
        (field(1, b"../x") + field(3, b""), "INVALID_HANDLE.FORMAT"),
    ]:
        with pytest.raises(grpc.RpcError, match=complaint):
            caller.send_bytes(message)
    with socket.create_connection(("127.0.0.1", server.port)) as stranger:
        stranger.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        while stranger.recv(1000):
            pass
    assert first_column(caller.execute("SELECT 1")) == [1]


@pytest.fixture(scope="module")
def secrets(tmp_path_factory):
    place = tmp_path_factory.mktemp("secrets")
    (place / "token").write_text(TOKEN + "\n")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=localhost"
    names = ["-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    subprocess.run(["openssl", *request.split(), *names], cwd=place, check=True, capture_output=True)
    return place


def test_token(secrets):
    with Server("--token-file", secrets / "token") as server:
        assert server.session(f";token={TOKEN}").range(2).count() == 2
        for wrong in ("", f";token={TOKEN}x"):
            with pytest.raises(PySparkException, match="needs its token"):
                server.session(wrong).range(2).count()
            server.sessions[-1].release_session_on_close = False
        assert "hitherto_sessions 1" in server.get("/metrics", Authorization=f"Bearer {TOKEN}")
        with pytest.raises(urllib.error.HTTPError, match="401"):
            server.get("/metrics")


def test_tls(secrets):
    with Server(
        "--token-file", secrets / "token", "--tls-cert", secrets / "cert", "--tls-key", secrets / "key"
    ) as server:
        script = f"""from pyspark.sql import SparkSession
spark = SparkSession.builder.remote("sc://127.0.0.1:{server.port}/;use_ssl=true;token={TOKEN}").create()
print(spark.range(3000000).toArrow().num_rows)"""
        trusting = {**os.environ, "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH": str(secrets / "cert")}
        assert subprocess.check_output([sys.executable, "-c", script], env=trusting, timeout=60) == b"3000000\n"
        context = ssl.create_default_context(cafile=secrets / "cert")
        assert "Hitherto" in server.get("/api/v1/applications", context, Authorization=f"Bearer {TOKEN}")


def test_unsafe_starts_are_refused(secrets):
    (secrets / "short").write_text("1234")
    for arguments, complaint in [
        (["--host", "0.0.0.0"], "no loopback address"),
        (["--host", "0.0.0.0", "--token-file", secrets / "token"], "no loopback address"),
        (["--token-file", secrets / "token", "--allow-dir", secrets], "Clients could read"),
        (["--token-file", secrets / "short"], "at least 16"),
        (["--memory-limit", "lots"], "must be a size"),
    ]:
        command = [SHELL, "serve", "--port", "0", "--http-port", "off", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=20)
        assert (done.returncode, complaint in done.stderr) == (1, True)
