import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import hitherto
from hitherto import pipelines as dp

SPEC = "name: test\nstorage: storage\nlibraries:\n  - glob:\n      include: code/**\n"
INBOX = "STREAM read_files('in', format => 'json', schema => 'n INT')"
LAYERS = f"""CREATE MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM doubled;
    CREATE VIEW shown AS SELECT n FROM total;
    CREATE STREAMING TABLE doubled CLUSTER BY (n) AS SELECT n * 2 AS n FROM STREAM raw;
    CREATE STREAMING TABLE raw (n BIGINT) COMMENT 'As it came';
    CREATE FLOW arrivals AS INSERT INTO raw BY NAME SELECT n FROM {INBOX};"""


class Project:
    def __init__(self, folder, shell_path):
        self.folder, self.command = folder, [Path(shell_path).resolve(), "pipelines"]
        self.environment = os.environ | {
            "PATH": str(Path(sys.executable).parent),
            "PYTHONPATH": str(Path(hitherto.__file__).parents[1]),
        }
        self.write("spark-pipeline.yml", SPEC)
        self.add(1)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / ".new").write_text(text)
        (self.folder / ".new").rename(self.folder / name)

    def add(self, n):
        self.write(f"in/{n}.json", f'{{"n": {n}}}\n')

    def run(self, *arguments, fails_with=None):
        done = subprocess.run(
            [*self.command, *arguments], cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr.partition("]")[0][1:]) == ((1, fails_with) if fails_with else (0, "")), (
            done.stderr
        )
        return done.stdout + done.stderr

    def rows(self, query):
        return hitherto.connect(warehouse=self.folder / "spark-warehouse").sql(query).fetchall()


@pytest.fixture
def project(tmp_path, shell_path):
    return Project(tmp_path, shell_path)


def test_init_makes_a_project_that_runs(project):
    project.run("init", "--name", "new")
    project.run("init", "--name", "new", fails_with="TASK_WRITE_FAILED")
    project.run("dry-run", "--spec", "new/spark-pipeline.yml")
    project.folder /= "new"
    assert not (project.folder / "spark-warehouse").exists()
    project.run("run")
    assert project.rows("SELECT sum(id) FROM even_numbers") == [(20,)]


def test_the_example(project):
    example = Path(__file__).resolve().parents[2] / "examples/customer_history"
    ignored = shutil.ignore_patterns("spark-warehouse", "pipeline-storage")
    shutil.copytree(example, project.folder, dirs_exist_ok=True, ignore=ignored)
    project.run("run")
    tiers = [tier for (tier,) in project.rows("SELECT tier FROM orders_with_tier ORDER BY order_id")]
    assert tiers == ["basic", "basic", "trial", None, "pro"]


def test_order_and_refreshes(project):
    project.write("code/a.sql", "\ufeff" + LAYERS.replace("\n", "\r\n"))
    project.write("code/.DS_Store", "junk")
    events = project.run("run")
    assert (
        events.index("arrivals has COMPLETED") < events.index("doubled is RUNNING") < events.index("total is RUNNING")
    )
    project.add(2)
    project.run("run", "--refresh", "raw,doubled")
    assert project.rows("SELECT (SELECT sum(n) FROM doubled), n FROM shown") == [(6, 2)]
    (project.folder / "in/1.json").unlink()
    project.run("run")
    assert project.rows("SELECT * FROM shown") == [(6,)]
    project.run("run", "--full-refresh", "raw")
    assert project.rows("SELECT * FROM raw") == [(2,)]
    assert "total is SKIPPED" in project.run("run", fails_with="DELTA_SOURCE_TABLE_IGNORE_CHANGES")
    project.run("run", "--full-refresh-all")
    assert project.rows("SELECT * FROM shown") == [(4,)]
    project.run("run", "--refresh", "nothing", fails_with="TABLE_OR_VIEW_NOT_FOUND")
    project.run("run", "--refresh", "raw", "--full-refresh-all", fails_with="INVALID_ARGUMENT")


def test_no_rows_are_lost_or_doubled_when_a_table_and_its_checkpoint_part(project):
    project.write("code/a.sql", f"CREATE STREAMING TABLE raw AS SELECT * FROM {INBOX}")
    project.run("run")
    project.rows("DROP TABLE raw")
    project.run("run")
    assert project.rows("SELECT * FROM raw") == [(1,)]
    shutil.rmtree(project.folder / "storage")
    project.run("run", fails_with="STREAMING_CHECKPOINT_DAMAGED")
    assert project.rows("SELECT * FROM raw") == [(1,)]


def test_a_table_that_no_pipeline_made_is_left_alone(project):
    project.rows("CREATE TABLE mine AS SELECT 7 AS n")
    project.write("code/a.sql", "CREATE MATERIALIZED VIEW mine AS SELECT 1 AS n")
    project.run("run", "--full-refresh-all", fails_with="TABLE_OR_VIEW_ALREADY_EXISTS")
    assert project.rows("SELECT * FROM mine") == [(7,)]


def test_set_and_use_hold_for_the_rest_of_their_file(project):
    project.rows("CREATE SCHEMA other")
    project.write(
        "code/a.sql", "SET spark.sql.ansi.enabled = false; USE other; CREATE MATERIALIZED VIEW a AS SELECT 1 / 0 AS n"
    )
    project.write("code/b.sql", "CREATE MATERIALIZED VIEW b AS SELECT 1 / 0 AS n FROM other.a")
    assert "code/b.sql" in project.run("run", fails_with="DIVIDE_BY_ZERO")
    assert project.rows("SELECT * FROM other.a") == [(None,)]


@pytest.mark.parametrize(
    ("sql", "error_class"),
    [
        ("CREATE MATERIALIZED VIEW a AS SELECT * FROM b; CREATE TEMP VIEW b AS SELECT * FROM a", "PIPELINE_CYCLE"),
        ("CREATE STREAMING TABLE a", "PIPELINE_DATASET_WITHOUT_FLOW"),
        ("CREATE STREAMING TABLE a AS SELECT 1", "INVALID_FLOW_QUERY_TYPE.BATCH_RELATION_FOR_STREAMING_TABLE"),
        (
            f"CREATE MATERIALIZED VIEW a AS SELECT * FROM {INBOX}",
            "INVALID_FLOW_QUERY_TYPE.STREAMING_RELATION_FOR_MATERIALIZED_VIEW",
        ),
        (
            f"CREATE STREAMING TABLE a (m INT) AS SELECT * FROM {INBOX}",
            "USER_SPECIFIED_AND_INFERRED_SCHEMA_NOT_COMPATIBLE",
        ),
        (
            f"CREATE STREAMING TABLE a AS SELECT count(*) AS n FROM {INBOX}",
            "STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION",
        ),
        (
            "CREATE MATERIALIZED VIEW a (n INT) AS SELECT array(1) AS n",
            "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
        ),
        ("CREATE VIEW a AS SELECT * FROM b; CREATE TEMP VIEW b AS SELECT 1 AS n", "INVALID_TEMP_OBJ_REFERENCE"),
        ("CREATE TEMP VIEW a AS SELECT 1; CREATE TEMP VIEW A AS SELECT 2", "PIPELINE_DUPLICATE_IDENTIFIERS.OUTPUT"),
        ("CREATE FLOW f AS INSERT INTO a SELECT 1", "PIPELINE_SQL_GRAPH_ELEMENT_REGISTRATION_ERROR"),
        ("SELECT 1", "PIPELINE_SQL_GRAPH_ELEMENT_REGISTRATION_ERROR"),
        ("-- nothing", "RUN_EMPTY_PIPELINE"),
    ],
)
def test_a_dry_run_finds_faults(project, sql, error_class):
    project.write("code/a.sql", sql)
    project.run("dry-run", fails_with=error_class)


@pytest.mark.parametrize(
    "spec", ["", "name: a", "[", SPEC + "colour: red", SPEC.replace("**", "*.sql"), SPEC + "configuration: 1"]
)
def test_a_bad_spec(project, spec):
    project.write("spark-pipeline.yml", spec)
    project.run("run", fails_with="PIPELINE_SPEC_INVALID")


def test_python_files(project):
    project.write("code/a.sql", "CREATE MATERIALIZED VIEW b AS SELECT * FROM a")
    project.write(
        "code/b.py", "from hitherto import pipelines as dp\n@dp.materialized_view\ndef a(): return db.sql('SELECT 5 n')"
    )
    project.run("run")
    assert project.rows("SELECT * FROM b") == [(5,)]
    project.environment["PATH"] = str(project.folder)
    assert "code/b.py" in project.run("run", fails_with="UNSUPPORTED_FEATURE")


def test_a_continuous_run(project):
    project.write("code/a.sql", LAYERS)
    with subprocess.Popen(
        [*project.command, "run", "--continuous"], cwd=project.folder, stdout=subprocess.PIPE, text=True
    ) as running:
        try:
            assert any("total has caught up" in line for line in running.stdout)
            project.add(20)
            deadline = time.monotonic() + 60
            while project.rows("SELECT * FROM total") != [(42,)]:
                assert time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            running.send_signal(signal.SIGINT)
            running.communicate()
    assert running.returncode == 0


def test_the_python_form(db, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/1.json").write_text('{"id":1,"at":2,"city":"Bern"}\n{"id":1,"at":1,"city":"Oslo"}\n{"id":1,"at":3}')

    @dp.table(comment="It's raw")
    def changes():
        return db.sql("SELECT * FROM STREAM read_files(:inbox, format => 'json')", args={"inbox": str(tmp_path / "in")})

    dp.create_streaming_table("people")
    dp.create_auto_cdc_flow(
        "people", "changes", ["id"], "at", "city IS NULL", except_column_list=["at"], stored_as_scd_type=2
    )
    dp.create_sink("outside", "delta", {"path": str(tmp_path / "out")})
    dp.append_flow(target="outside", name="copy")(lambda: "SELECT id FROM STREAM changes")
    events = []
    try:
        for _ in range(2):
            dp.run(db, storage=tmp_path / "storage", report=events.append)
        with pytest.raises(ZeroDivisionError):
            dp.run(db, storage=tmp_path / "storage", report=lambda sentence: 1 / 0)
        dp.temporary_view(name="eager")(lambda: db.sql("SELECT 1").fetchall())
        with pytest.raises(hitherto.Error, match="ATTEMPT_ANALYSIS_IN_PIPELINE_QUERY_FUNCTION"):
            dp.run(db)
    finally:
        dp.clear()
    assert events[-1] == "Run is COMPLETED."
    assert db.sql("SELECT city, __START_AT, __END_AT FROM people").fetchall() == [("Oslo", 1, 2), ("Bern", 2, 3)]
    assert db.sql(f"SELECT count(*) FROM delta.`{tmp_path}/out`").fetchall() == [(3,)]


def test_without_a_warehouse_tables_go_with_their_connection(tmp_path):
    with hitherto.connect(conf={"hitherto.spillFolder": str(tmp_path)}) as db:
        db.sql("CREATE MATERIALIZED VIEW v AS SELECT :n AS n", args={"n": 3})
        db.sql("CREATE MATERIALIZED VIEW IF NOT EXISTS v AS SELECT 4 AS n")
        assert db.sql("SELECT * FROM v").fetchall() == [(3,)]
        assert len(list(tmp_path.iterdir())) == 1
    assert not list(tmp_path.iterdir())
