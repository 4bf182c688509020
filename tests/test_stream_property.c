/* test_stream_property.c: each stateful operator gives on a stream what it gives in a batch, under seeded random
 * interleaving, disorder within the watermark, partitions, and restarts from saved state.
 * Usage: test_stream_property [first seed] [count] */
#include "support.h"

#include "api/api.h"
#include "exec/execute.h"
#include "format/stream_origin.h"
#include "stream/dataflow.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_CASES = 500, DELAY = 6, MOST_LANES = 3, TABLES = 2 };

#define L "l WATERMARK ts DELAY OF INTERVAL 6 SECONDS l"
#define R "r WATERMARK ts DELAY OF INTERVAL 6 SECONDS r"
#define BY_KEY "PARTITION BY k ORDER BY ts"
#define EVERY_AGGREGATE                                                                                                 \
    "count(*), sum(v), avg(v), min(s), max(v), first(s), last(v, true), max_by(s, v), min_by(v, s), max_by(id, v, 2), " \
    "collect_list(v), collect_set(s), approx_count_distinct(v), median(v), mode(v), percentile_approx(v, 0.5), "        \
    "round(stddev(v), 6), bit_xor(v), listagg(s), count(*) FILTER (WHERE v > 4), last(a), size(histogram_numeric(v, 3))"

typedef struct scenario {
    const char *sql; /* in update mode its first column tells the rows apart */
    output_mode mode;
    bool minds_arrival; /* so it cannot be split into partitions */
    bool minds_nulls;   /* a row without a time would be late */
} scenario;

static const scenario SCENARIOS[] = {
    {"SELECT window, k, " EVERY_AGGREGATE " FROM " L " GROUP BY window(ts, '10 seconds'), k", .minds_arrival = true},
    {"SELECT window, sum(v) FROM " L " GROUP BY window(ts, '9 seconds', '4 seconds', '1 second')"},
    {"SELECT ts, k, count(*) FROM " L " GROUP BY ts, k"},
    {"SELECT w, count(*) FROM (SELECT window(ts, '7 seconds') w FROM " L ") GROUP BY w"},
    {"SELECT window(w, '20 seconds'), max(n) FROM (SELECT window w, k, count(*) n FROM " L
     " GROUP BY window(ts, '5 seconds'), k) GROUP BY 1"},
    {"SELECT k, " EVERY_AGGREGATE " FROM " L " GROUP BY k", OUTPUT_UPDATE, .minds_arrival = true},
    {"SELECT concat(window.start, nvl(k, '')), sum(v) FROM " L " GROUP BY window(ts, '8 seconds'), k", OUTPUT_UPDATE},
    {"SELECT count(*), max(s) FROM l", OUTPUT_COMPLETE},
    {"SELECT k, sum(v) t FROM l GROUP BY k HAVING t > 3 ORDER BY t, k LIMIT 3", OUTPUT_COMPLETE},
    {"SELECT k, session_window, collect_list(id) FROM " L " GROUP BY k, session_window(ts, '4 seconds')",
     .minds_arrival = true},
    {"SELECT session_window, sum(v) FROM " L " GROUP BY session_window(ts, concat(nvl(v, 0) % 3, ' seconds'))"},
    {"SELECT k, session_window, max(s) FROM l GROUP BY k, session_window(ts, '3 seconds')", OUTPUT_COMPLETE},
    {"SELECT * FROM l DROP DUPLICATES (k, v)", .minds_arrival = true},
    {"SELECT * FROM " L " DROP DUPLICATES (k, ts)", .minds_arrival = true},
    {"SELECT DISTINCT k, v FROM (SELECT * FROM l UNION ALL SELECT * FROM r)"},
    {"SELECT window, count(*) FROM (SELECT * FROM " L " UNION ALL SELECT * FROM " R
     ") GROUP BY window(ts, '5 seconds')"},
    {"SELECT id, counter_diff(v) OVER w, lag(s, 2, 'none') OVER w, lag(a) IGNORE NULLS OVER w FROM " L
     " WINDOW w AS (" BY_KEY ")",
     .minds_nulls = true},
    {"SELECT id, sum(v) OVER w, max(s) OVER w, last(v, true) OVER w, rank() OVER w, dense_rank() OVER w, "
     "row_number() OVER w, count(*) FILTER (WHERE v > 2) OVER w, lag(v) OVER w FROM " L " WINDOW w AS (" BY_KEY ")",
     .minds_nulls = true},
    {"SELECT id, avg(v) OVER (" BY_KEY " ROWS 3 PRECEDING), collect_list(v) OVER (" BY_KEY
     " ROWS UNBOUNDED PRECEDING), "
     "min(v) OVER (" BY_KEY " RANGE BETWEEN INTERVAL 5 SECONDS PRECEDING AND INTERVAL 1 SECOND PRECEDING), "
     "sum(v) OVER (ORDER BY ts, v DESC) FROM " L,
     .minds_nulls = true},
    {"SELECT id, sum(v) OVER (PARTITION BY k, v % 3 ORDER BY ts RANGE INTERVAL 3 SECONDS PRECEDING), "
     "count(*) OVER (PARTITION BY v ORDER BY ts RANGE CURRENT ROW) FROM " L,
     .minds_nulls = true},
    {"SELECT * FROM " L " ORDER BY ts, id LIMIT 20 OFFSET 3", .minds_nulls = true},
    {"SELECT l.id, t.id FROM l JOIN t ON l.k = t.k AND l.v = t.v WHERE l.v IN (SELECT v FROM t)"},
    {"SELECT l.id, t.id FROM t RIGHT JOIN l ON l.k = t.k AND l.v > t.v + 6"},
    {"SELECT id, (SELECT max(t.id) FROM t WHERE t.v < l.v) FROM l LATERAL VIEW explode(a) AS e"},
    {"SELECT l.id, t.id FROM l LEFT ASOF JOIN t MATCH_CONDITION (l.ts < t.ts) ON l.k = t.k"},
    {"SELECT window, sum(p) FROM (SELECT l.ts, r.v p FROM " L " ASOF JOIN " R
     " MATCH_CONDITION (l.ts <= r.ts) ON l.k = r.k) GROUP BY window(ts, '10 seconds')"},
    {"SELECT l.id, r.id, counter_diff(r.v) OVER (ORDER BY l.ts, l.id) FROM " L " ASOF JOIN " R
     " MATCH_CONDITION (l.ts NEAREST r.ts) TOLERANCE INTERVAL 4 SECONDS ON l.k = r.k",
     .minds_nulls = true},
    {"SELECT l.id, bars.n FROM " L " LEFT ASOF JOIN (SELECT window_time(window) ts, k, count(*) n FROM " R
     " GROUP BY window(ts, '5 seconds'), k) bars MATCH_CONDITION (l.ts >= bars.ts) ON l.k = bars.k"},
};

static const char *const COMPARISONS[] = {">=", ">", "<=", "<", "NEAREST"};
static const char *const ON_TERMS[] = {
    "l.k = r.k",
    "l.k = r.k",
    "l.k = r.k",
    "true",
    "l.k <=> r.k",
    "l.v % 2 = r.v % 2",
    "l.v > 1",
    "r.v <> 3",
    "(l.v + r.v) % 3 = 0",
    "r.ts >= l.ts - INTERVAL 4 SECONDS",
    "r.ts < l.ts + INTERVAL 5 SECONDS",
    "r.ts < l.ts - INTERVAL 2 SECONDS",
};
static const char *const TIMES[] = {
    "timestamp_seconds(second)",
    "timestamp_seconds(second)",
    "CAST(timestamp_seconds(second) AS TIMESTAMP_NTZ)",
    "CAST(concat(timestamp_seconds(second), '.000000', pmod(hash(id), 2), '00') AS TIMESTAMP_LTZ(9))",
};
static const char *const SETTINGS[] = {
    "hitherto.threads=1",
    "hitherto.threads=3 hitherto.batchRows=3 hitherto.morselRows=7",
    "hitherto.threads=2 hitherto.batchRows=16 hitherto.morselRows=16 hitherto.optimizer.disabledRules=all",
};

typedef struct trial {
    uint64_t random;
    hitherto_connection *connection;
    scenario what;
    size_t lanes, row_counts[TABLES];
    hitherto_result *live, *batch;
    char *got, *expected;
} trial;

static size_t pick(trial *t, size_t choices) {
    t->random = t->random * 6364136223846793005U + 1442695040888963407U;
    return (t->random >> 33) % choices;
}

#define PICK(t, array) (array)[pick(t, COUNT_OF(array))]

static hitherto_result *run_sql(const trial *t, char *sql_take) {
    hitherto_result *result;
    hitherto_error *failure = hitherto_sql(t->connection, sql_take, strlen(sql_take), &result);
    if (failure) {
        puts(failure->message);
        exit(EXIT_FAILURE);
    }
    free(sql_take);
    return result;
}

/* No row is as much as the delay behind an earlier one. The table is in the order in which ties are broken. */
static void create_table(trial *t, const char *name, size_t rows, const char *time) {
    size_t seed = pick(t, 1000000), keys = 1 + pick(t, 6), rows_per_second = 1 + pick(t, 4),
           jitter = 1 + pick(t, DELAY - 1);
    hitherto_result_free(run_sql(
        t, test_format("CREATE TABLE %s AS SELECT id, pmod(hash(id, %zu), %zu) lane, "
                       "nullif(concat('key', pmod(hash(id, %zu, 1), %zu)), 'key2') k, "
                       "CASE WHEN %d > 0 OR pmod(hash(id, %zu, 2), 20) > 0 THEN %s END ts, v, concat('s', v) s, "
                       "CASE WHEN v > 2 THEN array(v, id) END a "
                       "FROM (SELECT id, nullif(pmod(hash(id, %zu, 3), 10), 9) v, "
                       "id DIV %zu - 20 - pmod(hash(id, %zu, 4), %zu) second FROM range(%zu)) ORDER BY lane, id",
                       name, seed, t->lanes, seed, keys, t->what.minds_nulls, seed, time, seed, rows_per_second, seed,
                       jitter, rows)));
}

static char *random_join(trial *t) {
    const char *first = PICK(t, ON_TERMS), *second = pick(t, 2) ? PICK(t, ON_TERMS) : "true";
    const char *kind = pick(t, 2) ? "LEFT" : "INNER", *comparison = PICK(t, COMPARISONS);
    return test_format("SELECT l.id, l.a, r.id, r.s, r.a FROM " L " %s ASOF JOIN " R
                       " MATCH_CONDITION (l.ts %s r.ts) %s ON %s AND %s",
                       kind, comparison, pick(t, 3) ? "" : "TOLERANCE INTERVAL 3 SECONDS", first, second);
}

static table *table_named(const trial *t, size_t index) {
    return catalog_find_exactly(&t->connection->catalog, STR("default"), index ? STR("r") : STR("l"))->table;
}

/* The same text is bound as a stream while the tables are marked as streams. */
static void bind_both_ways(trial *t) {
    static const stream_origin ORIGIN = {0};
    for (size_t is_live = 0; is_live < 2; is_live++) {
        for (size_t i = 0; i < TABLES; i++)
            table_named(t, i)->stream = is_live ? &ORIGIN : NULL;
        *(is_live ? &t->live : &t->batch) =
            run_sql(t, test_format("SELECT CAST(struct(*) AS STRING) FROM (%s)", t->what.sql));
    }
}

typedef struct collector {
    dataflow_output base;
    arena *scope;
    output_mode mode;
    str_list rows;
    atomic_size_t late_rows;
} collector;

static bool has_same_key(str a, str b) {
    size_t size = strcspn(a.data, ",");
    return b.size > size && memcmp(a.data, b.data, size + 1) == 0;
}

static status collect_rows(ctx *cx, dataflow_output *self, flow *rows) {
    collector *all = (collector *)self;
    row_store store;
    TRY(store_collect(cx, all->scope, rows, &store));
    if (all->mode == OUTPUT_COMPLETE) all->rows.count = 0;
    for (const batch *next = store.batches.items; next < store.batches.items + store.batches.count; next++) {
        for (size_t i = 0; i < next->count; i++) {
            str row;
            size_t place = 0;
            TRY(str_copy(all->scope, vector_str(next->columns, i), &row));
            while (place < all->rows.count &&
                   (all->mode != OUTPUT_UPDATE || !has_same_key(row, all->rows.items[place])))
                place++;
            if (place == all->rows.count) TRY(PUSH(all->scope, &all->rows, row));
            all->rows.items[place] = row;
        }
    }
    return OK;
}

static status count_late(ctx *cx, dataflow_output *self, column_list columns, const batch *rows) {
    (void)cx;
    (void)columns;
    ((collector *)self)->late_rows += rows->count;
    return OK;
}

static int compare_rows(const void *first, const void *second) {
    return str_compare(*(const str *)first, *(const str *)second);
}

static status list_rows(collector *all, char **out) {
    text lines = {.scope = all->scope};
    str listed;
    if (all->rows.count) qsort(all->rows.items, all->rows.count, sizeof(str), compare_rows);
    for (size_t i = 0; i < all->rows.count; i++)
        text_format(&lines, "%.*s\n", STR_ARGS(all->rows.items[i]));
    text_format(&lines, "%zu late", (size_t)all->late_rows);
    TRY(text_finish(&lines, &listed));
    *out = strdup(listed.data);
    return OK;
}

/* One lane of one input. Its rows are those of the table, with the id and the lane added after the scan's fields. */
static status read_part(ctx *cx, arena *scope, const plan *scan, size_t lane, size_t first, size_t end, flow **out) {
    scan_request request = {0};
    for (size_t i = 0; i < scan->scan.fields.count; i++)
        TRY(PUSH(scope, &request.fields, scan->scan.fields.items[i]));
    TRY(PUSH(scope, &request.fields, 0));
    TRY(PUSH(scope, &request.fields, 1));
    row_store all;
    batch_list picked = {0};
    TRY(scan->table->scan(cx, scope, scan->table, &request, out));
    TRY(store_collect(cx, scope, *out, &all));
    for (size_t i = 0; i < all.batches.count; i++) {
        batch rows = all.batches.items[i];
        uint32_t *wanted;
        size_t count = 0;
        rows.width -= 2;
        TRY(ALLOCATE(scope, wanted, rows.count));
        for (uint32_t row = 0; row < rows.count; row++) {
            size_t id = (size_t)vector_scalar(&rows.columns[rows.width], row).integer;
            size_t its_lane = (size_t)vector_scalar(&rows.columns[rows.width + 1], row).integer;
            if (its_lane == lane && id >= first && id < end) wanted[count++] = row;
        }
        TRY(batch_take(scope, &rows, wanted, count, &rows));
        if (count) TRY(PUSH(scope, &picked, rows));
    }
    TRY(store_create(cx, scope, picked, &all));
    return store_scan(cx, scope, &all, out);
}

/* Rows go on arriving while state is saved. A restart then goes back to where the saving began. */
typedef struct save_point {
    bool is_begun;
    state_table_list state;
    size_t sent[TABLES][MOST_LANES];
    str_list rows;
} save_point;

typedef struct replay {
    trial *t;
    dataflow_options options;
    arena *homes; /* two, which the dataflow moves between as it restarts */
    size_t restarts, most_rows;
    dataflow *flow;
    save_point saved;
    size_t sent[TABLES][MOST_LANES];
} replay;

static size_t rows_of(const replay *r, size_t input) {
    return r->t->row_counts[r->flow->inputs.items[input].scan->table == table_named(r->t, 1)];
}

static status start(ctx *cx, replay *r) {
    arena *home = &r->homes[r->restarts % 2], *old = &r->homes[++r->restarts % 2];
    state_table_list saved = r->saved.state;
    TRY(dataflow_create(cx, home, r->t->live->plan, r->options, &r->flow));
    if (saved.count) TRY(dataflow_restore(cx, r->flow, saved));
    arena_free(old);
    for (size_t input = 0; input < r->flow->inputs.count; input++)
        for (size_t lane = 0; lane < r->t->lanes; lane++)
            TRY(PUSH(home, &r->flow->inputs.items[input].partitions, PARTITION_ACTIVE));
    return OK;
}

/* Only in real time may one partition run ahead of another. */
static status choose_arrivals(ctx *cx, arena *scope, replay *r, arrival_list *out, bool *is_last) {
    *is_last = true;
    for (size_t input = 0; input < r->flow->inputs.count; input++) {
        dataflow_input *next = &r->flow->inputs.items[input];
        for (size_t lane = 0, more = 0; lane < r->t->lanes; lane++) {
            if (lane == 0 || r->options.real_time) more = pick(r->t, 3) ? pick(r->t, r->most_rows + 1) : 0;
            size_t *sent = &r->sent[input][lane];
            arrival rows = {input, lane};
            TRY(read_part(cx, scope, next->scan, lane, *sent, *sent + more, &rows.rows));
            TRY(PUSH(scope, out, rows));
            *sent += more;
            if (*sent >= rows_of(r, input))
                next->partitions.items[lane] = PARTITION_ENDED;
            else
                *is_last = false;
        }
    }
    return OK;
}

static bool has_ended_input(const replay *r) {
    for (size_t input = 0; input < r->flow->inputs.count; input++)
        for (size_t lane = 0; lane < r->t->lanes; lane++)
            if (r->sent[input][lane] >= rows_of(r, input)) return true;
    return false;
}

static status sometimes_restart(ctx *cx, replay *r, collector *live) {
    save_point *saved = &r->saved;
    if (!saved->is_begun) {
        if (pick(r->t, 8) > 0 || has_ended_input(r)) return OK;
        *saved = (save_point){true};
        memcpy(saved->sent, r->sent, sizeof r->sent);
        for (size_t i = 0; i < live->rows.count; i++)
            TRY(PUSH(live->scope, &saved->rows, live->rows.items[i]));
        TRY(dataflow_start_saving(cx, r->flow, &r->homes[(r->restarts + 1) % 2], &saved->state));
    }
    bool is_whole;
    TRY(dataflow_save_more(cx, r->flow, pick(r->t, 2) ? 1 : 50, &is_whole));
    if (!is_whole) return OK;
    saved->is_begun = false;
    memcpy(r->sent, saved->sent, sizeof r->sent);
    live->rows = saved->rows;
    return start(cx, r);
}

static status run_trial(ctx *cx, arena *scope, void *argument) {
    trial *t = argument;
    collector live = {{collect_rows, count_late}, scope, t->what.mode}, whole = {.scope = scope};
    replay r = {t, {t->what.mode, pick(t, 2)}, .most_rows = pick(t, 2) ? 3 : 40};
    arena *step;
    TRY(arena_children(scope, 2, &r.homes));
    TRY(arena_children(scope, 1, &step));
    TRY(start(cx, &r));
    for (bool is_last = false; !is_last; arena_free(step)) {
        arrival_list arrivals = {0};
        TRY(sometimes_restart(cx, &r, &live));
        TRY(choose_arrivals(cx, step, &r, &arrivals, &is_last));
        TRY(dataflow_step(cx, r.flow, arrivals, 0, &live.base));
    }
    flow *rows;
    for (size_t i = 0; i < TABLES; i++)
        table_named(t, i)->stream = NULL;
    TRY(open_plan(&(execution){cx, scope}, t->batch->plan, &rows));
    TRY(collect_rows(cx, &whole.base, rows));
    TRY(list_rows(&live, &t->got));
    return list_rows(&whole, &t->expected);
}

static void check_seed(size_t seed) {
    trial t = {seed * 0x9E3779B97F4A7C15U};
    const char *time = PICK(&t, TIMES), *settings = PICK(&t, SETTINGS);
    char *join = seed % 2 ? random_join(&t) : NULL;
    t.what = join ? (scenario){join} : SCENARIOS[seed / 2 % COUNT_OF(SCENARIOS)];
    t.connection = test_connect(settings);
    t.lanes = t.what.minds_arrival ? 1 : 1 + pick(&t, MOST_LANES);
    for (size_t i = 0; i < TABLES; i++)
        create_table(&t, i ? "r" : "l", t.row_counts[i] = pick(&t, 120), time);
    create_table(&t, "t", pick(&t, 30), time);
    bind_both_ways(&t);
    hitherto_error *failure = api_call(t.connection, NULL, run_trial, &t);
    char *label = test_format("seed %zu: %s: %s: %s", seed, settings, time, t.what.sql);
    test_expect(label, failure ? "no error" : t.expected, failure ? failure->message : t.got);
    hitherto_error_free(failure);
    hitherto_result_free(t.live);
    hitherto_result_free(t.batch);
    hitherto_close(t.connection);
    free(label);
    free(join);
    free(t.got);
    free(t.expected);
}

int main(int argc, char **argv) {
    size_t first = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    size_t count = argc > 2 ? strtoul(argv[2], NULL, 10) : DEFAULT_CASES;
    for (size_t seed = first; seed < first + count; seed++)
        check_seed(seed);
    return test_finish();
}
