"""What people see: suggestions, tables in notebooks, progress, and other people's text as text."""

import os
import pty
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import hitherto

ENDLESS = "SELECT sum(id % 7) FROM range(1000000000000000)"
ESCAPE = "\x1b]0;title\x9b2J"


@pytest.mark.parametrize(
    ("sql", "meant"),
    [
        ("SELECT prcie FROM trades", "price"),
        ("SELECT * FROM tardes", "trades"),
        ("WITH ticks AS (FROM trades) FROM tiks", "ticks"),
        ("SELECT prise FROM trades a, trades b", "a`.`price`, `b`.`price"),
        ("SELECT * FROM read_files('a.csv', haeder => true)", "header"),
        ("INSERT INTO trade VALUES (1, 2)", "trades"),
        ("SELECT * FROM trades a JOIN trades b USING (symbl)", "symbol"),
        ("SELECT date_trunk('day', now())", "date_trunc"),
        ("DESCRIBE FUNCTION COALESE", "coalesce"),
        ("SELECT * FROM read_file('a.csv')", "read_files"),
        ("SELECT * FROM read_files('a.csv', format => 'parqet')", "parquet"),
        ("SELECT CAST(1 AS timestmap)", "TIMESTAMP"),
        ("SET hitherto.memory_limit = 1GB", "hitherto.memoryLimit"),
        ("RESET hitherto.thread", "hitherto.threads"),
        ("COPY trades TO '{folder}/a.csv' (haeder true)", "header"),
    ],
)
def test_a_misspelt_name_suggests_the_right_one(db, tmp_path, sql, meant):
    db.sql("CREATE TABLE trades (symbol STRING, price DOUBLE)")
    with pytest.raises(hitherto.Error, match=f"Did you mean `{meant}`"):
        db.sql(sql.format(folder=tmp_path))


def test_stored_tables_are_suggested(tmp_path):
    hitherto.connect(warehouse=tmp_path).sql("CREATE TABLE quotes (bid DOUBLE)")
    with pytest.raises(hitherto.Error, match="Did you mean `quotes`"):
        hitherto.connect(warehouse=tmp_path).sql("FROM qoutes")


@pytest.mark.parametrize("sql", ["SELECT frobnicate(1)", "FROM t", f"SELECT {'x' * 5000}(1)"], ids=len)
def test_nothing_distant_is_suggested(db, sql):
    db.sql("CREATE TABLE u (n INT)")
    with pytest.raises(hitherto.Error) as raised:
        db.sql(sql)
    assert "Did you mean" not in str(raised.value)


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        (["--fromat=csv"], "--format"),
        (["serv"], "serve"),
        (["--format", "jsno"], "json"),
        (["asof", "a", "b", "--tolerence", "1"], "--tolerance"),
        (["asof", "a", "b", "--on", "ts", "--direction", "backwards"], "backward"),
    ],
)
def test_a_misspelt_option_suggests_the_right_one(shell, arguments, meant):
    status, _, err = shell(*arguments)
    assert status == 1
    assert f"Did you mean `{meant}`" in err


def test_the_server_suggests_options_and_prints_them_as_text(shell_path):
    done = subprocess.run([shell_path, "serve", "--por\x1b"], capture_output=True, text=True, timeout=60)
    assert "--por␛. Did you mean `--port`?" in done.stderr


def cells(result):
    return [[cell.text for cell in row] for row in ElementTree.fromstring(result._repr_html_()).iter("tr")]


def test_a_notebook_shows_markup_as_text(db):
    markup = '</td><script>alert("&amp;")</script>'
    assert cells(db.sql("SELECT ? AS `<b>`", args=[markup])) == [["<b>"], [markup]]


def test_a_notebook_reads_only_the_first_rows(db):
    assert cells(db.sql("FROM range(1000000000000000)")) == [["id"], *([str(n)] for n in range(20))]


def test_a_notebook_repeats_no_command_and_starts_no_stream(db, tmp_path):
    assert db.sql("CREATE TABLE t (n INT)")._repr_html_() is None
    db.sql("INSERT INTO t VALUES (1)")._repr_html_()
    assert db.sql("FROM t").fetchall() == [(1,)]
    copied = db.sql(f"COPY t TO '{tmp_path}/t.csv'")
    (tmp_path / "t.csv").unlink()
    copied._repr_html_()
    assert not list(tmp_path.iterdir())
    db.input_stream("ticks", "n INT")
    assert db.sql("FROM ticks")._repr_html_() is None


def test_control_characters_are_shown_and_not_obeyed(db, capsys):
    result = db.sql(f"SELECT ? AS `{ESCAPE}`", args=[ESCAPE])
    result.show()
    with pytest.raises(hitherto.Error) as raised:
        db.sql(f"SELECT `{ESCAPE}`")
    for shown in (capsys.readouterr().out, repr(result), result._repr_html_(), str(raised.value)):
        assert "␛]0;title�2J" in shown
        assert not {"\x1b", "\x9b"} & set(shown)
    assert (result.columns, result.fetchall()) == ([ESCAPE], [(ESCAPE,)])


@pytest.mark.parametrize("front_end", ["shell", "python"])
def test_slow_work_shows_progress_in_a_terminal(shell_path, front_end):
    script = f"import hitherto; hitherto.connect(threads=1).sql('{ENDLESS}').fetchall()"
    command = [shell_path, "--threads=1", "-e", ENDLESS] if front_end == "shell" else [sys.executable, "-c", script]
    screen, terminal = pty.openpty()
    with subprocess.Popen(command, stderr=terminal) as process:
        os.close(terminal)
        try:
            drawn = os.read(screen, 100)
        finally:
            process.send_signal(signal.SIGKILL)
    os.close(screen)
    assert drawn.startswith(b"\r[")
    assert b"%" in drawn


def test_progress_stays_out_of_logs():
    script = f"""
import threading, hitherto
db = hitherto.connect(threads=1)
threading.Timer(0.9, db.interrupt).start()
try:
    db.sql('{ENDLESS}').fetchall()
except hitherto.Error as error:
    print(error.error_class)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.stdout, done.stderr) == (b"OPERATION_CANCELED\n", b"")


def test_the_package_has_the_shell():
    command = [sys.executable, "-m", "hitherto", "--format", "csv", "-e", "FROM range(1000000000)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"id\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGPIPE)


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(
    ("sql", "meant"),
    [
        ("USE defualt", "default"),
        ("USE markts", "markets"),
        ("SELECT struct(1 price).prise", "price"),
        ("SELECT :nme", "name"),
    ],
)
def test_misspelt_schemas_fields_and_parameters(tmp_path, stored, sql, meant):
    db = hitherto.connect(warehouse=tmp_path if stored else None)
    db.sql("CREATE SCHEMA markets")
    with pytest.raises(hitherto.Error, match=f"Did you mean `{meant}`"):
        db.sql(sql, args={"name": 1})
