/* test_file_faults.c: damaged files, failing file calls and failing allocations give classed errors, and lose nothing.
 */
#include "api/api.h"
#include "support.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DAMAGES_PER_OWN_FILE = 1500, DAMAGES_PER_OUTSIDE_FILE = 150, LARGEST_SAMPLE_BYTES = 16 << 10 };

static const char rows_sql[] =
    "SELECT id, CAST(id % 5 AS INT) AS few, concat('s', id % 3) AS symbol, concat('t', id) AS unique, id / 4 AS price,"
    " CASE WHEN id % 3 > 0 THEN id % 2 = 0 END AS flag, CAST(id AS DECIMAL(30, 2)) AS amount,"
    " CASE WHEN id % 4 > 0 THEN array(named_struct('m', map(id, 'x'), 'n', array(id, NULL))) END AS nested"
    ", INTERVAL 1 HOUR * id AS span FROM range(40)";

static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

static void expect_answer(hitherto_connection *connection, const char *sql, const char *expected) {
    char *got = test_query(connection, sql, false, NULL);
    test_expect(sql, expected, got);
    free(got);
}

/* Gives 0 for a file that is larger than the buffer. */
static size_t load(const char *path, uint8_t *bytes) {
    FILE *in = fopen(path, "rbe");
    if (!in) abort();
    size_t size = fread(bytes, 1, LARGEST_SAMPLE_BYTES, in);
    (void)fclose(in);
    return size < LARGEST_SAMPLE_BYTES ? size : 0;
}

static void save(const char *path, const uint8_t *bytes, size_t size) {
    (void)unlink(path);
    FILE *out = fopen(path, "wbe");
    if (!out || fwrite(bytes, 1, size, out) != size || fclose(out) != 0) abort();
}

/* Gives the offset of the first byte that may have changed. */
static size_t damage(uint8_t *bytes, size_t size, uint64_t *random) {
    size_t at = next_random(random) % size, length = size_min(size - at, 1 + next_random(random) % 6);
    switch (next_random(random) % 5) {
    case 0: bytes[at] ^= (uint8_t)(1 << next_random(random) % 8); break;
    case 1: bytes[at] = (uint8_t)next_random(random); break;
    case 2: bytes[at] += (uint8_t)(next_random(random) % 9 - 4); break;
    case 3: memset(bytes + at, 0xFF, length); break;
    default: memmove(bytes + at, bytes + next_random(random) % (size - length + 1), length); break;
    }
    return at;
}

static bool is_about_the_file(const char *answer, const char *message, const char *path) {
    static const char *const answers[] = {"error FAILED_READ_FILE", "error PARQUET_TYPE_ILLEGAL",
                                          "error LIMIT_EXCEEDED", "error DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION"};
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        if (strcmp(answer, answers[i]) == 0) return strstr(message, path) != NULL;
    return strcmp(answer, "error COLUMN_ALREADY_EXISTS") == 0;
}

/* Without checksums, or in the footer, damage can leave another valid file, whose rows may be anything. */
static void read_damaged(hitherto_connection *connection, const char *original, const char *copy, size_t rounds,
                         bool has_checksums) {
    uint8_t sound[LARGEST_SAMPLE_BYTES], bytes[LARGEST_SAMPLE_BYTES];
    size_t size = load(original, sound);
    if (size == 0) return;
    uint32_t footer_bytes;
    memcpy(&footer_bytes, sound + size - 2 * sizeof footer_bytes, sizeof footer_bytes);
    save(copy, sound, size);
    char *sql = test_format("SELECT * FROM parquet.`%s`", copy), *expected = test_query(connection, sql, false, NULL);
    uint64_t random = size;
    for (size_t round = 0; round < rounds; round++) {
        memcpy(bytes, sound, size);
        bool is_guarded = damage(bytes, size, &random) + 16 < size - footer_bytes && has_checksums;
        save(copy, bytes, size);
        char *message, *got = test_query(connection, sql, false, &message);
        char *label = test_format("%s, round %zu: %s", original, round, message ? message : "no error");
        bool is_acceptable = message ? is_about_the_file(got, message, copy) : !is_guarded;
        test_expect(label, is_acceptable ? got : expected, got);
        free(label);
        free(message);
        free(got);
    }
    for (size_t kept = 0; kept < size; kept += 1 + size / 8) {
        save(copy, sound, kept);
        expect_answer(connection, sql, "error FAILED_READ_FILE");
    }
    free(expected);
    free(sql);
}

static void test_damage(const char *folder) {
    hitherto_connection *connection = test_connect("hitherto.batchRows=16 hitherto.threads=1 hitherto.memoryLimit=1GB");
    char *own = test_format("%s/own.parquet", folder), *copy = test_format("%s/damaged.parquet", folder);
    char *sql = test_format("COPY (%s) TO '%s' (rowGroupRows 20)", rows_sql, own);
    expect_answer(connection, sql, "");
    read_damaged(connection, own, copy, DAMAGES_PER_OWN_FILE, true);
    glob_t outside = {0};
    if (glob("../shared/data/parquet/*.parquet", 0, NULL, &outside) != 0) puts("skipped: ../shared/data/parquet");
    for (size_t i = 0; i < outside.gl_pathc; i++)
        read_damaged(connection, outside.gl_pathv[i], copy, DAMAGES_PER_OUTSIDE_FILE, false);
    globfree(&outside);
    (void)unlink(own);
    (void)unlink(copy);
    free(sql);
    free(copy);
    free(own);
    hitherto_close(connection);
}

static void arrange_fault(hitherto_connection *connection, bool in_memory, size_t countdown) {
    if (in_memory)
        memory_fail_after(connection->shared.budget, countdown);
    else
        connection->shared.file_fault_countdown = countdown;
}

/* Showing a command's empty result would allocate, and so could fail after the command had succeeded. */
static char *attempt(hitherto_connection *connection, const char *sql) {
    if (strncmp(sql, "SELECT", strlen("SELECT")) == 0) return test_query(connection, sql, false, NULL);
    hitherto_result *result;
    hitherto_error *error = hitherto_sql(connection, sql, strlen(sql), &result);
    char *answer =
        error ? test_format("error %.*s", (int)strcspn(error->error_class, "."), error->error_class) : strdup("");
    hitherto_error_free(error);
    hitherto_result_free(result);
    return answer;
}

/* Fails the first call, then the second, and so on until the statement succeeds. After each failure, `probe` must
 * still give what it gave at the start. */
static void fail_in_turn(hitherto_connection *connection, bool in_memory, const char *sql, const char *expected,
                         const char *probe) {
    char *before = test_query(connection, probe, false, NULL);
    size_t countdown = 0;
    for (bool failed = true; failed;) {
        arrange_fault(connection, in_memory, ++countdown);
        char *got = attempt(connection, sql);
        arrange_fault(connection, in_memory, 0);
        failed = strcmp(got, "error OUT_OF_MEMORY") == 0;
        if (!in_memory)
            failed = !strcmp(got, "error FAILED_READ_FILE") || !strcmp(got, "error TASK_WRITE_FAILED") ||
                     !strcmp(got, "error OUT_OF_DISK");
        if (failed)
            expect_answer(connection, probe, before);
        else
            test_expect(sql, expected, got);
        free(got);
    }
    test_expect(sql, "failed at first", countdown > 1 ? "failed at first" : "never failed");
    free(before);
}

static void test_faults(const char *folder, bool in_memory, const char *name, const char *query) {
    hitherto_connection *connection = test_connect("hitherto.batchRows=16 hitherto.morselRows=16 hitherto.threads=2");
    char *path = test_format("%s/%s", folder, name);
    char *write_old = test_format("COPY (SELECT 'old' AS state) TO '%s'", path);
    char *write_new = test_format("COPY (%s) TO '%s'", query, path);
    char *read = test_format("SELECT * FROM '%s'", folder), *expected = test_query(connection, query, false, NULL);
    expect_answer(connection, write_old, "");
    fail_in_turn(connection, in_memory, write_new, "", read);
    fail_in_turn(connection, in_memory, read, expected, read);
    (void)unlink(path);
    char *owned[] = {path, write_old, write_new, read, expected};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    hitherto_close(connection);
}

static void test_spilling_faults(const char *folder) {
    static const char sql[] =
        "SELECT * FROM (WITH c AS (SELECT id * 7 % 50 AS t, id % 9 = 0 AS k FROM range(60)) "
        "SELECT l.t, rank() OVER (ORDER BY r.t) FROM c l ASOF JOIN c r MATCH_CONDITION (l.t > r.t) USING (k))";
    char *settings = test_format("hitherto.batchRows=10 hitherto.morselRows=20 hitherto.threads=2 "
                                 "hitherto.spillThreshold=2000 hitherto.spillFolder=%s",
                                 folder);
    hitherto_connection *connection = test_connect(settings);
    char *expected = test_query(connection, sql, false, NULL);
    fail_in_turn(connection, false, sql, expected, "SELECT 1");
    free(expected);
    free(settings);
    hitherto_close(connection);
}

static void test_table_faults(const char *folder, bool in_memory) {
    static const char *const statements[] = {
        "INSERT INTO t VALUES (3, 'a'), (4, 'b')",
        "MERGE INTO t USING (SELECT 3 AS n) s ON t.n = s.n WHEN MATCHED THEN UPDATE SET n = 30",
        "CREATE OR REPLACE TABLE t AS SELECT sum(n) AS n FROM t",
    };
    char *options = test_format("hitherto.threads=2 spark.sql.warehouse.dir=%s", folder);
    hitherto_connection *connection = test_connect(options);
    expect_answer(connection,
                  "CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES (delta.checkpointInterval = 1) AS "
                  "SELECT 1 AS n, 'a' AS p",
                  "");
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        fail_in_turn(connection, in_memory, statements[i], "", "SELECT * FROM t ORDER BY n");
    char *total = test_query(connection, "SELECT 35L AS n", false, NULL);
    expect_answer(connection, "SELECT * FROM t", total);
    expect_answer(connection, "DROP TABLE t", "");
    free(total);
    free(options);
    hitherto_close(connection);
}

int main(void) {
    char folder[] = "/tmp/hitherto-test-XXXXXX";
    if (!mkdtemp(folder)) abort();
    test_damage(folder);
    test_spilling_faults(folder);
    for (int in_memory = 0; in_memory < 2; in_memory++) {
        test_faults(folder, in_memory, "rows.parquet", rows_sql);
        test_table_faults(folder, in_memory);
        test_faults(folder, in_memory, "rows.arrow", rows_sql);
        test_faults(folder, in_memory, "rows.csv.gz", "SELECT id, concat('s', id) AS symbol FROM range(40)");
    }
    test_expect("no temporary file is left", "empty", rmdir(folder) == 0 ? "empty" : folder);
    return test_finish();
}
