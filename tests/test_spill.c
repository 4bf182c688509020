/* test_spill.c: an operator that spills gives the rows, in the order, that it gives in memory; it keeps to a real
 * memory limit; and it leaves nothing behind, even when the disk fails it. */
#include "api/api.h"
#include "support.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* Half of the rows have one key, a few have none, and times tie. `big` is a time that has no 64-bit code. */
#define DRAW(salt, count) "pmod(xxhash64(id, %1$d, " #salt "), " #count ")"
static const char table_sql[] =
    "CREATE OR REPLACE TABLE %2$s AS SELECT *, concat('symbol number ', k) AS s, CAST(t AS DECIMAL(30, 0)) AS big,"
    " CASE WHEN v %% 3 > 0 THEN array(named_struct('m', map(string(v), k), 'n', array(t, NULL))) END AS nested FROM ("
    "SELECT id, CASE WHEN " DRAW(1, 2) " = 0 THEN 7 WHEN " DRAW(2, 12) " > 0 THEN " DRAW(
        3, 25) " END AS k,"
               " CASE WHEN " DRAW(4, 5) " = 0 THEN 50 WHEN " DRAW(5, 15) " > 0 THEN " DRAW(
                   6, 120) " END AS t,"
                           " CASE WHEN " DRAW(7, 3) " > 0 THEN " DRAW(8, 40) " END AS v FROM range(%3$d))";

#define ASOF(kind, match) "SELECT l.id, l.nested, r.id, r.s FROM l " kind " ASOF JOIN r MATCH_CONDITION " match
#define FRAMED(frame)                                                                                                  \
    "sum(v) OVER (%1$s " frame "), first(v) OVER (%1$s " frame "), last(s, true) OVER (%1$s " frame ")"

static const char *const ordered_queries[] = {
    ASOF("LEFT", "(l.t >= r.t) ON l.k = r.k"),
    ASOF("", "(l.t > r.t) ON l.s <=> r.s"),
    ASOF("LEFT", "(l.t <= r.t) ON l.k + 1 = r.k + 1 AND l.v > 5"),
    ASOF("LEFT", "(l.t < r.t)"),
    ASOF("LEFT", "(l.t >= r.t) ON l.k = r.k AND l.t - r.t < 3"),
    ASOF("LEFT", "(l.t >= r.t) ON l.k = r.k AND l.v + 30 < r.v"),
    ASOF("", "(l.t <= r.t) ON r.t > l.t + 20"),
    ASOF("LEFT", "(l.big >= r.big) ON l.k = r.k"),
    ASOF("LEFT", "((l.t, l.s) < (r.t, r.s))"),
    ASOF("LEFT", "(timestamp_micros(l.t) >= timestamp_nanos(r.t * 300)) ON l.k = r.k"),
    ASOF("LEFT", "(timestamp_nanos(l.t * 300) < timestamp_micros(r.t))"),
    ASOF("LEFT", "(l.t NEAREST r.t) ON l.k = r.k"),
    ASOF("LEFT", "(l.t * 3 NEAREST r.t * 5)"),
    ASOF("LEFT", "(l.t NEAREST r.t) ON l.k = r.k AND l.v + 25 < r.v"),
    "SELECT id, nested FROM l ORDER BY k DESC, t NULLS LAST",
    "SELECT id FROM l ORDER BY s, big DESC NULLS FIRST, array(v)",
    "SELECT id FROM l ORDER BY k LIMIT 200 OFFSET 30",
    "SELECT id, s FROM l LIMIT 150 OFFSET 100",
    "SELECT id, l.k IN (SELECT k FROM r WHERE r.v = l.v + 20), (SELECT count(*) FROM r WHERE r.t < l.id) FROM l",
    "SELECT id, (SELECT r.s FROM r WHERE r.id = l.t), (SELECT r.id FROM r WHERE r.id * 2 = l.id + r.id * 0) FROM l",
    "SELECT id, (SELECT r.id FROM r WHERE r.k = l.k) FROM l",
    "SELECT id FROM l WHERE t NOT IN (SELECT id * 2 FROM r)",
    "SELECT count(DISTINCT t), count(DISTINCT k, v) FILTER (WHERE id > 9), collect_list(DISTINCT s), median(v) FROM l",
    "WITH c AS (SELECT *, rand(1) AS x FROM l) SELECT id, nested FROM c UNION ALL SELECT t, nested FROM c",
};

static const char *const window_calls[] = {
    "row_number() OVER w, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w, ntile(7) OVER w",
    "lag(nested) OVER w, lead(v, 20, -1) OVER w, lag(v, 9) IGNORE NULLS OVER w, counter_diff(v) OVER w",
    "sum(v) OVER w, max(s) FILTER (WHERE v > 3) OVER w, nth_value(v, 30) IGNORE NULLS OVER w, size(collect_set(v) OVER w)",
    FRAMED("ROWS UNBOUNDED PRECEDING") ", sum(v / 7) OVER (%1$s ROWS UNBOUNDED PRECEDING)",
    FRAMED("ROWS BETWEEN 11 PRECEDING AND 6 FOLLOWING") ", nth_value(v, 3) OVER (%1$s ROWS 8 PRECEDING)",
    FRAMED("ROWS BETWEEN 9 FOLLOWING AND UNBOUNDED FOLLOWING"),
    FRAMED("ROWS BETWEEN UNBOUNDED PRECEDING AND 9 PRECEDING"),
    FRAMED(
        "RANGE BETWEEN 9 PRECEDING AND 4 PRECEDING") ", percentile(v, 0.5) OVER (%1$s RANGE BETWEEN 2 PRECEDING AND 9 FOLLOWING)",
    FRAMED("RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"),
    FRAMED("ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING") ", hash(collect_list(v) OVER (PARTITION BY k))",
};

static const char *const windows[] = {"PARTITION BY s ORDER BY t", "ORDER BY t DESC"};

static const char *const unordered_queries[] = {
    "SELECT k, t, count(*), first(id), last(s), min(string(v)), max_by(id, v) FROM l GROUP BY k, t",
    "SELECT id % 90, first(v), last(v, true), last(nested) FROM l GROUP BY 1",
    "SELECT s, count(DISTINCT t), sum(DISTINCT v), collect_list(id), first(v), percentile(v, 0.3) FROM l GROUP BY s",
    "SELECT id % 70, first(b), last(b) FROM (SELECT l.id, r.id AS b FROM l ASOF JOIN r MATCH_CONDITION (l.t < r.t)) GROUP BY 1",
    "SELECT count(*), sum(r.v) FROM l ASOF JOIN r MATCH_CONDITION (l.t >= r.t) USING (k)",
    "SELECT DISTINCT array(k, v) FROM l",
    "SELECT l.id, r.id, r.nested FROM l FULL JOIN r ON l.s = r.s AND l.v = r.v + r.t",
    "SELECT l.id, r.id FROM l RIGHT JOIN r ON l.k <=> r.k AND l.id < r.t - 100",
    "SELECT l.id, r.id FROM l LEFT JOIN r ON l.id BETWEEN r.id + 1 AND r.v",
    "SELECT count(*), sum(l.id * r.id) FROM l JOIN r USING (k)",
    "SELECT id FROM l SEMI JOIN r ON l.k = r.k AND l.t = r.id",
    "SELECT id FROM l ANTI JOIN r ON l.k = r.k AND l.v < r.v - 20",
    "SELECT s, t FROM l EXCEPT ALL SELECT s, t FROM r",
};

static const char *const spilling_modes[] = {
    "hitherto.threads=3 hitherto.batchRows=4 hitherto.morselRows=8 hitherto.spillThreshold=3000",
    "hitherto.threads=1 hitherto.batchRows=16 hitherto.morselRows=50 hitherto.spillThreshold=16000",
};

static void expect_answer(hitherto_connection *connection, const char *sql, const char *expected) {
    char *got = test_query(connection, sql, false, NULL);
    test_expect(sql, expected, got);
    free(got);
}

static void compare(hitherto_connection **both, const char *sql, bool sort_rows) {
    char *message, *expected = test_query(both[0], sql, sort_rows, &message);
    if (message && !strstr(message, "SCALAR_SUBQUERY_TOO_MANY_ROWS")) test_expect(sql, "an answer", message);
    char *got = test_query(both[1], sql, sort_rows, NULL);
    test_expect(sql, expected, got);
    free(message);
    free(expected);
    free(got);
}

static void test_same_answers(const char *mode, int seed) {
    hitherto_connection *both[] = {test_connect(""), test_connect(mode)};
    for (int i = 0; i < 4; i++) {
        char *sql = test_format(table_sql, 2 * seed + i / 2, i / 2 ? "r" : "l", i / 2 ? 400 : 300);
        expect_answer(both[i % 2], sql, "");
        free(sql);
    }
    for (size_t i = 0; i < COUNT_OF(ordered_queries); i++)
        compare(both, ordered_queries[i], false);
    for (size_t i = 0; i < COUNT_OF(unordered_queries); i++)
        compare(both, unordered_queries[i], true);
    for (size_t i = 0; i < COUNT_OF(window_calls) * COUNT_OF(windows); i++) {
        const char *window = windows[i % COUNT_OF(windows)];
        char *calls = test_format(window_calls[i / COUNT_OF(windows)], window);
        char *sql = test_format("SELECT id, %s FROM l WINDOW w AS (%s)", calls, window);
        compare(both, sql, false);
        free(calls);
        free(sql);
    }
    hitherto_close(both[0]);
    hitherto_close(both[1]);
}

/* Each holds more than twice the limit if it does not spill. */
#define WIDE "(SELECT id, id * 7919 % 100003 AS t, id % 2 AS k, lpad(id, 600, 'x') AS s FROM range(100003))"
static const char *const large_queries[] = {
    "SELECT last(id), max(length(s)) FROM (SELECT * FROM " WIDE " ORDER BY t)",
    "SELECT count(*), max(n), max(length(s)) FROM (SELECT s, count(*) AS n FROM " WIDE " GROUP BY s)",
    "SELECT count(DISTINCT s) FROM " WIDE,
    "SELECT sum(crc32(p) % n) FROM (SELECT lag(s) OVER w AS p, rank() OVER w AS n FROM " WIDE
    " WINDOW w AS (ORDER BY t))",
    "SELECT sum(crc32(l.s || r.s)) FROM " WIDE " l JOIN " WIDE " r ON l.id = r.t",
    "SELECT sum(crc32(l.s || r.s)) FROM " WIDE " l ASOF JOIN " WIDE " r MATCH_CONDITION (l.t > r.t) USING (k)",
};

static size_t count_descriptors(void) {
    glob_t found = {0};
    glob("/proc/self/fd/*", 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void expect_mention(hitherto_connection *connection, const char *query, const char *words, bool wanted) {
    char *sql = test_format("EXPLAIN ANALYZE %s", query), *plan = test_query(connection, sql, false, NULL);
    test_expect(words, plan, (strstr(plan, words) != NULL) == wanted ? plan : "the opposite");
    free(plan);
    free(sql);
}

static void test_limit_and_disk(const char *folder) {
    char *settings = test_format("hitherto.memoryLimit=28MB hitherto.batchRows=256 hitherto.spillFolder=%s", folder);
    hitherto_connection *both[] = {test_connect(""), test_connect(settings)}, *limited = both[1];
    size_t descriptors = count_descriptors(), used = memory_used(limited->shared.budget);
    for (size_t i = 0; i < COUNT_OF(large_queries); i++)
        compare(both, large_queries[i], false);

    struct rlimit usual, small;
    getrlimit(RLIMIT_FSIZE, &usual);
    small = (struct rlimit){1 << 20, usual.rlim_max};
    (void)signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    char *full = test_query(limited, large_queries[0], false, NULL);
    setrlimit(RLIMIT_FSIZE, &usual);
    test_expect("a full disk", "error OUT_OF_DISK", full);
    test_expect("memory is given back", "yes", memory_used(limited->shared.budget) == used ? "yes" : "no");
    test_expect("files are closed", "yes", count_descriptors() == descriptors ? "yes" : "no");
    test_expect("the folder is empty", "yes", rmdir(folder) == 0 ? "yes" : "no");
    expect_answer(limited, large_queries[0], "error OUT_OF_DISK");
    compare(both, "SELECT count(DISTINCT id) FROM range(10)", false);
    free(full);
    free(settings);
    hitherto_close(both[0]);
    hitherto_close(both[1]);
}

static void test_explain(void) {
#define RANKED "(SELECT rank() OVER (PARTITION BY id % 9 ORDER BY id) AS n FROM range(200))"
    hitherto_connection *connection = test_connect(spilling_modes[0]);
    expect_mention(connection, "SELECT * FROM " RANKED, "MB spilled", true);
    expect_mention(connection, "SELECT first(n) FROM " RANKED, "order restored", true);
    expect_mention(connection, "SELECT max(n) FROM " RANKED, "order restored", false);
    hitherto_close(connection);
}

int main(void) {
    char folder[] = "/tmp/hitherto-test-XXXXXX";
    if (!mkdtemp(folder)) abort();
    for (int seed = 0; seed < 2; seed++)
        test_same_answers(spilling_modes[seed % COUNT_OF(spilling_modes)], seed);
    test_limit_and_disk(folder);
    test_explain();
    return test_finish();
}
