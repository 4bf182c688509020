"""Streams in the shell, and from standard input."""

import contextlib
import json
import signal
import subprocess

import pytest

ALL = "SELECT * FROM STREAM '-'"


@contextlib.contextmanager
def running(shell_path, *arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([shell_path, *arguments], **pipes, text=True, bufsize=1) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("output", "first", "second"),
    [
        ("json", ['{"v":1}'], ['{"v":2222}']),
        ("csv", ["v", "1"], ["2222"]),
        ("table", ["+---+", "|v  |", "+---+", "|1  |"], ["+----+", "|v   |", "+----+", "|2222|"]),
    ],
)
@pytest.mark.parametrize("pieces", [['{"v": 1}\n{"v"', ": 2222}\n"], ["v\n1\n22", "22\n"]], ids=["json", "csv"])
def test_rows_are_printed_as_they_come(shell_path, pieces, output, first, second):
    with running(shell_path, "--format", output, "-e", ALL) as process:
        for piece, expected in zip(pieces, [first, second], strict=True):
            process.stdin.write(piece)
            assert [process.stdout.readline().rstrip() for _ in expected] == expected
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_stream_and_the_script(shell_path, stop):
    with running(shell_path, "--format", "json", "-e", f"{ALL}; SELECT 'next'") as process:
        process.stdin.write('{"v":1}\n')
        assert process.stdout.readline() == '{"v":1}\n'
        process.send_signal(stop)
        assert (process.wait(), process.stdout.read(), process.stderr.read()) == (0, "", "")


@pytest.mark.parametrize(
    "text",
    [
        'a,b\n1,"x\ny"\n2,z\n',
        '\ufeffa;b\r\n1;"x\ny"\r\n2;z',
        '{"a":1,"b":"x\\ny"}\r\n\r\n{"a":2,"b":"z"}',
        '[{"a": 1,\n "b": "x\\ny"},\n {"a": 2, "b": "z"}]\n',
    ],
)
@pytest.mark.parametrize("source", ["'-'", "read_files('/dev/stdin', schema => 'a INT, b STRING')"])
def test_standard_input_reads_as_a_file_does(shell, source, text):
    expected = '{"a":1,"b":"x\\ny"}\n{"a":2,"b":"z"}\n'
    assert shell("--format", "json", "-e", f"SELECT * FROM STREAM {source}", stdin=text) == (0, expected, "")


def test_text_and_a_long_input_keep_their_order(shell):
    lines = "".join(f"{i}\n" for i in range(700_000))
    query = "SELECT * FROM STREAM read_files('-', format => 'text')"
    assert shell("--format", "csv", "-e", query, stdin=lines) == (0, "value\n" + lines, "")


def test_standard_input_can_be_joined_with_itself(shell):
    events = [("quote", 1, 10), ("trade", 2, 0), ("quote", 3, 11), ("trade", 4, 0)]
    lines = "".join(json.dumps(dict(zip(["kind", "at", "bid"], event, strict=True))) + "\n" for event in events)
    query = """WITH e AS (SELECT * FROM STREAM '-' WATERMARK timestamp_seconds(`at`) AS ts DELAY OF INTERVAL 1 SECOND)
               SELECT t.at, q.bid FROM (SELECT * FROM e WHERE kind = 'trade') t
               ASOF JOIN (SELECT * FROM e WHERE kind = 'quote') q MATCH_CONDITION (t.ts >= q.ts)"""
    assert shell("--format", "csv", "-e", query, stdin=lines) == (0, "at,bid\n2,10\n4,11\n", "")


def test_a_bad_line_is_named(shell):
    lines = '{"v": 1}\n' * 20_000 + '{"v": oops}\n'
    status, _, errors = shell("-e", ALL, stdin=lines)
    assert status == 1
    assert "Cannot read standard input: at line 20001" in errors
    status, _, errors = shell("-e", ALL, stdin='{"v": 1}\n{"v": oops}\n')
    assert "Cannot read standard input: at line 2" in errors
    status, _, errors = shell("-e", f"{ALL} WITH (mode = 'DROPMALFORMED')", stdin=lines)
    assert (status, errors.endswith('standard input: {"v": oops}\n')) == (0, True)


def test_json_after_a_stray_line_is_not_taken_for_csv(shell):
    assert "line 1, column 1, the text is not valid JSON" in shell("-e", ALL, stdin='# quotes\n{"a":1,"b":2}\n')[2]


def test_empty_input(shell):
    assert "[UNABLE_TO_INFER_SCHEMA]" in shell("-e", ALL)[2]
    assert shell("-e", "SELECT * FROM STREAM read_files('-', schema => 'v INT')") == (0, "", "")


def test_the_flags_choose_the_mode_the_trigger_and_the_sink(shell, tmp_path):
    (tmp_path / "in").mkdir()
    flags = ["--output-mode", "complete", "--trigger", "available-now", "--checkpoint", tmp_path / "state"]
    flags += ["--sink", "delta", "--option", f"path={tmp_path}/out", "--format", "csv"]
    script = f"SELECT sum(v) AS s FROM STREAM '{tmp_path}/in'; SELECT * FROM delta.`{tmp_path}/out`"
    for value, total in [(1, 1), (2, 3)]:
        (tmp_path / f"in/{value}.csv").write_text(f"v\n{value}\n")
        assert shell(*flags, "-e", script) == (0, f"s\n{total}\n", "")


def test_a_reader_that_leaves_ends_the_stream(shell_path):
    query = "CREATE TEMP VIEW r USING rate OPTIONS (rowsPerSecond 1000); SELECT value FROM STREAM r"
    with running(shell_path, "--format", "csv", "-e", query) as process:
        assert process.stdout.readline() == "value\n"
        process.stdout.close()
        assert process.wait() != 0
