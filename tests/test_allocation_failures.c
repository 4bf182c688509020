/* test_allocation_failures.c: fails each allocation of a statement in turn. The statement must give its answer or
 * OUT_OF_MEMORY, give back all the memory that it took, and leave the connection working. */
#include "api/api.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const set_up[] = {
    "CREATE TABLE trades AS SELECT id * 7 % 3000 AS t, concat('s', id % 40) AS symbol, id AS n FROM range(3000)",
    "CREATE TABLE quotes AS SELECT id AS t, concat('s', id % 37) AS symbol, id / 4 AS bid FROM range(3000)",
    "CREATE TEMP VIEW nested AS SELECT n, array(n, NULL, t) AS a, map(symbol, struct(t, n)) AS m FROM trades",
};

static const char *const queries[] = {
    "SELECT upper(symbol), n * 1.5, date_add(DATE '2026-01-01', int(n)) FROM trades WHERE symbol LIKE '%7'",
    "SELECT regexp_replace(symbol, '[0-9]+', repeat('x', 500)) FROM trades LIMIT 40",
    "SELECT count(*), sum(bid) FROM trades l LEFT ASOF JOIN quotes r MATCH_CONDITION (l.t >= r.t) USING (symbol)",
    "SELECT count(*), sum(bid) FROM trades l ASOF JOIN quotes r MATCH_CONDITION (l.t < r.t) ON l.n % 5 < r.t % 9",
    "SELECT symbol, count(DISTINCT t), max(n), percentile(n, 0.5), size(collect_list(n)) FROM trades GROUP BY symbol",
    "SELECT count(*), sum(n) FROM trades FULL JOIN quotes USING (symbol, t)",
    "SELECT * FROM trades ORDER BY symbol DESC, t LIMIT 5 OFFSET 2500",
    "SELECT sum(d) FROM (SELECT n - lag(n) OVER (PARTITION BY symbol ORDER BY t) AS d FROM trades)",
    "SELECT sum(x), max(size(m)) FROM nested LATERAL VIEW explode(transform(a, v -> v + 1)) AS x",
    "SELECT count(*) FROM trades l WHERE n > (SELECT avg(bid) FROM quotes r WHERE r.symbol = l.symbol)",
    "SELECT symbol FROM trades EXCEPT SELECT symbol FROM quotes",
    "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 5) SELECT * FROM r",
    "SELECT max(to_json(parse_json(to_json(m)))) FROM nested",
    "DESCRIBE nested",
};

static const char *const spilling_queries[] = {
    "SELECT * FROM few l LEFT ASOF JOIN few r MATCH_CONDITION (l.t > r.t) USING (symbol)",
    "SELECT count(*) FROM few l LEFT JOIN few r ON l.t < r.t",
    "SELECT symbol, count(DISTINCT t), first(t) FROM few GROUP BY symbol",
    "SELECT t, last(symbol) FROM few GROUP BY t",
    "SELECT t, rank() OVER w, sum(t) OVER w FROM few WINDOW w AS (ORDER BY t)",
};

static const char *const modes[] = {
    "hitherto.threads=1",
    "hitherto.threads=3 hitherto.morselRows=500 hitherto.batchRows=250 hitherto.asof.method=partition",
};

/* Gives the answer, or "error CLASS", for the caller to free. */
typedef char *(*attempt)(hitherto_connection *connection, const char *sql);

static char *show(hitherto_connection *connection, const char *sql) {
    return test_query(connection, sql, true, NULL);
}

static char *error_or(hitherto_error *error, char *answer) {
    if (!error) return answer;
    free(answer);
    answer = test_format("error %s", error->error_class);
    hitherto_error_free(error);
    return answer;
}

static bool append_text(void *out, const char *text, size_t size) {
    return fwrite(text, 1, size, out) == size;
}

static char *write_json(hitherto_connection *connection, const char *sql) {
    char *lines;
    size_t size;
    FILE *out = open_memstream(&lines, &size);
    hitherto_result *result;
    hitherto_error *error = hitherto_sql(connection, sql, strlen(sql), &result);
    if (!error) error = hitherto_write(result, HITHERTO_JSON, append_text, out);
    hitherto_result_free(result);
    (void)fclose(out);
    return error_or(error, lines);
}

static char *show_and_drop_copy(hitherto_connection *connection, hitherto_error *error) {
    char *answer = error ? error_or(error, NULL) : show(connection, "SELECT count(*), max(string(m)) FROM copy");
    memory_fail_after(connection->shared.budget, 0);
    free(show(connection, "DROP TABLE IF EXISTS copy"));
    return answer;
}

static char *copy_through_arrow(hitherto_connection *connection, const char *sql) {
    hitherto_result *result;
    struct ArrowArrayStream stream;
    hitherto_error *error = hitherto_sql(connection, sql, strlen(sql), &result);
    if (!error) error = hitherto_read(result, HITHERTO_READ_AT_ONCE, &stream);
    if (!error) error = hitherto_register(connection, "copy", &stream);
    hitherto_result_free(result);
    return show_and_drop_copy(connection, error);
}

static char *copy_by_command(hitherto_connection *connection, const char *sql) {
    hitherto_result *result;
    hitherto_error *error = hitherto_sql(connection, sql, strlen(sql), &result);
    hitherto_result_free(result);
    return show_and_drop_copy(connection, error);
}

/* An attempt may survive a failed allocation, so only a long run of answers shows that none is left to fail. */
static void fail_each_allocation(hitherto_connection *connection, attempt run, const char *sql) {
    enum { ANSWERS_IN_A_ROW = 8 };
    memory *budget = connection->shared.budget;
    char *expected = run(connection, sql);
    test_expect(sql, "an answer", strncmp(expected, "error", strlen("error")) == 0 ? expected : "an answer");
    size_t used = memory_used(budget), refusals = 0;
    for (size_t countdown = 1, answers = 0; answers < ANSWERS_IN_A_ROW; countdown++) {
        memory_fail_after(budget, countdown);
        char *got = run(connection, sql);
        memory_fail_after(budget, 0);
        bool refused = strcmp(got, "error OUT_OF_MEMORY") == 0;
        refusals += refused;
        answers = refused ? 0 : answers + 1;
        if (!refused) test_expect(sql, expected, got);
        test_expect(sql, "no leak", memory_used(budget) == used ? "no leak" : "a leak");
        used = memory_used(budget);
        free(got);
    }
    test_expect(sql, "refused at times", refusals > 0 ? "refused at times" : "never refused");
    free(expected);
}

int main(void) {
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        hitherto_connection *connection = test_connect(modes[mode]);
        for (size_t i = 0; i < COUNT_OF(set_up); i++)
            free(show(connection, set_up[i]));
        for (size_t i = 0; i < COUNT_OF(queries); i++)
            fail_each_allocation(connection, show, queries[i]);
        fail_each_allocation(connection, write_json, "SELECT * FROM nested");
        fail_each_allocation(connection, copy_through_arrow, "SELECT * FROM nested");
        fail_each_allocation(connection, copy_by_command, "CREATE TABLE copy AS SELECT *, string(n) AS s FROM nested");
        hitherto_close(connection);
    }
    hitherto_connection *spilling =
        test_connect("hitherto.threads=2 hitherto.morselRows=20 hitherto.batchRows=10 hitherto.spillThreshold=2000");
    free(show(spilling, "CREATE TABLE few AS SELECT id * 7 % 50 AS t, string(id % 9 = 0) AS symbol FROM range(60)"));
    for (size_t i = 0; i < COUNT_OF(spilling_queries); i++)
        fail_each_allocation(spilling, show, spilling_queries[i]);
    hitherto_close(spilling);
    return test_finish();
}
