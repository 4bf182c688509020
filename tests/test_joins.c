/* test_joins.c: random joins and subqueries, each against a spelling that can only run as a nested loop.
 * Usage: test_joins [seed] */
#include "support.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 30, QUERIES_IN_ROUND = 24 };

static const char *const modes[] = {
    "",
    "hitherto.batchRows=3 hitherto.morselRows=5 hitherto.threads=4",
    "hitherto.batchRows=16 hitherto.morselRows=16 hitherto.threads=1",
    "hitherto.batchRows=4 hitherto.morselRows=8 hitherto.threads=2 hitherto.spillThreshold=1500",
};

static const char *const terms[] = {
    "l.k = r.k",
    "l.k <=> r.k",
    "l.wide = r.wide",
    "l.s = r.s",
    "l.s <=> r.s",
    "l.d = r.d",
    "l.t = r.t",
    "l.id = r.id",
    "l.k + 1 = r.t",
    "l.t < r.t",
    "l.t >= r.t",
    "l.d <= r.d",
    "l.s > r.s",
    "l.t BETWEEN r.t AND r.t + r.k",
    "r.t BETWEEN l.t - 3 AND l.t",
    "l.t + l.k > r.t AND r.t + r.k > l.t",
    "l.t <> r.t",
    "abs(l.t - r.t) <= 2",
    "l.t - r.t BETWEEN -1 AND 4",
    "3 < r.t - l.t",
    "datediff(date_from_unix_date(l.t), date_from_unix_date(r.t)) BETWEEN 0 AND 2",
    "(l.k = r.k AND l.t > 9 OR r.t < 9 AND l.k = r.k)",
    "timestamp_seconds(l.t) - timestamp_seconds(r.t) < INTERVAL 3 SECONDS",
    "l.t > 5",
    "r.k IS NOT NULL",
    "(l.k = r.k OR l.t = r.t)",
    "r.k <> 0 AND l.t > 12 / r.k",
    "l.k <> 0 AND 12 / l.k > 3",
};

static const char *const filters[] = {"true", "true", "l.t < 12", "l.s IS NULL", "l.k <> 0 AND 6 / l.k > 1"};
static const char *const pair_joins[] = {"INNER", "LEFT", "RIGHT", "FULL"};

static uint64_t state;

static size_t below(size_t bound) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 33) % bound;
}

#define PICK(choices) (choices)[below(sizeof(choices) / sizeof((choices)[0]))]

static void write_number(FILE *out, size_t bound) {
    if (below(8) == 0)
        (void)fputs(", CAST(NULL AS INT)", out);
    else
        (void)fprintf(out, ", %zu", below(bound));
}

static char *random_view(const char *name) {
    static const size_t sizes[] = {0, 1, 4, 20, 60};
    size_t rows = PICK(sizes), size;
    char *sql;
    FILE *out = open_memstream(&sql, &size);
    (void)fprintf(
        out,
        "CREATE OR REPLACE TEMP VIEW %s AS SELECT id, k, t, k * 1000000007L AS wide, concat('symbol ', s) AS s, "
        "CASE WHEN d = 3 THEN CAST('NaN' AS DOUBLE) ELSE d - 1.5D END AS d FROM VALUES ",
        name);
    for (size_t row = 0; row <= rows; row++) {
        (void)fprintf(out, "%s(%zu", row ? ", " : "", row);
        write_number(out, 5);
        write_number(out, 20);
        write_number(out, 12);
        write_number(out, 5);
        (void)fputc(')', out);
    }
    (void)fputs(" v(id, k, t, s, d) WHERE id > 0", out);
    (void)fclose(out);
    return sql;
}

typedef struct spellings {
    char *tested, *reference;
} spellings;

/* `hidden` is the condition inside a CASE, where no key or range can be seen. */
static spellings random_query(const char *on, const char *hidden) {
    const char *where = PICK(filters), *kind = PICK(pair_joins);
    const char *pair_filter = below(3) ? where : "r.t > 4";
    switch (below(9)) {
    case 0:
        return (spellings){test_format("SELECT l.id FROM l SEMI JOIN r ON %s WHERE %s", on, where),
                           test_format("SELECT DISTINCT l.id FROM l JOIN r ON %s WHERE %s", hidden, where)};
    case 1:
        return (spellings){test_format("SELECT l.id FROM l WHERE NOT EXISTS (SELECT 1 FROM r WHERE %s)", on),
                           test_format("SELECT l.id FROM l LEFT JOIN r ON %s WHERE r.id IS NULL", hidden)};
    case 2:
        return (spellings){
            test_format(
                "SELECT l.id, (SELECT count(*) FROM r WHERE %s) AS n, EXISTS (SELECT 1 FROM r WHERE %s) AS e FROM l",
                on, on),
            test_format("SELECT l.id, count(r.id) AS n, count(r.id) > 0 AS e FROM l LEFT JOIN r ON %s GROUP BY l.id",
                        hidden)};
    case 3:
        return (spellings){
            test_format("SELECT l.id FROM l WHERE (l.k, l.t) NOT IN (SELECT r.k, r.t FROM r WHERE %s)", on),
            test_format("SELECT l.id FROM l LEFT JOIN r ON %s AND coalesce(l.k = r.k AND l.t = r.t, true) "
                        "WHERE r.id IS NULL",
                        hidden)};
    case 4:
        return (spellings){
            test_format("SELECT l.id, m FROM l, LATERAL (SELECT r.id AS m FROM r WHERE %s ORDER BY m DESC LIMIT 1)",
                        on),
            test_format("SELECT l.id, max(r.id) AS m FROM l JOIN r ON %s GROUP BY l.id", hidden)};
    case 5:
        return (spellings){
            test_format("SELECT l.id, r.id, o.t FROM l, l o, r WHERE %s AND o.id = r.id AND %s", on, where),
            test_format("SELECT l.id, r.id, o.t FROM l JOIN r ON %s JOIN l o ON o.id = r.id WHERE %s", hidden, where)};
    default:
        return (spellings){
            test_format("SELECT l.id, r.id, l.s, r.s FROM l %s JOIN r ON %s WHERE %s", kind, on, pair_filter),
            test_format("SELECT l.id, r.id, l.s, r.s FROM l %s JOIN r ON %s WHERE %s", kind, hidden, pair_filter)};
    }
}

static void check_query(hitherto_connection *tested, hitherto_connection *reference, const char *mode) {
    char *on = test_format("%s", PICK(terms));
    for (size_t more = below(3); more > 0; more--) {
        char *longer = test_format("%s AND %s", on, PICK(terms));
        free(on);
        on = longer;
    }
    char *hidden = test_format("CASE WHEN %s THEN true END", on);
    spellings sql = random_query(on, hidden);
    char *expected = test_query(reference, sql.reference, true, NULL),
         *got = test_query(tested, sql.tested, true, NULL);
    char *label = test_format("[%s] %s", mode, sql.tested);
    bool reference_failed = strncmp(expected, "error", strlen("error")) == 0;
    test_expect(label, reference_failed ? "rows from the reference" : expected, reference_failed ? expected : got);
    char *all[] = {on, hidden, sql.tested, sql.reference, expected, got, label};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++)
        free(all[i]);
}

int main(int argc, char **argv) {
    state = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    hitherto_connection *reference = test_connect("hitherto.threads=1 hitherto.optimizer.disabledRules=all");
    for (size_t round = 0; round < ROUNDS; round++) {
        const char *mode = modes[round % (sizeof modes / sizeof modes[0])];
        hitherto_connection *tested = test_connect(mode);
        for (size_t side = 0; side < 2; side++) {
            char *view = random_view(side ? "r" : "l");
            free(test_query(tested, view, false, NULL));
            free(test_query(reference, view, false, NULL));
            free(view);
        }
        for (size_t i = 0; i < QUERIES_IN_ROUND; i++)
            check_query(tested, reference, mode);
        hitherto_close(tested);
    }
    hitherto_close(reference);
    return test_finish();
}
