-- Debezium leaves `after` null on a delete, so the key then comes from `before`.
CREATE TEMPORARY VIEW customer_changes AS
SELECT coalesce(after.id, before.id) AS id, after.name, after.tier, op, timestamp_millis(source.ts_ms) AS changed_at
FROM STREAM read_files('changes/', format => 'json', schema =>
    'before STRUCT<id: INT>, after STRUCT<id: INT, name: STRING, tier: STRING>, source STRUCT<ts_ms: BIGINT>, op STRING');

CREATE STREAMING TABLE customers;

CREATE FLOW customer_history AS AUTO CDC INTO customers
FROM STREAM customer_changes
KEYS (id)
SEQUENCE BY changed_at
APPLY AS DELETE WHEN op = 'd'
COLUMNS * EXCEPT (op, changed_at)
STORED AS SCD TYPE 2;
