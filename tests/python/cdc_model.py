"""What AUTO CDC should give, and random changes to give it. An event is (key, sequence, city, visits, deleted)."""

from collections import defaultdict
from itertools import groupby

import pyarrow as pa
import pyarrow.parquet as pq

SCHEMA = "k BIGINT, seq INT, city STRING, visits INT, deleted BOOLEAN"


def histories(events):
    """Each key's events in order of sequence. Of equal ones, the later arrival stays."""
    by_key = defaultdict(dict)
    for event in events:
        by_key[event[0]][event[1]] = event
    return [[found[sequence] for sequence in sorted(found)] for found in by_key.values()]


def type_1(events):
    return [(key, city, visits) for *_, (key, _, city, visits, deleted) in histories(events) if not deleted]


def type_2(events):
    """Tracks the city."""
    rows = []
    for history in histories(events):
        runs = [list(run) for _, run in groupby(history, lambda event: event[4] or (event[2],))]
        for run, following in zip(runs, [*runs[1:], None], strict=True):
            key, _, city, visits, deleted = run[-1]
            if not deleted:
                rows.append((key, city, visits, run[0][1], following[0][1] if following else None))
    return rows


MODELS = {1: type_1, 2: type_2}


def random_events(random, count, keys):
    cities = ["Oslo", "Bern", None]
    return [
        (
            random.randrange(keys),
            random.randrange(12),
            random.choice(cities),
            random.randrange(3),
            random.random() < 0.2,
        )
        for _ in range(count)
    ]


def deliver(folder, events):
    folder.mkdir(exist_ok=True)
    types = {"k": pa.int64(), "seq": pa.int32(), "city": pa.string(), "visits": pa.int32(), "deleted": pa.bool_()}
    rows = pa.Table.from_pylist([dict(zip(types, event, strict=True)) for event in events], pa.schema(types))
    pq.write_table(rows, folder / ".next")
    (folder / ".next").rename(folder / f"{len(list(folder.glob('*.parquet'))):06}.parquet")


def statement(folder, scd_type, key="k", clauses="", options=""):
    return f"""CREATE STREAMING TABLE t {clauses} FLOW AUTO CDC
        FROM (SELECT {key} AS id, *
              FROM STREAM read_files('{folder}', format => 'parquet', schema => '{SCHEMA}'{options}))
        KEYS (id) SEQUENCE BY seq APPLY AS DELETE WHEN deleted COLUMNS * EXCEPT (seq, deleted)
        STORED AS SCD TYPE {scd_type} {"TRACK HISTORY ON (city)" if scd_type == 2 else ""}"""


def same_rows(found, expected):
    return sorted(found, key=repr) == sorted(expected, key=repr)
