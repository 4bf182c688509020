/* checkpoint.c: an input is a stream's checkpoint, after a byte that picks the query. Its checksums are put right, so
 * that the state's decoders get it, and the query then goes on with a second file. */
#include "fuzz.h"

#include <glob.h>
#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { PREAMBLE_BYTES = 24, WORD_BYTES = sizeof(uint64_t) };

#define SOURCE "STREAM read_files('inbox', format => 'json', schema => 'ts TIMESTAMP, k STRING, v BIGINT')"
#define TIMED SOURCE " WATERMARK ts DELAY OF INTERVAL 5 SECONDS "
#define BY_KEY "PARTITION BY k ORDER BY ts"

static const struct {
    const char *sql, *mode;
} QUERIES[] = {
    {"SELECT window, k, count(*), avg(v), max(k), collect_list(v) FROM " TIMED "GROUP BY window(ts, '4 seconds'), k"},
    {"SELECT k, percentile(v, 0.5), approx_percentile(v, 0.5), mode(v), collect_set(v) FROM " SOURCE " GROUP BY k",
     "update"},
    {"SELECT approx_count_distinct(v), stddev(v), max_by(k, v), sum(v * 1.5), last(k) FROM " SOURCE, "complete"},
    {"SELECT k, session_window, sum(v) FROM " TIMED "GROUP BY k, session_window(ts, '4 seconds')"},
    {"SELECT * FROM " TIMED "DROP DUPLICATES (k, v) WITHIN WATERMARK"},
    {"SELECT counter_diff(v) OVER w, lag(k, 2) OVER w, sum(v) OVER w, rank() OVER w, avg(v) OVER (" BY_KEY
     " ROWS 2 PRECEDING) FROM " TIMED "WINDOW w AS (" BY_KEY ")"},
    {"SELECT * FROM " TIMED "ORDER BY ts LIMIT 15"},
    {"SELECT l.v, r.v FROM " TIMED "l ASOF JOIN " TIMED "r MATCH_CONDITION (l.ts > r.ts) ON l.k = r.k"},
    {"SELECT l.v, r.v FROM " TIMED "l LEFT ASOF JOIN " TIMED "r MATCH_CONDITION (l.ts NEAREST r.ts) ON l.v < r.v"},
};

static void write_part(hitherto_connection *connection, int first) {
    require_sql(connection, spell("COPY (SELECT timestamp_seconds(id) AS ts, string(id %% 3) AS k, id AS v"
                                  " FROM range(%d, %d)) TO 'inbox/%d.json'",
                                  first, first + 12, first));
}

static void fill_inbox(hitherto_connection *connection) {
    require(mkdir("inbox", S_IRWXU) == 0, "inbox");
    write_part(connection, 0);
    write_part(connection, 12);
}

static bool ignore_text(void *context, const char *text, size_t size) {
    (void)context, (void)text, (void)size;
    return true;
}

static bool run_query(hitherto_connection *connection, size_t choice) {
    hitherto_stream_options options = {.sink = {"console", .write = ignore_text},
                                       .output_mode = QUERIES[choice].mode,
                                       .trigger = "available-now",
                                       .checkpoint = "state",
                                       .warn = ignore_text};
    hitherto_result *result;
    hitherto_query *query = NULL;
    const char *sql = QUERIES[choice].sql;
    if (!tolerate(hitherto_sql(connection, sql, strlen(sql), &result))) return false;
    bool has_run =
        tolerate(hitherto_start(result, &options, &query)) && tolerate(hitherto_query_wait(query, -1, &(bool){false}));
    if (query) hitherto_query_free(query);
    hitherto_result_free(result);
    return has_run;
}

static void mend_checksums(char *bytes, size_t size) {
    uint64_t length, hash = 0;
    for (size_t at = PREAMBLE_BYTES; at + 2 * WORD_BYTES <= size; at += length + 2 * WORD_BYTES) {
        memcpy(&length, bytes + at, WORD_BYTES);
        if (length > size - at - 2 * WORD_BYTES) return;
        hash = XXH3_64bits_withSeed(bytes + at + WORD_BYTES, length, hash);
        memcpy(bytes + at + WORD_BYTES + length, &hash, WORD_BYTES);
    }
}

static void resume_from(hitherto_connection *connection, str input) {
    size_t choice = take_choice(&input, COUNT_OF(QUERIES));
    uint64_t epoch = 0;
    if (input.size >= PREAMBLE_BYTES + 2 * WORD_BYTES)
        memcpy(&epoch, input.data + PREAMBLE_BYTES + WORD_BYTES, WORD_BYTES);
    require(str_copy(fuzz_scope(), input, &input) == OK, "no memory");
    mend_checksums((char *)input.data, input.size);
    remove_tree("state");
    require(mkdir("state", S_IRWXU) == 0 && mkdir("state/epochs", S_IRWXU) == 0, "state");
    save_file(spell("state/epochs/%020" PRIu64 ".checkpoint", epoch), input);
    (void)run_query(connection, choice);
}

static void seed_checkpoints(hitherto_connection *connection) {
    remove_tree("inbox/12.json");
    for (size_t i = 0; i < COUNT_OF(QUERIES); i++) {
        glob_t found = {0};
        remove_tree("state");
        require(run_query(connection, i) && glob("state/epochs/*.checkpoint", 0, NULL, &found) == 0, QUERIES[i].sql);
        keep_marked_seed(i, load_file(found.gl_pathv[0]));
        globfree(&found);
    }
    write_part(connection, 12);
}

const fuzz_target CHECKPOINT_TARGET = {"checkpoint", resume_from, seed_checkpoints, fill_inbox};
