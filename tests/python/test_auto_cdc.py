import json
from random import Random

import pytest
from cdc_model import MODELS, deliver, random_events, same_rows, statement
from deltalake import DeltaTable

import hitherto

ROWS = "SELECT * EXCEPT (id) FROM t"
KEYS = ["k", "repeat('long ', 20) || k", "named_struct('a', k % 3, 'b', CAST(k AS DECIMAL(30, 2)))", "-k / 4"]


def connect(folder, **settings):
    conf = {"hitherto.morselRows": 8, "hitherto.batchRows": 5}
    return hitherto.connect(
        warehouse=folder / "warehouse", conf=conf | {f"hitherto.{k}": v for k, v in settings.items()}
    )


def files_of(folder):
    return {path for path in (folder / "warehouse/t").rglob("*.parquet") if "_delta_log" not in path.parts}


@pytest.mark.parametrize("scd_type", [1, 2])
@pytest.mark.parametrize("seed", range(8))
def test_any_order_and_batching_agrees_with_the_model(tmp_path, scd_type, seed):
    random = Random(seed)
    db = connect(tmp_path, **({"spillThreshold": 2000} if seed % 3 == 2 else {}))
    clauses = "PARTITIONED BY (visits)" if seed >= 6 else ""
    keys, events = random.choice([3, 20, 60]), []
    for _ in range(6):
        batch = random_events(random, random.choice([1, 10, 80]), keys)
        events += batch
        deliver(tmp_path / "in", batch)
        db.sql(statement(tmp_path / "in", scd_type, KEYS[seed % len(KEYS)], clauses))
        assert same_rows(db.sql(ROWS).fetchall(), MODELS[scd_type](events))


@pytest.mark.parametrize("scd_type", [1, 2])
def test_the_ledger_is_hidden_and_survives_other_engines_upkeep(tmp_path, scd_type):
    random, db, events = Random(1), connect(tmp_path), []
    for step in range(4):
        batch = random_events(random, 10 if step == 2 else 150, 50)
        events += batch
        deliver(tmp_path / "in", batch)
        db.sql(statement(tmp_path / "in", scd_type))
        table = DeltaTable(tmp_path / "warehouse/t")
        read = table.to_pyarrow_dataset().to_table().drop_columns("id").to_pylist()
        assert same_rows([tuple(row.values()) for row in read], MODELS[scd_type](events))
        db.sql("OPTIMIZE t")
        table = DeltaTable(tmp_path / "warehouse/t")
        table.optimize.compact()
        table.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
        db.sql("ALTER TABLE t SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 hours')")
        db.sql("VACUUM t")


@pytest.mark.parametrize("scd_type", [1, 2])
def test_a_small_batch_needs_only_the_files_of_its_key(tmp_path, scd_type):
    db, events = connect(tmp_path), [(key, seq, "Oslo", seq, False) for key in range(200) for seq in (1, 3)]
    deliver(tmp_path / "in", events)
    db.sql(statement(tmp_path / "in", scd_type))
    before = files_of(tmp_path)
    others = [path for path in before if not db.sql(f"SELECT 1 FROM parquet.`{path}` WHERE id = 77").fetchall()]
    saved = {path: path.read_bytes() for path in others}
    assert len(others) == len(before) - 2 > 20
    for path in others:
        path.write_bytes(b"unreadable")
    change = (77, 4, "Bern", 0, False)
    deliver(tmp_path / "in", [change])
    db.sql(statement(tmp_path / "in", scd_type))
    assert len(files_of(tmp_path) - before) == 2
    for path, contents in saved.items():
        path.write_bytes(contents)
    assert same_rows(db.sql(ROWS).fetchall(), MODELS[scd_type]([*events, change]))
    version = DeltaTable(tmp_path / "warehouse/t").version()
    deliver(tmp_path / "in", [change])
    db.sql(statement(tmp_path / "in", scd_type))
    assert DeltaTable(tmp_path / "warehouse/t").version() == version


def test_the_tags_of_shards_keep_their_format(tmp_path):
    deliver(tmp_path / "in", [(key, 1, "Oslo", 1, False) for key in range(20)])
    connect(tmp_path).sql(statement(tmp_path / "in", 1))
    actions = map(json.loads, (tmp_path / f"warehouse/t/_delta_log/{1:020}.json").read_text().splitlines())
    assert [action["add"]["tags"]["hitherto.shard"] for action in actions if "add" in action] == [
        "1:",
        "1:02800000000000000a",
    ]


@pytest.mark.parametrize(("bad", "fault"), [((None, 2, "x", 1, False), "KEY"), ((1, None, "x", 1, False), "SEQUENCE")])
def test_a_null_fails_its_whole_batch(tmp_path, bad, fault):
    db = connect(tmp_path)
    deliver(tmp_path / "in", [(1, 1, "Oslo", 1, False)])
    db.sql(statement(tmp_path / "in", 1))
    deliver(tmp_path / "in", [(key, 5, "Bern", 1, False) for key in range(50)] + [bad])
    for _ in range(2):
        with pytest.raises(hitherto.Error, match=f"AUTOCDC_MICROBATCH_VALIDATION.NULL_{fault}"):
            db.sql(statement(tmp_path / "in", 1))
        assert db.sql(ROWS).fetchall() == [(1, "Oslo", 1)]


@pytest.mark.parametrize(
    ("old", "new", "error_class"),
    [
        ("ON (city)", "ON (visits)", "AUTOCDC_INVALID_STATE.TRACK_HISTORY_DRIFT"),
        ("KEYS (id)", "KEYS (id, k)", "AUTOCDC_INVALID_STATE.KEY_SCHEMA_DRIFT"),
        ("BY seq", "BY seq + 1L", "AUTOCDC_INVALID_STATE.SEQUENCING_TYPE_DRIFT"),
        ("2 TRACK HISTORY ON (city)", "1", "AUTOCDC_INVALID_STATE.SCD_TYPE_DRIFT"),
        ("TYPE 2", "TYPE 1", "AUTOCDC_TRACK_HISTORY_REQUIRES_SCD2"),
        ("KEYS (id)", "KEYS (seq)", "AUTOCDC_KEY_NOT_IN_SELECTED_SCHEMA"),
        ("KEYS (id)", "KEYS (a.id)", "AUTOCDC_MULTIPART_COLUMN_IDENTIFIER"),
        ("(seq, deleted)", "(nothing)", "AUTOCDC_COLUMNS_NOT_FOUND_IN_SCHEMA"),
        ("SEQUENCE BY seq", "", "MISSING_CLAUSES_FOR_OPERATION"),
        ("BY seq", "BY seq SEQUENCE BY seq", "DUPLICATE_CLAUSES"),
        ("BY seq", "BY map(1, seq)", "AUTOCDC_MICROBATCH_VALIDATION.NON_ORDERABLE_SEQUENCE"),
        ("AS id,", "AS id, 1 AS __START_AT,", "AUTOCDC_RESERVED_COLUMN_NAME_CONFLICT"),
        ("STREAM read", "read", "INVALID_FLOW_QUERY_TYPE.BATCH_RELATION_FOR_STREAMING_TABLE"),
    ],
)
def test_refusals(tmp_path, old, new, error_class):
    db = connect(tmp_path)
    deliver(tmp_path / "in", [(1, 1, "Oslo", 1, False)])
    db.sql(statement(tmp_path / "in", 2))
    with pytest.raises(hitherto.Error) as caught:
        db.sql(statement(tmp_path / "in", 2).replace(old, new))
    assert caught.value.error_class == error_class


def test_a_key_that_was_deleted_by_hand_starts_afresh(tmp_path):
    db = connect(tmp_path)
    deliver(tmp_path / "in", [(key, seq, "Oslo", seq, False) for key in (1, 2) for seq in (1, 2)])
    db.sql(statement(tmp_path / "in", 2))
    db.sql("DELETE FROM t WHERE id = 1")
    deliver(tmp_path / "in", [(1, 5, "Bern", 0, False)])
    db.sql(statement(tmp_path / "in", 2))
    assert same_rows(db.sql(ROWS).fetchall(), [(1, "Bern", 0, 5, None), (2, "Oslo", 2, 1, None)])


def test_a_new_column_that_is_not_tracked_is_added(tmp_path):
    db = connect(tmp_path)
    deliver(tmp_path / "in", [(1, 1, "Oslo", 1, False), (1, 5, "Oslo", 2, False)])
    db.sql(statement(tmp_path / "in", 2))
    deliver(tmp_path / "in", [(1, 3, "Bern", 7, False)])
    db.sql(statement(tmp_path / "in", 2).replace("AS id,", "AS id, 'new' AS note,"))
    expected = [(1, "Oslo", 1, 1, 3, None), (1, "Bern", 7, 3, 5, "new"), (1, "Oslo", 2, 5, None, None)]
    assert db.sql(ROWS).fetchall() == expected


@pytest.mark.parametrize("batches", [1, 50])
def test_debezium_orders(db, public_data, tmp_path, batches):
    source = public_data / "cdc/debezium-orders.jsonl"
    lines = source.read_text().splitlines()
    if batches > 1:
        Random(0).shuffle(lines)
    for number in range(batches):
        (tmp_path / f"{number:02}.json").write_text("\n".join(lines[number::batches]))
    db.sql(f"""CREATE TEMP VIEW changes AS
        SELECT coalesce(after.id, before.id) AS id, after.customer_name, after.product_name, after.quantity,
            after.price, after.order_date, after.status, source.lsn, op
        FROM STREAM read_files('{tmp_path}', format => 'json', maxFilesPerTrigger => 1)""")
    for scd_type in (1, 2):
        db.sql(f"CREATE STREAMING TABLE type_{scd_type}")
        db.sql(f"""CREATE FLOW f AS AUTO CDC INTO type_{scd_type} FROM STREAM changes KEYS (id) SEQUENCE BY lsn
            APPLY AS DELETE WHEN op = 'd' COLUMNS * EXCEPT (lsn, op) STORED AS SCD TYPE {scd_type}""")
    assert db.sql("SELECT count(*) FROM type_1").fetchall() == [(559,)]
    assert db.sql("SELECT count(*), count_if(__END_AT IS NULL) FROM type_2").fetchall() == [(751, 559)]
    assert len(db.sql("DESCRIBE HISTORY type_2").fetchall()) == 1 + batches
