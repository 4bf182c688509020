/* interrupts.c: how long Ctrl-C can go unheeded, for each operator and format. Usage: interrupts ROWS [PART OF A NAME]
 * The linker sends the engine's checks through here, so that one run finds the longest stretch between two of them.
 * A second run is interrupted at the start of that stretch. All times are CPU time, on one thread. */
#include "base/parallel.h"
#include "hitherto.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { PROMISED_MILLISECONDS = 100 };

#define ASOF(rest) "SELECT sum(r.x) FROM t l ASOF JOIN t r MATCH_CONDITION " rest
#define OVER(call) "SELECT max(w) FROM (SELECT " call " AS w FROM t)"
#define SORTED(keys) OVER("lag(x) OVER (ORDER BY " keys ")")
#define HEAVY(call, value) "SELECT max(length(string(" call "))) FROM (SELECT " value " AS d FROM t WHERE id < 4096)"
#define LONG_TEXTS "(SELECT repeat(concat(s, ' '), 9000) AS d FROM t WHERE id < 4096)"
#define WRITE_AND_READ(name)                                                                                           \
    {"write " name, "COPY t TO 't." name "'"}, {                                                                       \
        "read " name, "SELECT max(s), sum(x) FROM 't." name "'"                                                        \
    }

static const struct trial {
    const char *name, *sql;
    bool spills;
} TRIALS[] = {
    {"expressions", "SELECT max(md5(s)) FROM t WHERE s RLIKE '1.*2'"},
    {"long documents", HEAVY("parse_json(d)", "concat('{\"k\":', id, ',\"v\":[', repeat('1234,', 20000), '0]}')")},
    {"long texts", HEAVY("initcap(d) LIKE '%_z_%'", "repeat(concat(s, ' '), 9000)")},
    {"long arrays", HEAVY("array_join(array_intersect(d, reverse(d)), ',')", "sequence(id, id + 9999)")},
    {"comparators", HEAVY("array_sort(d, (a, b) -> int(b - a))", "sequence(id, id + 999)")},
    {"a long pattern", "SELECT repeat('a', 100000) LIKE '%' || repeat('a_', 5000) || 'b%' FROM range(1)"},
    {"sort by a number", SORTED("ts")},
    {"sort by a string", SORTED("s")},
    {"top rows", "SELECT * FROM t ORDER BY s LIMIT 3 OFFSET 100000"},
    {"group by a number", "SELECT max(n) FROM (SELECT count(*) n FROM t GROUP BY ts)"},
    {"group by a string", "SELECT max(n) FROM (SELECT sum(x) n FROM t GROUP BY s)"},
    {"count distinct", "SELECT count(DISTINCT s), count(DISTINCT ts) FROM t"},
    {"percentile", "SELECT median(x), approx_percentile(x, 0.9) FROM t"},
    {"mode", "SELECT mode(ts) FROM t"},
    {"listagg", "SELECT length(listagg(s) WITHIN GROUP (ORDER BY ts)) FROM t"},
    {"collect_list", "SELECT size(collect_list(s)) FROM t"},
    {"collect_set", "SELECT size(collect_set(ts)) FROM t"},
    {"sort_array", "SELECT size(sort_array(collect_list(ts))) FROM t"},
    {"array_distinct", "SELECT size(array_distinct(collect_list(ts))) FROM t"},
    {"explode", "SELECT sum(e) FROM (SELECT explode(sequence(1, count(*))) e FROM t)"},
    {"hash join", "SELECT sum(r.x) FROM t l FULL JOIN t r USING (s)"},
    {"range join", "SELECT count(*) FROM t l JOIN t r ON r.ts BETWEEN l.ts AND l.ts + 2"},
    {"set operation", "SELECT count(*) FROM (SELECT ts FROM t EXCEPT ALL SELECT id FROM t)"},
    {"window by key", OVER("sum(x) OVER (PARTITION BY k ORDER BY ts ROWS 100 PRECEDING)")},
    {"moving maximum", OVER("max(x) OVER (ORDER BY ts RANGE 1000 PRECEDING)")},
    {"moving median", OVER("percentile(x, 0.5) OVER (ORDER BY id ROWS 1000 PRECEDING)")},
    {"sessions",
     "SELECT count(*) FROM (SELECT 1 FROM t GROUP BY k, session_window(timestamp_seconds(ts), '9 seconds'))"},
    {"as-of, in order", ASOF("(l.id > r.id) USING (k)")},
    {"as-of, shuffled", ASOF("(l.ts > r.ts) USING (k)")},
    {"as-of, no key", ASOF("(l.ts > r.ts)")},
    {"as-of, unique keys", ASOF("(l.ts >= r.ts) USING (s)")},
    {"as-of, by strings", ASOF("(l.s > r.s)")},
    {"as-of, residual", ASOF("(l.ts > r.ts) ON l.k < r.k + 500")},
    {"nearest", ASOF("(l.ts NEAREST r.ts EXCLUDE EQUAL) USING (k)")},
    {"window join",
     "SELECT sum(m) FROM t l WINDOW JOIN t r MATCH_CONDITION (r.ts BETWEEN l.ts - 9 AND l.ts) AGGREGATE (max(r.x) m)"},
    {"resample", "SELECT sum(x) FROM (SELECT ts, x FROM t) RESAMPLE (ts EVERY 2 FILL LINEAR)"},
    {"spilling sort", SORTED("s"), true},
    {"spilling group", "SELECT max(n) FROM (SELECT sum(x) n FROM t GROUP BY s)", true},
    {"spilling join", "SELECT sum(r.x) FROM t l JOIN t r USING (s)", true},
    {"spilling as-of", ASOF("(l.ts > r.ts) USING (k)"), true},
    WRITE_AND_READ("parquet"),
    WRITE_AND_READ("arrow"),
    WRITE_AND_READ("csv"),
    WRITE_AND_READ("csv.gz"),
    WRITE_AND_READ("json"),
    {"sort long texts", "SELECT length(max(w)) FROM (SELECT lag(d) OVER (ORDER BY d) w FROM " LONG_TEXTS ")"},
    {"group long texts", "SELECT count(DISTINCT d) FROM " LONG_TEXTS},
    {"join long texts", "SELECT count(*) FROM " LONG_TEXTS " JOIN " LONG_TEXTS " USING (d)"},
    {"write long parquet", "COPY " LONG_TEXTS " TO 'long.parquet'"},
    {"read long parquet", "SELECT max(length(d)) FROM 'long.parquet'"},
    {"write long csv", "COPY " LONG_TEXTS " TO 'long.csv'"},
    {"read long csv", "SELECT max(length(d)) FROM 'long.csv'"},
    {"write long json", "COPY " LONG_TEXTS " TO 'long.json'"},
    {"read long json", "SELECT max(length(d)) FROM 'long.json'"},
    {"write partitions",
     "COPY (SELECT *, k % 8 AS p FROM t) TO 'parts' (format parquet, partitionBy 'p', overwrite true)"},
    {"write Delta", "CREATE OR REPLACE TABLE delta.`./d` AS SELECT * FROM t"},
    {"merge Delta", "MERGE INTO delta.`./d` d USING t ON d.ts = t.id WHEN MATCHED THEN UPDATE SET x = t.x"},
};

static struct watch {
    hitherto_connection *connection;
    size_t checks, longest_after, interrupt_after;
    double last, longest, interrupted_at;
} watch;

static double milliseconds_used(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void note_check(void) {
    double now = milliseconds_used();
    if (now - watch.last > watch.longest) {
        watch.longest = now - watch.last;
        watch.longest_after = watch.checks;
    }
    watch.last = now;
    if (++watch.checks != watch.interrupt_after) return;
    watch.interrupted_at = now;
    hitherto_interrupt(watch.connection);
}

status real_check(ctx *cx) __asm__("__real_check_interrupt");
status watched_check(ctx *cx) __asm__("__wrap_check_interrupt");
status real_for(ctx *cx, size_t count, task_fn run, void *job) __asm__("__real_parallel_for");
status watched_for(ctx *cx, size_t count, task_fn run, void *job) __asm__("__wrap_parallel_for");

status watched_check(ctx *cx) {
    status outcome = real_check(cx);
    note_check();
    return outcome;
}

typedef struct watched_job {
    task_fn run;
    void *job;
} watched_job;

/* parallel_for checks before each task, with a call that the linker does not see. */
static status run_watched(ctx *cx, void *job, size_t task) {
    const watched_job *inner = job;
    note_check();
    return inner->run(cx, inner->job, task);
}

status watched_for(ctx *cx, size_t count, task_fn run, void *job) {
    return real_for(cx, count, run_watched, &(watched_job){run, job});
}

static void require(hitherto_error *error) {
    if (error && !(watch.interrupted_at && strcmp(error->error_class, "OPERATION_CANCELED") == 0)) {
        (void)fprintf(stderr, "%s\n", error->message);
        exit(EXIT_FAILURE);
    }
    hitherto_error_free(error);
}

static void run(const char *sql, size_t interrupt_after) {
    watch = (struct watch){watch.connection, .interrupt_after = interrupt_after, .last = milliseconds_used()};
    hitherto_result *result;
    hitherto_error *error = hitherto_sql(watch.connection, sql, strlen(sql), &result);
    if (!error) error = hitherto_show(result, 1, 0, &(const char *){0}, &(size_t){0});
    hitherto_result_free(result);
    require(error);
}

static bool measure(const struct trial *what) {
    require(hitherto_set(watch.connection, "hitherto.spillThreshold", what->spills ? "64MB" : "0"));
    double start = milliseconds_used();
    run(what->sql, 0);
    watch.interrupt_after = 0;
    note_check();
    double whole = watch.last - start;
    run(what->sql, size_max(watch.longest_after, 1));
    double wait = milliseconds_used() - watch.interrupted_at;
    if (!watch.interrupted_at) wait = watch.longest; /* the second run made fewer checks */
    printf("| %s | %.0f | %.0f |\n", what->name, whole, wait);
    (void)fflush(stdout);
    return wait <= PROMISED_MILLISECONDS;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

int main(int argc, char **argv) {
    char folder[] = "/tmp/hitherto-interrupts-XXXXXX", *table;
    if (argc < 2 || !mkdtemp(folder) || chdir(folder) != 0 ||
        asprintf(&table,
                 "CREATE TABLE t AS SELECT id, ts, ts %% 1000 AS k, concat('key ', ts) AS s, ts / 8 AS x"
                 " FROM (SELECT id, pmod(xxhash64(id), 4 * %s) AS ts FROM range(%s))",
                 argv[1], argv[1]) < 0)
        return EXIT_FAILURE;
    require(hitherto_connect(&watch.connection));
    require(hitherto_set(watch.connection, "hitherto.threads", "1"));
    require(hitherto_set(watch.connection, "hitherto.asof.keepIndexes", "false"));
    run(table, 0);
    puts("| Statement | Runs for (ms) | Stops within (ms) |\n|---|---|---|");
    bool are_prompt = true;
    for (size_t i = 0; i < COUNT_OF(TRIALS); i++)
        if (argc < 3 || strstr(TRIALS[i].name, argv[2])) are_prompt &= measure(&TRIALS[i]);
    hitherto_close(watch.connection);
    free(table);
    return nftw(folder, remove_entry, MAX_FOLDER_DEPTH, FTW_DEPTH | FTW_PHYS) != 0 || !are_prompt;
}
