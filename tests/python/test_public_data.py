"""Answers on real files that were worked out with other tools."""

import pytest


@pytest.fixture
def ask(db, public_data, monkeypatch):
    monkeypatch.chdir(public_data)
    return lambda sql: db.sql(sql).fetchall()[0]


def test_ibm_trades_meet_one_sided_quotes(ask):
    assert ask("""
        SELECT count(*), sum(bid)
        FROM read_files('ticks/ibm-20131007-trades.csv.gz', header => false,
            schema => 'ms BIGINT, price BIGINT, size INT, exchange STRING, condition STRING, suspicious INT') t
        ASOF JOIN read_files('ticks/ibm-20131007-quotes.csv.gz', header => false,
            schema => 'ms BIGINT, bid BIGINT, bid_size INT, ask BIGINT, ask_size INT, exchange STRING,
                       condition STRING, suspicious INT') q
        MATCH_CONDITION (t.ms >= q.ms) ON bid > 0
    """) == (24_293, 44_340_497_000)


@pytest.mark.parametrize(("kind", "rows"), [("LEFT", 2001), ("INNER", 1971)])
def test_bitcoin_quotes_start_after_the_first_trade(ask, kind, rows):
    assert ask(f"""
        SELECT count(*) FROM 'ticks/btcusdt-trades.parquet' t
        {kind} ASOF JOIN parquet.`ticks/btcusdt-quotes.parquet` q MATCH_CONDITION (t.timestamp >= q.timestamp)
    """) == (rows,)


def test_road_speed_meets_occupancy(ask):
    assert ask("""
        SELECT count(*), count(o.value), sum(o.value) FROM 'sensors/speed_6005.csv' s
        LEFT ASOF JOIN 'sensors/occupancy_6005.csv' o MATCH_CONDITION (s.timestamp >= o.timestamp)
    """) == (2500, 2380, pytest.approx(10_698.45))


def test_a_clock_that_steps_back_once(ask):
    assert ask("""
        WITH readings AS (SELECT * FROM 'sensors/machine_temperature_system_failure.csv')
        SELECT count(*), count_if(a.timestamp = b.timestamp)
        FROM readings a ASOF JOIN readings b MATCH_CONDITION (a.timestamp >= b.timestamp)
    """) == (22_695, 22_695)


def test_prometheus_counters(ask):
    assert ask("""
        SELECT count(*), count(step), sum(step) FILTER (WHERE metric = 'go_memstats_alloc_bytes_total')
        FROM (SELECT metric, counter_diff(value) OVER (PARTITION BY metric, labels ORDER BY ts) AS step
              FROM 'counters/prometheus-totals.parquet')
    """) == (398_914, 398_499, 3_441_798_608)


def test_prometheus_range_query(ask):
    assert ask("""
        SELECT count(DISTINCT series), count(*), sum(sample)
        FROM read_files('json/prometheus-range-query.json', format => 'text', wholetext => true),
             LATERAL JSON_TABLE(value, '$[*]' COLUMNS (
                 series FOR ORDINALITY, NESTED PATH '$.values[*]' COLUMNS (sample BIGINT PATH '$[1]')))
    """) == (9, 6839, 6466)
    assert ask("""
        SELECT count(DISTINCT metric), count(*), sum(sample[1]::bigint)
        FROM (SELECT metric, explode(values) AS sample FROM 'json/prometheus-range-query.json')
    """) == (9, 6839, 6466)
