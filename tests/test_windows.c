/* test_windows.c: random frames, lags and sorts, each against brute force.
 * Usage: test_windows [seed] */
#include "support.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 16, QUERIES_IN_ROUND = 14, SMALL_ROWS = 90, LARGE_ROWS = 9000, NONE = -1000000, UNBOUNDED = 1000000 };

static const char *const modes[] = {
    "",
    "hitherto.batchRows=3 hitherto.morselRows=5 hitherto.threads=4",
    "hitherto.batchRows=16 hitherto.morselRows=16 hitherto.threads=1",
    "hitherto.batchRows=4 hitherto.morselRows=8 hitherto.threads=2 hitherto.spillThreshold=4000",
};

typedef struct row {
    int id, key, time, value; /* the value may be NONE */
} row;

typedef enum function {
    SUM,
    REAL_SUM,
    COUNT,
    MINIMUM,
    MAXIMUM,
    LAST,
    COLLECTED,
    LAG,
    LEAD,
    COUNTER_DIFF,
    RANK,
    FUNCTION_COUNT
} function;

static const char *const calls[] = {
    "sum(v)",         "sum(double(v))",       "count(v)",        "min(lpad(v, 12, '0'))",
    "max(bigint(v))", "last(v) IGNORE NULLS", "collect_list(v)", "lag(v, 2)",
    "lead(v, 4)",     "counter_diff(v)",      "rank()",
};

typedef struct window {
    function called;
    bool is_range;
    int start, end; /* offsets from the row */
    bool is_partitioned, is_ordered;
} window;

static uint64_t state;

static int below(int bound) {
    return (int)test_draw(&state, (size_t)bound);
}

static int compare_rows(const void *first, const void *second) {
    const row *a = first, *b = second;
    if (a->key != b->key) return a->key - b->key;
    return a->time != b->time ? a->time - b->time : a->id - b->id;
}

/* Times rise strictly, rise with ties, rise until the last row, or are shuffled. */
static void create_table(hitherto_connection *connection, row *rows, int count, int keys, int disorder) {
    char *sql;
    size_t size;
    FILE *out = open_memstream(&sql, &size);
    int time = 0;
    fputs("CREATE TABLE t AS SELECT id, k, ts, int(v) AS v FROM VALUES ", out);
    for (int i = 0; i < count; i++) {
        time += (disorder != 1) + below(2);
        bool is_stray = disorder == 3 || (disorder == 2 && i + 1 == count);
        rows[i] = (row){i, below(keys), is_stray ? below(count) : time, below(5) ? below(1000) : NONE};
        fprintf(out, "%s(%d, %d, %d, ", i ? ", " : "", i, rows[i].key, rows[i].time);
        fprintf(out, rows[i].value == NONE ? "NULL)" : "%d)", rows[i].value);
    }
    fputs(" AS r(id, k, ts, v)", out);
    fclose(out);
    free(test_query(connection, sql, false, NULL));
    free(sql);
    qsort(rows, (size_t)count, sizeof *rows, compare_rows);
}

static int fold(function called, int result, int value) {
    if (value == NONE) return result;
    if (called == COLLECTED || called == COUNT) return result + 1;
    if (result == NONE || called == LAST) return value;
    if (called == SUM || called == REAL_SUM) return result + value;
    return (value < result) == (called == MINIMUM) ? value : result;
}

static int fold_frame(window w, const row *rows, int count, int at) {
    int result = w.called == COLLECTED || w.called == COUNT ? 0 : NONE;
    for (int i = 0; i < count; i++) {
        int distance = w.is_range ? rows[i].time - rows[at].time : i - at;
        if (distance > w.end) break;
        if (distance >= w.start) result = fold(w.called, result, rows[i].value);
    }
    return result;
}

/* `rows` are one partition. */
static int brute_force(window w, const row *rows, int count, int at) {
    int earlier = at - 1;
    switch (w.called) {
    case LAG: return at >= 2 ? rows[at - 2].value : NONE;
    case LEAD: return at + 4 < count ? rows[at + 4].value : NONE;
    case COUNTER_DIFF:
        while (earlier >= 0 && rows[earlier].value == NONE)
            earlier--;
        return earlier < 0 || rows[at].value < rows[earlier].value ? NONE : rows[at].value - rows[earlier].value;
    case RANK:
        while (earlier >= 0 && rows[earlier].time == rows[at].time)
            earlier--;
        return earlier + 2;
    default: return fold_frame(w, rows, count, at);
    }
}

static char *expected_answer(window w, const row *rows, int count) {
    char *answer;
    size_t size;
    FILE *out = open_memstream(&answer, &size);
    fputs("id: int, r: bigint", out);
    for (int start = 0, end = 0; start < count; start = end) {
        while (end < count && rows[end].key == rows[start].key)
            end++;
        for (int i = start; i < end; i++) {
            int result = brute_force(w, rows + start, end - start, i - start);
            fprintf(out, result == NONE ? "\n|%d|NULL|" : "\n|%d|%d|", rows[i].id, result);
        }
    }
    fclose(out);
    return answer;
}

static char *spell_bound(int offset) {
    const char *side = offset < 0 ? "PRECEDING" : "FOLLOWING";
    if (offset == 0) return test_format("CURRENT ROW");
    return abs(offset) == UNBOUNDED ? test_format("UNBOUNDED %s", side) : test_format("%d %s", abs(offset), side);
}

static char *spell_query(window w) {
    static const char *const around[FUNCTION_COUNT] = {[MINIMUM] = "int", [COLLECTED] = "size"};
    char *start = spell_bound(w.start), *end = spell_bound(w.end);
    char *frame = test_format("ORDER BY ts %s BETWEEN %s AND %s", w.is_range ? "RANGE" : "ROWS", start, end);
    const char *order = w.called < LAG ? frame : "ORDER BY ts";
    char *sql = test_format("SELECT id, bigint(%s(%s OVER (%s %s))) AS r FROM t ORDER BY k, ts",
                            around[w.called] ? around[w.called] : "", calls[w.called],
                            w.is_partitioned ? "PARTITION BY k" : "", w.is_ordered ? order : "");
    free(frame);
    free(start);
    free(end);
    return sql;
}

static window random_window(int reach) {
    window w = {(function)below(FUNCTION_COUNT), below(2), below(2 * reach) - reach};
    w.end = w.start + below(reach);
    if (below(3) == 0) w.start = -UNBOUNDED;
    if (below(6) == 0) w.end = UNBOUNDED;
    if (w.start == -UNBOUNDED && below(2)) w.end = 0;
    w.is_ordered = w.called >= LAST || below(6) > 0;
    if (!w.is_ordered) w = (window){w.called, .start = -UNBOUNDED, .end = UNBOUNDED};
    return w;
}

static void run_round(const char *mode, int count, int keys, int disorder) {
    hitherto_connection *connection = test_connect(mode);
    row *rows = calloc((size_t)count, sizeof *rows);
    create_table(connection, rows, count, keys, disorder);
    for (int i = 0; i < QUERIES_IN_ROUND; i++) {
        window w = random_window(count == LARGE_ROWS ? 300 : 12);
        if (count == LARGE_ROWS && w.called == COLLECTED) w.called = SUM; /* its results grow with the frame */
        w.is_partitioned = keys > 1;
        if (count == LARGE_ROWS && w.called < LAG && !w.is_ordered) continue; /* too slow by brute force */
        char *sql = spell_query(w), *expected = expected_answer(w, rows, count);
        char *got = test_query(connection, sql, false, NULL);
        test_expect(sql, expected, got);
        free(got);
        free(expected);
        free(sql);
    }
    free(rows);
    hitherto_close(connection);
}

int main(int argc, char **argv) {
    state = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    for (size_t mode = 0; mode < sizeof modes / sizeof *modes; mode++)
        for (int round = 0; round < ROUNDS; round++)
            run_round(modes[mode], 1 + below(SMALL_ROWS), 1 + round / 4, round % 4);
    run_round(modes[0], LARGE_ROWS, 3, 0);
    run_round(modes[0], LARGE_ROWS, 2, 3);
    return test_finish();
}
