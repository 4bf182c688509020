"""Standard input and other pipes are read as files."""

import gzip
import os
import subprocess
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hitherto

ROWS = 30000
TABLE = pa.table({"n": range(ROWS), "s": ["x"] * ROWS})


def encode(kind):
    sink = pa.BufferOutputStream()
    if kind == "parquet":
        pq.write_table(TABLE, sink)
    elif kind == "arrow":
        with pa.ipc.new_stream(sink, TABLE.schema) as writer:
            writer.write(TABLE)
    elif kind == "json.gz":
        return gzip.compress("".join(f'{{"n": {n}, "s": "x"}}\n' for n in range(ROWS)).encode())
    else:
        return ("n;s\n" + "".join(f"{n};x\n" for n in range(ROWS))).encode()
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize("kind", ["csv", "json.gz", "parquet", "arrow"])
def test_standard_input_in_any_format_can_be_read_twice(shell_path, kind):
    sql = "SELECT sum(n) AS a FROM '/dev/stdin'; SELECT count(*) AS b FROM '-' JOIN '/dev/stdin' USING (n, s)"
    done = subprocess.run([shell_path, "--format", "csv", "-e", sql], input=encode(kind), capture_output=True)
    assert done.stdout.decode().split() == ["a", str(sum(range(ROWS))), "b", str(ROWS)], done.stderr


def test_input_that_was_read_as_a_file_is_no_empty_stream(shell):
    status, _, errors = shell("-e", "SELECT * FROM '-'; SELECT * FROM STREAM '-'", stdin="n\n1\n")
    assert (status, "read to its end" in errors) == (1, True)


def test_a_named_pipe_is_waited_for_and_errors_name_it(db, tmp_path):
    pipe = tmp_path / "pipe.csv"
    os.mkfifo(pipe)
    threading.Timer(0.05, db.interrupt).start()
    with pytest.raises(hitherto.Error):
        db.sql(f"SELECT * FROM '{pipe}'").fetchall()
    threading.Timer(0.05, pipe.write_text, ["a,b\n1,2\n3,4\n5\n"]).start()
    with pytest.raises(hitherto.Error, match=r"pipe\.csv: line 4"):
        db.sql(f"SELECT * FROM '{pipe}'").fetchall()
    holder = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    pipe.write_text("a,b\n7,8\n")
    assert db.sql(f"SELECT * FROM '{pipe}'").fetchall() == [(7, 8)]
    os.close(holder)
