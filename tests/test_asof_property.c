/* test_asof_property.c: every ASOF JOIN method against a nested loop, on seeded random keys, ties, NULLs, orders,
 * operands and ON clauses. Rows must come out in the left side's order. Usage: test_asof_property [first seed] [count]
 */
#include "support.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NONE = -1, MOST_ROWS = 700, DEFAULT_CASES = 600 };

typedef struct row {
    int key, time, value; /* NONE is NULL */
    int place;            /* where it goes in the input */
} row;

typedef struct side {
    int count;
    row rows[MOST_ROWS];
} side;

typedef enum on_term {
    KEY,
    SAFE_KEY,
    SECOND_KEY,
    LEFT_FILTER,
    RIGHT_FILTER,
    FAR_BOUND,
    NEAR_BOUND,
    RESIDUAL,
    SECOND_AXIS,
    THIRD_AXIS,
    TERM_COUNT
} on_term;

static const char *const TERMS[] = {
    "l.k = r.k",           "r.k <=> l.k",        "l.v % 2 = r.v % 2",   "l.v > 1",    "r.v <> 3",
    "abs(l.t - r.t) <= 9", "abs(r.t - l.t) > 2", "(l.v + r.v) % 3 = 0", "r.v <= l.v", "r.v * 5 % 7 > l.v - 2",
};

/* Each keeps the order of t. The bounds above are recognised as such only beside the first two. */
static const char *const OPERANDS[] = {
    "#.t",
    "#.t",
    "#.t",
    "#.t / 8 - 20",
    "CAST(#.t + 1000000 AS STRING)",
    "CAST(#.t AS DECIMAL(30, 2))",
    "CASE WHEN #.t >= 0 THEN (#.t DIV 4, #.t % 4) END",
    "CASE WHEN #.t >= 0 THEN array(#.t DIV 4, #.t % 4) END",
    "CASE WHEN #.t = 0 THEN -9223372036854775808L WHEN #.t < 5 THEN #.t ELSE 9223372036854775807L - (most - #.t) END",
};

/* Each keeps distances too, with its spelling of a tolerance. */
static const struct measured_operand {
    const char *operand, *tolerance;
} MEASURED[] = {
    {"#.t", "#"},
    {"#.t", "#.9"},
    {"#.t / 8 - 20", "# / 8"},
    {"CAST(#.t / 4 - 20 AS FLOAT)", "# / 4"},
    {"#.t * 0.01BD", "# * 0.01BD"},
    {"#.t + -9223372036854775808L", "#"},
    {"9223372036854775807L - (most - #.t)", "#"},
    {"date_add(DATE '1969-12-01', #.t)", "INTERVAL # DAYS"},
    {"timestamp_seconds(#.t)", "INTERVAL # SECONDS"},
};

static const char *const KEY_TYPES[] = {"k", "CAST(k AS STRING)", "concat('a key that is long ', k)", "k * 0.5D"};
static const char *const METHODS[] = {"auto", "sweep", "partition", "index_right", "index_left"};
static const char *const OPERATORS[] = {">=", ">", "<=", "<"};
static const char *const INSTRUCTION_SETS[] = {"baseline", "avx2", "avx512"};

typedef struct join_case {
    side left, right;
    unsigned terms;
    int comparison, most_time;
    int tolerance; /* or NONE */
    bool is_left_join, nearest;
} join_case;

static uint64_t random_state;

static int random_below(int limit) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (int)((random_state >> 33) % (uint64_t)limit);
}

#define PICK(choices) (choices)[random_below((int)(sizeof(choices) / sizeof *(choices)))]

static int by_place(const void *a, const void *b) {
    return ((const row *)a)->place - ((const row *)b)->place;
}

typedef enum arrangement { BY_TIME, NEARLY_BY_TIME, BY_KEY, SHUFFLED, BACKWARDS, ARRANGEMENT_COUNT } arrangement;

static int place_of(arrangement order, int key, int time, int most_time) {
    switch (order) {
    case BY_TIME: return time;
    case NEARLY_BY_TIME: return time + random_below(most_time / 20 + 2);
    case BY_KEY: return key * (most_time + 1) + time;
    case BACKWARDS: return -time;
    default: return random_below(1 << 20);
    }
}

static void fill_side(side *s, int keys, int most_time, arrangement order) {
    static const int sizes[] = {2, 12, 90, MOST_ROWS, MOST_ROWS};
    bool has_nulls = random_below(3) == 0, has_hot_key = random_below(3) == 0;
    int first_time = random_below(4) ? 0 : random_below(most_time);
    s->count = random_below(PICK(sizes));
    for (row *next = s->rows; next < s->rows + s->count; next++) {
        next->key = has_hot_key && random_below(4) ? 0 : random_below(keys);
        next->time = first_time + random_below(most_time - first_time + 1);
        next->value = random_below(7);
        next->place = place_of(order, next->key, next->time, most_time);
        if (has_nulls && random_below(8) == 0) next->key = NONE;
        if (has_nulls && random_below(8) == 0) next->time = NONE;
    }
    qsort(s->rows, (size_t)s->count, sizeof(row), by_place);
}

static void run_statement(hitherto_connection *connection, char *sql) {
    char *message, *answer = test_query(connection, sql, false, &message);
    if (message) test_expect(sql, "", message);
    free(message);
    free(answer);
    free(sql);
}

/* A table has bounds for its morsels and dictionaries for its strings; a view has neither. */
static void create_side(hitherto_connection *connection, const char *name, const side *s, const char *key_type) {
    char *sql;
    size_t size;
    FILE *out = open_memstream(&sql, &size);
    (void)fprintf(out, "CREATE %s %s AS SELECT id, CAST(id DIV 9 AS STRING) AS label, %s AS k, t, v FROM (",
                  random_below(3) ? "TABLE" : "TEMP VIEW", name, key_type);
    (void)fprintf(out, "SELECT id, CASE WHEN k >= 0 THEN k END AS k, CASE WHEN t >= 0 THEN t END AS t, v FROM VALUES ");
    for (int i = 0; i < s->count; i++)
        (void)fprintf(out, "(%d, %d, %d, %d), ", i, s->rows[i].key, s->rows[i].time, s->rows[i].value);
    (void)fprintf(out, "(-1, 0, 0, 0) AS given(id, k, t, v) WHERE id >= 0)");
    (void)fclose(out);
    run_statement(connection, sql);
}

static bool satisfies_on(unsigned terms, row l, row r) {
    int distance = abs(l.time - r.time);
    const bool holds[TERM_COUNT] = {
        l.key == r.key && l.key != NONE,
        l.key == r.key,
        l.value % 2 == r.value % 2,
        l.value > 1,
        r.value != 3,
        distance <= 9,
        distance > 2,
        (l.value + r.value) % 3 == 0,
        r.value <= l.value,
        r.value * 5 % 7 > l.value - 2,
    };
    for (unsigned term = 0; term < TERM_COUNT; term++)
        if ((terms >> term & 1) && !holds[term]) return false;
    return true;
}

/* A backward match takes the last tied row, and a forward match the first. */
static int closest_one_way(const join_case *test, row l, bool forward) {
    bool strict = OPERATORS[test->comparison][1] != '=';
    int best = NONE, best_distance = INT32_MAX;
    for (int i = 0; i < test->right.count && l.time != NONE; i++) {
        row r = test->right.rows[i];
        int distance = forward ? r.time - l.time : l.time - r.time;
        if (r.time == NONE || distance < (int)strict || !satisfies_on(test->terms, l, r)) continue;
        if (test->tolerance != NONE && distance > test->tolerance) continue;
        if (distance > best_distance || (distance == best_distance && forward)) continue;
        best = i;
        best_distance = distance;
    }
    return best;
}

static int closest_row(const join_case *test, row l) {
    if (!test->nearest) return closest_one_way(test, l, OPERATORS[test->comparison][0] == '<');
    int before = closest_one_way(test, l, false), after = closest_one_way(test, l, true);
    if (before == NONE || after == NONE) return before == NONE ? after : before;
    return test->right.rows[after].time - l.time < l.time - test->right.rows[before].time ? after : before;
}

static char *expected_rows(const join_case *test) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    (void)fprintf(out, "id: int, id: int, label: string");
    for (int i = 0; i < test->left.count; i++) {
        int match = closest_row(test, test->left.rows[i]);
        if (match != NONE)
            (void)fprintf(out, "\n|%d|%d|%d|", i, match, match / 9);
        else if (test->is_left_join)
            (void)fprintf(out, "\n|%d|NULL|NULL|", i);
    }
    (void)fclose(out);
    return text;
}

static void write_operand(FILE *out, const char *pattern, const char *table, int most_time) {
    for (; *pattern; pattern++) {
        if (strncmp(pattern, "most", strlen("most")) == 0) {
            (void)fprintf(out, "%d", most_time);
            pattern += strlen("most") - 1;
        } else if (*pattern == '#') {
            (void)fputs(table, out);
        } else {
            (void)fputc(*pattern, out);
        }
    }
}

static char *join_sql(const join_case *test) {
    struct measured_operand measured = PICK(MEASURED);
    const char *operand = test->nearest || test->tolerance != NONE ? measured.operand : PICK(OPERANDS);
    const char *connective = " ON ";
    char *sql;
    size_t size;
    FILE *out = open_memstream(&sql, &size);
    (void)fprintf(out, "SELECT l.id, r.id, r.label FROM l %s ASOF JOIN r MATCH_CONDITION (",
                  test->is_left_join ? "LEFT" : "INNER");
    write_operand(out, operand, "l", test->most_time);
    (void)fprintf(out, " %s ", test->nearest ? "NEAREST" : OPERATORS[test->comparison]);
    write_operand(out, operand, "r", test->most_time);
    (void)fputs(test->nearest && OPERATORS[test->comparison][1] != '=' ? " EXCLUDE EQUAL)" : ")", out);
    if (test->tolerance != NONE) {
        char *amount = test_format("%d", test->tolerance);
        (void)fputs(" TOLERANCE ", out);
        write_operand(out, measured.tolerance, amount, test->most_time);
        free(amount);
    }
    for (unsigned term = 0; term < TERM_COUNT; term++) {
        if (!(test->terms >> term & 1)) continue;
        (void)fprintf(out, "%s%s", connective, TERMS[term]);
        connective = " AND ";
    }
    (void)fclose(out);
    return sql;
}

static void make_case(join_case *test) {
    static const int key_counts[] = {1, 3, 20, 400}, time_spans[] = {6, 60, 600, 60000};
    static const unsigned keyings[] = {0, 1U << KEY, 1U << KEY, 1U << SAFE_KEY};
    int keys = PICK(key_counts);
    arrangement order = (arrangement)random_below(ARRANGEMENT_COUNT);
    test->most_time = PICK(time_spans);
    fill_side(&test->left, keys, test->most_time, order);
    fill_side(&test->right, keys, test->most_time,
              random_below(4) ? order : (arrangement)random_below(ARRANGEMENT_COUNT));
    test->terms = PICK(keyings);
    for (unsigned term = SECOND_KEY; term < TERM_COUNT; term++)
        test->terms |= (unsigned)(random_below(12) == 0) << term;
    test->nearest = random_below(3) == 0;
    test->comparison = test->nearest ? random_below(6) == 0 : random_below(4);
    test->tolerance = random_below(4) ? NONE : random_below(test->most_time / 10 + 2);
    test->is_left_join = random_below(2);
}

static void check_seed(uint64_t seed) {
    static const int batch_rows[] = {1, 5, 40, 200, 4096}, morsel_rows[] = {3, 16, 100, 65536};
    static join_case test;
    random_state = seed * 0x9E3779B97F4A7C15U;
    make_case(&test);
    int batch = PICK(batch_rows), morsel = PICK(morsel_rows), threads = 1 + random_below(4);
    char *settings =
        test_format("hitherto.batchRows=%d hitherto.morselRows=%d hitherto.threads=%d hitherto.instructionSet=%s",
                    batch, morsel, threads, PICK(INSTRUCTION_SETS));
    hitherto_connection *connection = test_connect(settings);
    const char *key_type = PICK(KEY_TYPES);
    create_side(connection, "l", &test.left, key_type);
    create_side(connection, "r", &test.right, key_type);
    char *sql = join_sql(&test), *expected = expected_rows(&test);
    size_t method_count = sizeof METHODS / sizeof *METHODS;
    for (size_t round = 0; round <= method_count; round++) {
        /* The last round spills, and joins the parts by any one method. */
        size_t method = round < method_count ? round : seed % method_count;
        int threshold = round < method_count ? 0 : 1000 << random_below(5);
        run_statement(connection, test_format("SET hitherto.asof.method = %s", METHODS[method]));
        run_statement(connection, test_format("SET hitherto.spillThreshold = %d", threshold));
        char *got = test_query(connection, sql, false, NULL);
        char *label = test_format("seed %llu, %s, spilling at %d, %s\n%s", (unsigned long long)seed, METHODS[method],
                                  threshold, settings, sql);
        test_expect(label, expected, got);
        free(label);
        free(got);
    }
    free(expected);
    free(sql);
    free(settings);
    hitherto_close(connection);
}

int main(int argc, char **argv) {
    uint64_t first = argc > 1 ? strtoull(argv[1], NULL, 10) : 1,
             count = argc > 2 ? strtoull(argv[2], NULL, 10) : DEFAULT_CASES;
    for (uint64_t seed = first; seed < first + count; seed++)
        check_seed(seed);
    return test_finish();
}
