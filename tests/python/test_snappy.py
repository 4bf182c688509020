"""Our Snappy against PyArrow's, in both directions, on bytes that make every kind of element."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def repetitive_bytes(rng, size):
    made = bytearray(rng.randbytes(1))
    while len(made) < size:
        length = rng.choice([1, 3, 4, 7, 11, 12, 16, 17, 60, 61, 64, 65, 67, 257, 70000])
        length = min(length, rng.choice([20, 300, size]))
        offset = min(len(made), rng.choice([1, 2, 7, 8, 15, 16, 17, 2047, 2048, 65535]))
        made += rng.choice([rng.randbytes(length), (made[-offset:][:length] * (length // offset + 1))[:length]])
    return bytes(made[:size])


@pytest.mark.parametrize("size", [1, 9, 40, 3000, 200000])
def test_both_directions(db, tmp_path, size):
    rng = random.Random(size)
    table = pa.table({f"c{i}": [repetitive_bytes(rng, size + i)] for i in range(30)})
    pq.write_table(table, tmp_path / "theirs.parquet", compression="snappy", write_statistics=False)
    db.sql(f"COPY (SELECT * FROM '{tmp_path}/theirs.parquet') TO '{tmp_path}/ours.parquet' (compression snappy)")
    assert pq.read_table(tmp_path / "ours.parquet").equals(table)
    assert db.sql(f"SELECT * FROM '{tmp_path}/ours.parquet'").to_arrow().equals(table)
