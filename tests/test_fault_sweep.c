/* test_fault_sweep.c: fails each allocation, and each file call, of statements that reach every operator and format.
 * A statement must give its answer, or else a classed error and change nothing. It must leave no memory, descriptor or
 * temporary file, and the connection must go on working. Without --every, it steps over some of the later calls. */
#include "api/api.h"
#include "support.h"

#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ONE_THREAD "hitherto.threads=1"
#define THREADS "hitherto.threads=3 hitherto.morselRows=20 hitherto.batchRows=10"
#define PARTITIONING THREADS " hitherto.asof.method=partition"
#define SPILLING "hitherto.threads=2 hitherto.morselRows=20 hitherto.batchRows=10 hitherto.spillThreshold=2000"

static const char TABLES[] =
    "CREATE TABLE l AS SELECT id * 7 % 50 AS t, concat('s', id % 4) AS k, id AS n FROM range(60);"
    "CREATE TABLE r AS SELECT id AS t, concat('s', id % 3) AS k, id / 4 AS bid FROM range(60);"
    "CREATE TEMP VIEW nested AS SELECT n, k, array(n, NULL) AS a, map(k, struct(t, n)) AS m,"
    " to_variant_object(named_struct('t', t, 'k', k)) AS v FROM l;";

static const char *const OPERATORS[] = {
    "SELECT * FROM l LEFT ASOF JOIN r MATCH_CONDITION (l.t > r.t) USING (k)",
    "SELECT * FROM l ASOF JOIN r MATCH_CONDITION (l.t NEAREST r.t) TOLERANCE 3 USING (k)",
    "SELECT n, bid FROM l ASOF JOIN r MATCH_CONDITION (l.t NEAREST r.t EXCLUDE EQUAL) ON n % 5 < r.t % 9",
    ("SELECT * FROM l WINDOW JOIN r MATCH_CONDITION (r.t BETWEEN l.t - 4 AND l.t + 4) INCLUDE PREVAILING USING (k)"
     " AGGREGATE (sum(bid) AS total, max(bid) AS high, percentile(bid, 0.5) AS middle)"),
    "SELECT * FROM r RESAMPLE (t EVERY 2 PARTITION BY k FILL LINEAR)",
    "SELECT count(*), sum(n) FROM l FULL JOIN r USING (k, t)",
    "SELECT count(*) FROM l LEFT JOIN r ON l.t < r.t",
    ("SELECT k, count(DISTINCT t), first(t), listagg(string(n)) WITHIN GROUP (ORDER BY n), approx_percentile(n, 0.5)"
     " FROM l GROUP BY ROLLUP (k)"),
    "SELECT t, rank() OVER w, sum(t) OVER w, lag(n) OVER (PARTITION BY k ORDER BY n) FROM l WINDOW w AS (ORDER BY t)",
    "SELECT n, row_number() OVER (ORDER BY n) FROM (SELECT * FROM l ORDER BY k DESC, n LIMIT 30 OFFSET 5)",
    "SELECT k, count(*) FROM l GROUP BY k, session_window(timestamp_seconds(t), '3 seconds')",
    "SELECT t FROM l INTERSECT ALL SELECT t FROM r WHERE t NOT IN (SELECT n * 2 FROM l)",
    "SELECT to_json(v), v:t::int, from_json(to_json(m), 'MAP<STRING, STRING>'), from_csv(k, 'k STRING') FROM nested",
};

/* Without `change`, `look` is what fails. Otherwise it shows what the change did. */
typedef struct trial {
    const char *settings, *set_up, *change, *look;
} trial;

#define FILE_TRIALS(rows, name)                                                                                        \
    {THREADS, "COPY (SELECT 'old' AS state) TO '" name "';", "COPY (" rows ") TO '" name "'",                          \
     "SELECT * FROM '" name "'"},                                                                                      \
    {                                                                                                                  \
        THREADS, "COPY (" rows ") TO '" name "';", NULL, "SELECT * FROM '" name "' WHERE n > 9"                        \
    }
#define STORED THREADS " spark.sql.warehouse.dir=warehouse"
#define DELTA                                                                                                          \
    "CREATE TABLE d PARTITIONED BY (p) TBLPROPERTIES (delta.checkpointInterval = 1) AS SELECT id AS n, id % 2 AS p"    \
    " FROM range(6); INSERT INTO d VALUES (6, 0);"
#define DELTA_TRIAL(change)                                                                                            \
    { STORED, DELTA, change, "SELECT * FROM d" }

static const trial TRIALS[] = {
    FILE_TRIALS("SELECT * FROM nested", "rows.parquet"),
    FILE_TRIALS("SELECT * FROM nested", "rows.arrow"),
    FILE_TRIALS("SELECT * FROM nested", "rows.json"),
    FILE_TRIALS("SELECT * FROM l", "rows.json.zst"),
    FILE_TRIALS("SELECT * FROM l", "rows.csv"),
    {THREADS, "COPY l TO 'rows.csv.gz';", NULL, "SELECT value, _metadata.file_name FROM text.`rows.csv.gz`"},
    {THREADS, "", "COPY l TO 'parts' (format parquet, partitionBy 'k')", "SELECT * FROM 'parts'"},
    {THREADS, "COPY l TO 'parts' (format json, partitionBy 'k');", NULL, "SELECT * FROM 'parts' WHERE k > 's0'"},
    {THREADS, "COPY l TO 'l.parquet'; COPY r TO 'r.parquet' (rowGroupRows 16);", NULL,
     "SELECT * FROM 'l.parquet' l ASOF JOIN 'r.parquet' r MATCH_CONDITION (l.n >= r.t) USING (k)"},
    {THREADS, "", "INSERT INTO l SELECT t, k, 0 FROM r", "SELECT * FROM l"},
    {STORED, "", "CREATE TABLE d AS SELECT 1 AS n", "SELECT * FROM d"},
    {STORED, DELTA, NULL, "SELECT * FROM d VERSION AS OF 0 WHERE n > 2"},
    DELTA_TRIAL("MERGE INTO d USING range(4, 9) ON n = id WHEN MATCHED AND id = 4 THEN DELETE"
                " WHEN MATCHED THEN UPDATE SET n = -n WHEN NOT MATCHED THEN INSERT (n, p) VALUES (id, 2)"),
    DELTA_TRIAL("UPDATE d SET n = 30 WHERE n = 3"),
    DELTA_TRIAL("INSERT OVERWRITE d VALUES (1, 1)"),
    DELTA_TRIAL("ALTER TABLE d SET TBLPROPERTIES (a = 1)"),
    DELTA_TRIAL("OPTIMIZE d"),
};

/* A failed write to a Delta table leaves data files for VACUUM, which would slow each later look round. */
enum { FAULTS_PER_SET_UP = 32 };

typedef enum fault_kind { IN_MEMORY, IN_FILES } fault_kind;

typedef struct sweep {
    const trial *what;
    fault_kind kind;
    hitherto_connection *connection;
} sweep;

static bool tries_every_call;
static size_t fault_count;

static void require(hitherto_error *error) {
    if (!error) return;
    (void)fprintf(stderr, "%s\n", error->message);
    abort();
}

static void run_script(hitherto_connection *connection, const char *script) {
    for (size_t length; (length = hitherto_statement_length(script, strlen(script))); script += length) {
        hitherto_result *result;
        require(hitherto_sql(connection, script, length, &result));
        hitherto_result_free(result);
    }
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind;
    return walk->level ? remove(path) : 0;
}

static int is_temporary(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind, (void)walk;
    return strstr(path, ".tmp") || strstr(path, ".dropped");
}

static size_t count_descriptors(void) {
    glob_t found = {0};
    (void)glob("/proc/self/fd/*", 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void begin(sweep *self) {
    self->connection = test_connect(self->what->settings);
    require(hitherto_set(self->connection, "hitherto.spillFolder", "."));
    if (!strstr(self->what->settings, "warehouse")) run_script(self->connection, TABLES);
    run_script(self->connection, self->what->set_up);
}

/* Memory that is still in use by now is LeakSanitizer's to find. */
static void end(sweep *self) {
    hitherto_close(self->connection);
    if (nftw(".", remove_entry, MAX_FOLDER_DEPTH, FTW_DEPTH | FTW_PHYS) != 0) abort();
}

/* Gives what was left of the last countdown. */
static size_t arrange_fault(runtime *shared, fault_kind kind, size_t countdown) {
    if (kind == IN_MEMORY) return memory_fail_after(shared->budget, countdown);
    return atomic_exchange(&shared->file_fault_countdown, countdown);
}

static size_t next_countdown(size_t countdown) {
    return countdown + 1 + (tries_every_call ? 0 : countdown / 5);
}

static bool is_due_to(fault_kind kind, const char *answer) {
    static const char *const classes[] = {"error FAILED_READ_FILE", "error TASK_WRITE_FAILED", "error OUT_OF_DISK"};
    if (kind == IN_MEMORY) return strcmp(answer, "error OUT_OF_MEMORY") == 0;
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (strcmp(answer, classes[i]) == 0) return true;
    return false;
}

static char *describe_outcome(hitherto_error *error) {
    if (!error) return strdup("");
    char *answer = test_format("error %.*s", (int)strcspn(error->error_class, "."), error->error_class);
    hitherto_error_free(error);
    return answer;
}

static char *look(const sweep *self) {
    return test_query(self->connection, self->what->look, true, NULL);
}

static char *attempt(const sweep *self) {
    const char *change = self->what->change;
    if (!change) return look(self);
    hitherto_result *result;
    hitherto_error *error = hitherto_sql(self->connection, change, strlen(change), &result);
    hitherto_result_free(result);
    return describe_outcome(error);
}

static void expect_owned(const char *label, const char *expected, char *got) {
    test_expect(label, expected, got);
    free(got);
}

static void expect_tidy(const char *label, size_t descriptors) {
    test_expect(label, "closed", count_descriptors() == descriptors ? "closed" : "a descriptor is left open");
    test_expect(label, "removed", nftw(".", is_temporary, MAX_FOLDER_DEPTH, FTW_PHYS) ? "a file is left" : "removed");
}

/* Says whether the fault struck. */
static bool try_fault(sweep *self, size_t countdown, const char *before, const char *after) {
    const trial *what = self->what;
    runtime *shared = &self->connection->shared;
    size_t used = memory_used(shared->budget), descriptors = count_descriptors();
    arrange_fault(shared, self->kind, countdown);
    char *got = attempt(self);
    bool has_struck = arrange_fault(shared, self->kind, 0) == 0, has_failed = has_struck && is_due_to(self->kind, got);
    char *label = test_format("%s %zu of %s, with %s", self->kind == IN_MEMORY ? "allocation" : "file call", countdown,
                              what->change ? what->change : what->look, what->settings);
    if (!has_failed) test_expect(label, what->change ? "" : after, got);
    expect_tidy(label, descriptors);
    if (what->change || has_failed) expect_owned(label, has_failed ? before : after, look(self));
    if (!what->change) test_expect(label, "no leak", memory_used(shared->budget) <= used ? "no leak" : "a leak");
    if (what->change && (!has_failed || countdown % FAULTS_PER_SET_UP == 0)) {
        end(self);
        begin(self);
    }
    fault_count += has_struck;
    free(label);
    free(got);
    return has_struck;
}

static void run_trial(const trial *what) {
    sweep self = {what};
    begin(&self);
    char *before = look(&self), *outcome = attempt(&self), *after = look(&self);
    test_expect(what->look, "an answer", strncmp(outcome, "error", strlen("error")) == 0 ? outcome : "an answer");
    if (what->change) {
        end(&self);
        begin(&self);
    }
    for (self.kind = IN_MEMORY; self.kind <= IN_FILES; self.kind++)
        for (size_t countdown = 1; try_fault(&self, countdown, before, after);)
            countdown = next_countdown(countdown);
    end(&self);
    free(before);
    free(outcome);
    free(after);
}

/* DROP may fail once the table is out of sight, so it is whole or gone, and the next DROP removes what is left. */
static void sweep_drop(fault_kind kind) {
    static const trial drop = DELTA_TRIAL("DROP TABLE IF EXISTS d");
    sweep self = {&drop, kind};
    for (size_t countdown = 1, left = 0; left == 0; countdown = next_countdown(countdown)) {
        begin(&self);
        char *whole = look(&self);
        arrange_fault(&self.connection->shared, kind, countdown);
        char *got = attempt(&self);
        left = arrange_fault(&self.connection->shared, kind, 0);
        char *seen = look(&self);
        if (!is_due_to(kind, got)) test_expect(drop.change, "", got);
        if (!*got || strcmp(seen, whole) != 0) test_expect(drop.change, "error TABLE_OR_VIEW_NOT_FOUND", seen);
        run_script(self.connection, "DROP TABLE IF EXISTS d; CREATE TABLE e AS SELECT 1 AS n; DROP TABLE e;");
        expect_tidy(drop.change, count_descriptors());
        end(&self);
        fault_count += left == 0;
        free(whole);
        free(got);
        free(seen);
    }
}

#define INBOX "STREAM read_files('*.json', schema => 'ts TIMESTAMP, k INT') WATERMARK ts DELAY OF INTERVAL 2 SECONDS"

static char *run_stream(hitherto_connection *connection) {
    static const char sql[] = "SELECT window.end, a.k, count(*) AS n FROM " INBOX " a ASOF JOIN " INBOX
                              " b MATCH_CONDITION (a.ts > b.ts) ON a.k = b.k GROUP BY window(a.ts, '4 seconds'), a.k";
    hitherto_stream_options options = {
        {"delta", &(hitherto_option){"path", "bars"}, 1}, .trigger = "available-now", .checkpoint = "state"};
    hitherto_result *result;
    hitherto_query *query = NULL;
    hitherto_error *error = hitherto_sql(connection, sql, strlen(sql), &result);
    if (!error) error = hitherto_start(result, &options, &query);
    if (!error) error = hitherto_query_wait(query, -1, &(bool){false});
    hitherto_query_free(query);
    hitherto_result_free(result);
    return describe_outcome(error);
}

/* The query has state from a first file, and the fault strikes as it goes on with a second. */
static void begin_stream(sweep *self) {
    begin(self);
    expect_owned("the first run of a stream", "", run_stream(self->connection));
    run_script(self->connection, "COPY (SELECT timestamp_seconds(id) ts, id % 2 k FROM range(15, 30)) TO '2.json';");
}

static void sweep_stream(fault_kind kind) {
    static const trial bars = {THREADS, "COPY (SELECT timestamp_seconds(id) ts, id % 2 k FROM range(15)) TO '1.json';",
                               .look = "SELECT * FROM delta.`./bars`"};
    sweep self = {&bars, kind};
    char *expected = NULL;
    for (size_t countdown = 0, left = 0; left == 0; countdown = next_countdown(countdown)) {
        char *label = test_format("%s %zu of a stream", kind == IN_MEMORY ? "allocation" : "file call", countdown);
        begin_stream(&self);
        size_t descriptors = count_descriptors();
        arrange_fault(&self.connection->shared, kind, countdown);
        char *got = run_stream(self.connection);
        left = arrange_fault(&self.connection->shared, kind, 0);
        if (!is_due_to(kind, got)) test_expect(label, "", got);
        expect_tidy(label, descriptors);
        expect_owned(label, "", run_stream(self.connection));
        if (!expected) expected = look(&self);
        expect_owned(label, expected, look(&self));
        end(&self);
        fault_count += countdown > 0 && left == 0;
        free(got);
        free(label);
    }
    test_expect("the stream", "gives rows", strchr(expected, '|') ? "gives rows" : expected);
    free(expected);
}

int main(int argc, char **argv) {
    static const char *const modes[] = {ONE_THREAD, PARTITIONING, SPILLING};
    tries_every_call = argc > 1 && strcmp(argv[1], "--every") == 0;
    const char *parent = getenv("TMPDIR");
    char *folder = test_format("%s/hitherto-test-XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(folder) || chdir(folder) != 0) abort();
    for (size_t i = 0; i < COUNT_OF(TRIALS); i++)
        run_trial(&TRIALS[i]);
    for (fault_kind kind = IN_MEMORY; kind <= IN_FILES; kind++) {
        sweep_drop(kind);
        sweep_stream(kind);
    }
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++)
        for (size_t i = 0; i < COUNT_OF(OPERATORS); i++)
            run_trial(&(trial){modes[mode], "", NULL, OPERATORS[i]});
    test_expect("nothing is left", "empty", rmdir(folder) == 0 ? "empty" : folder);
    printf("%zu faults\n", fault_count);
    free(folder);
    return test_finish();
}
