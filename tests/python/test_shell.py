"""The shell, as scripts and people use it."""

import csv
import io
import json
import os
import pty
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

import hitherto


def grid(name, value):
    return f"+---+\n|{name:3}|\n+---+\n|{value:3}|\n+---+\n"


def test_sources_of_sql(shell, tmp_path):
    script = "-- a comment; with a semicolon\nCREATE TEMP VIEW v AS\nSELECT ';' AS a; SET x = 1;\nSELECT * FROM v\n"
    path = tmp_path / "script.sql"
    path.write_text(script)
    assert shell("-e", script) == shell("-f", path) == shell(stdin=script) == (0, grid("a", ";"), "")
    assert shell("-f", path, "-e", "SELECT count(*) n FROM v; -- done") == (0, grid("a", ";") + grid("n", "1"), "")


def test_the_table_is_not_truncated(shell):
    _, out, _ = shell("-e", "SELECT repeat('x', 50) FROM range(2000)")
    assert out.count(f"|{'x' * 50}|\n") == 2000


def test_csv(shell):
    sql = """SELECT 1.50 AS `a,b`, 'say "hi"\\n' AS s, '' AS e, NULL AS n, array(1, 2) AS l, DATE '2026-01-02' AS d"""
    _, out, _ = shell("--format", "csv", "-e", sql)
    assert out == '"a,b",s,e,n,l,d\n1.50,"say ""hi""\n","",,"[1, 2]",2026-01-02\n'
    assert shell("--format", "csv", "-e", "SELECT id FROM range(0)") == (0, "id\n", "")


def test_csv_keeps_the_order_of_rows(shell):
    _, out, _ = shell("--format=csv", "--threads=4", "--conf", "hitherto.morselRows=7", "-e", "FROM range(5000)")
    assert [int(row["id"]) for row in csv.DictReader(io.StringIO(out))] == list(range(5000))


def test_json(shell):
    sql = """SELECT 1 AS i, double('NaN') AS f, 'q"\\\\\\né' AS s, NULL AS n, map(1, array(true, NULL)) AS m,
             named_struct('t', TIMESTAMP '2026-01-02 03:04:05') AS r FROM range(2)"""
    _, out, _ = shell("-e", sql, "--format", "json")
    row = {"i": 1, "f": "NaN", "s": 'q"\\\né', "n": None, "m": {"1": [True, None]}, "r": {"t": "2026-01-02 03:04:05"}}
    assert [json.loads(line) for line in out.splitlines()] == [row, row]


def test_rows_are_streamed(shell_path):
    command = [shell_path, "--format", "csv", "--threads", "2", "-e", "FROM range(1000000000)", "--memory-limit=64MB"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(7) == b"id\n0\n1\n"


def test_explain_is_plain_text(shell):
    _, out, _ = shell("-e", "EXPLAIN SELECT id + 1 FROM range(5) WHERE id > 2")
    assert len(out.splitlines()) > 1
    assert "\\n" not in out


def test_an_error_stops_the_script(shell):
    status, out, err = shell("-e", "SELECT 1 a; SELECT nope; SELECT 2 b")
    assert (status, out) == (1, grid("a", "1"))
    assert err.startswith("[UNRESOLVED_COLUMN")
    assert err.endswith("SQLSTATE: 42703\n== SQL (line 1) ==\nSELECT nope;\n       ^^^^\n")


@pytest.mark.parametrize(
    ("arguments", "error_class"),
    [
        (["--nope"], "INVALID_ARGUMENT"),
        (["-e"], "INVALID_ARGUMENT"),
        (["stray"], "INVALID_ARGUMENT"),
        (["--format", "xml"], "INVALID_ARGUMENT"),
        (["--conf", "key"], "INVALID_ARGUMENT"),
        (["--threads", "0"], "INVALID_CONF_VALUE"),
        (["--memory-limit", "lots"], "INVALID_CONF_VALUE"),
        (["-f", "missing.sql"], "PATH_NOT_FOUND"),
        (["-f", "tests"], "FAILED_READ_FILE"),
        (["-e", "SELECT 'open"], "PARSE_SYNTAX_ERROR"),
        (["--memory-limit", "2MB", "-e", "FROM range(10000000) ORDER BY -id"], "OUT_OF_MEMORY"),
    ],
    ids=str,
)
def test_bad_arguments(shell, arguments, error_class):
    status, out, err = shell(*arguments)
    assert (status, out) == (1, "")
    assert err.startswith(f"[{error_class}")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_a_script_in_another_encoding_is_named(shell, tmp_path, encoding):
    (tmp_path / "a.sql").write_text("SELECT 1;", encoding)
    assert "Save it as UTF-8" in shell("-f", tmp_path / "a.sql")[2]


def test_a_statement_without_end_is_refused(shell_path):
    with subprocess.Popen(["yes", "/* ;"], stdout=subprocess.PIPE) as endless:
        done = subprocess.run([shell_path], stdin=endless.stdout, capture_output=True, timeout=120)
    assert done.stderr.startswith(b"[LIMIT_EXCEEDED]")


def test_a_long_statement_comes_through_a_pipe(shell):
    script = f"SELECT length('{';' * 3_000_000}') n; SELECT 2 m;"
    assert shell("--format", "csv", stdin=script) == (0, "n\n3000000\nm\n2\n", "")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_half_written_file(shell_path, tmp_path, number):
    sql = "COPY (SELECT id FROM range(1000000000000000) WHERE id % 1000003 = 0) TO 'out.csv'"
    with subprocess.Popen([shell_path, "-e", sql], cwd=tmp_path) as process:
        while not any(tmp_path.iterdir()) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
    assert (process.returncode, list(tmp_path.iterdir())) == (-number, [])


def test_the_shells_options_may_follow_asof(shell, tmp_path):
    (tmp_path / "a.csv").write_text("ts,n\n1,2\n")
    files = [tmp_path / "a.csv"] * 2
    assert shell("asof", *files, "--on", "ts", "--format", "csv", "--threads", "1") == (0, "ts,n_x,n_y\n1,2,2\n", "")


def test_a_full_disk_is_an_error(shell_path):
    with open("/dev/full", "w") as full:
        done = subprocess.run([shell_path, "-e", "SELECT 1"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"No space left" in done.stderr


def test_help_and_version(shell):
    assert shell("--version") == (0, f"hitherto {hitherto.__version__}\n", "")
    assert "--memory-limit" in shell("--help")[1]


def test_control_characters_stay_text(shell):
    hostile = "\x1b]0;title\x07\x9b2J"
    outputs = [
        shell("-e", f"SELECT '{hostile}' AS `{hostile}`")[1],
        shell("-e", f"EXPLAIN SELECT '{hostile}'")[1],
        shell("-e", f"SELECT `{hostile}`")[2],
        shell(f"--{hostile}")[2],
    ]
    for text in outputs:
        assert "␛]0;title" in text
        assert not set(text) & set("\x1b\x07\x9b")
    assert shell("--format", "csv", "-e", f"SELECT '{hostile}' AS s")[1] == f"s\n{hostile}\n"


def test_the_demo(shell):
    status, out, _ = shell("--format", "csv", "-f", "examples/trades_and_quotes.sql")
    assert status == 0
    assert out.endswith("symbol,trades,cost\nACME,2,9.50\nORBT,1,8.00\n")


class Terminal:
    def __init__(self, program, home, *arguments):
        self.keyboard, device = pty.openpty()
        environment = {"HOME": str(home), "TERM": "vt100", "LANG": "C.UTF-8"}
        command = ["setsid", "--ctty", "--wait", program, *arguments]
        self.process = subprocess.Popen(command, stdin=device, stdout=device, stderr=device, env=environment)
        os.close(device)
        self.unread = b""
        self.expect("hitherto> ")

    def expect(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.keyboard], [], [], 60)[0], f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.keyboard, 4096)
        self.unread = self.unread.split(text.encode(), 1)[1]

    def type(self, keys, *replies):
        os.write(self.keyboard, keys.encode())
        for reply in replies:
            self.expect(reply)

    def type_when_idle(self, keys, *replies):
        """Control keys mean something else until the editor, having drawn its line, is waiting for input."""
        while Path(f"/proc/{self.process.pid}/stat").read_text().split()[2] in "RD":
            time.sleep(0.01)
        self.type(keys, *replies)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)


def test_the_prompt(shell_path, tmp_path):
    with Terminal(shell_path, tmp_path) as terminal:
        terminal.type("CREATE TEMP VIEW readings AS\n", "... ")
        terminal.type("SELECT 6 * 7 AS temperature;\n", "Time taken", "hitherto> ")
        terminal.type("SELECT nope;\n", "[UNRESOLVED_COLUMN", "hitherto> ")
        terminal.type("sele\t tempe\t FROM readi\t;\n", "|42 ", "hitherto> ")
        terminal.type("SELECT sum(id % 7) FROM range(1000000000000000);\n", "]   0%")
        terminal.type("\x03", "[OPERATION_CANCELED]", "hitherto> ")
        terminal.type("SELECT 'été' ||\n", "... ")
        terminal.type("'!';\n", "|été! ", "hitherto> ")
        terminal.type_when_idle("\x04")
        assert terminal.process.wait(60) == 0
    with Terminal(shell_path, tmp_path, "--format", "csv") as terminal:
        terminal.type("\x1b[A\n", "\nété!", "hitherto> ")
        terminal.type("SELECT chr(27) || 'c' AS s;\n", "␛c", "hitherto> ")
        terminal.type("SELECT 'never closed\n", "... ")
        terminal.type("at all", "at all")
        terminal.type_when_idle("\x03", "hitherto> ")
        terminal.type("exit\n")
        assert terminal.process.wait(60) == 0
