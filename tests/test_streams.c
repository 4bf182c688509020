/* test_streams.c: running queries through the C interface, from many threads, and with each allocation failing. */
#include "api/api.h"
#include "base/file.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PUSHES = 40, ROWS_PER_PUSH = 50 };

static const char SETTINGS[] = "hitherto.threads=3 hitherto.batchRows=16 hitherto.morselRows=16";

static void require(hitherto_error *error) {
    if (!error) return;
    (void)fprintf(stderr, "%s\n", error->message);
    abort();
}

static hitherto_result *prepare(hitherto_connection *connection, const char *sql) {
    hitherto_result *result;
    require(hitherto_sql(connection, sql, strlen(sql), &result));
    return result;
}

static void expect_number(const char *label, int64_t expected, int64_t got) {
    char *spelt[] = {test_format("%lld", (long long)expected), test_format("%lld", (long long)got)};
    test_expect(label, spelt[0], spelt[1]);
    free(spelt[0]);
    free(spelt[1]);
}

static void expect_answer(hitherto_connection *connection, const char *expected, char *sql) {
    char *got = test_query(connection, sql, true, NULL);
    test_expect(sql, expected, got);
    free(got);
    free(sql);
}

typedef struct producer {
    hitherto_connection *connection;
    hitherto_feed *feed;
    pthread_t thread;
} producer;

static void *produce(void *argument) {
    const producer *self = argument;
    for (int i = 0; i < PUSHES; i++) {
        char *sql = test_format("SELECT id AS v, timestamp_seconds(id) AS ts FROM range(%d, %d)", i * ROWS_PER_PUSH,
                                (i + 1) * ROWS_PER_PUSH);
        hitherto_result *rows = prepare(self->connection, sql);
        arrow_stream frame;
        require(hitherto_read(rows, 0, &frame));
        require(hitherto_push(self->feed, &frame));
        hitherto_result_free(rows);
        free(sql);
    }
    hitherto_feed_close(self->feed);
    return NULL;
}

static bool add_up(void *total, arrow_schema *schema, arrow_array *rows, uint64_t batch_id) {
    (void)schema, (void)batch_id;
    const int64_t *values = rows->children[0]->buffers[1];
    for (int64_t i = 0; i < rows->length; i++)
        *(int64_t *)total += values[rows->children[0]->offset + i];
    return true;
}

static bool ignore_text(void *context, const char *text, size_t size) {
    (void)context, (void)text, (void)size;
    return true;
}

static int64_t read_and_watch(arrow_stream *rows, hitherto_query *const *queries, size_t count) {
    int64_t total = 0;
    for (arrow_array next; rows->get_next(rows, &next) == 0 && next.release; next.release(&next)) {
        add_up(&total, NULL, &next, 0);
        for (size_t i = 0; i < count; i++) {
            require(hitherto_query_status(queries[i], ignore_text, NULL));
            require(hitherto_query_progress(queries[i], 3, ignore_text, NULL));
        }
    }
    rows->release(rows);
    return total;
}

/* Two producers feed three queries, whose checkpoints come as fast as they can. */
static void test_many_threads(const char *folder, const char *trigger) {
    hitherto_connection *connection = test_connect(SETTINGS);
    producer producers[] = {{connection}, {connection}};
    require(hitherto_input_stream(connection, "t", "v BIGINT, ts TIMESTAMP", &producers[0].feed));
    require(hitherto_input_stream(connection, "q", "v BIGINT, ts TIMESTAMP", &producers[1].feed));
    hitherto_result *joined = prepare(
        connection, "SELECT t.v - q.v AS gap FROM STREAM t WATERMARK ts DELAY OF INTERVAL 0 SECONDS t"
                    " ASOF JOIN STREAM q WATERMARK ts DELAY OF INTERVAL 0 SECONDS q MATCH_CONDITION (t.ts > q.ts)");
    char *table = test_format("%s/%s/table", folder, trigger), *state = test_format("%s/%s/state", folder, trigger);
    int64_t called_back = 0, expected = PUSHES * ROWS_PER_PUSH - 1;
    arrow_stream rows;
    hitherto_stream_options options[] = {{{"delta", &(hitherto_option){"path", table}, 1}, .checkpoint = state},
                                         {{.take = add_up, .context = &called_back}},
                                         {{.rows = &rows}}};
    hitherto_query *queries[COUNT_OF(options)];
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        options[i].trigger = trigger;
        require(hitherto_start(joined, &options[i], &queries[i]));
    }
    hitherto_result_free(joined);
    for (size_t i = 0; i < COUNT_OF(producers); i++)
        pthread_create(&producers[i].thread, NULL, produce, &producers[i]);
    expect_number("the rows of an Arrow stream", expected, read_and_watch(&rows, queries, COUNT_OF(queries)));
    for (size_t i = 0; i < COUNT_OF(producers); i++) {
        pthread_join(producers[i].thread, NULL);
        hitherto_feed_free(producers[i].feed);
    }
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        require(hitherto_query_wait(queries[i], -1, &(bool){false}));
        hitherto_query_free(queries[i]);
    }
    expect_number("the rows of a callback", expected, called_back);
    expect_answer(connection, "n: bigint\n|1999|", test_format("SELECT sum(gap) AS n FROM delta.`%s`", table));
    free(table);
    free(state);
    hitherto_close(connection);
}

static void test_stops_at_any_moment(const char *folder) {
    hitherto_connection *connection = test_connect(SETTINGS);
    hitherto_result_free(prepare(connection, "CREATE TEMP VIEW r USING rate OPTIONS (rowsPerSecond 20000)"));
    hitherto_result *values = prepare(connection, "SELECT DISTINCT value FROM STREAM r");
    char *table = test_format("%s/rate/table", folder), *state = test_format("%s/rate/state", folder);
    hitherto_stream_options options = {
        {"delta", &(hitherto_option){"path", table}, 1}, .trigger = "real-time 1 millisecond", .checkpoint = state};
    for (unsigned pause = 0; pause < 4000; pause += 250) {
        hitherto_query *query;
        require(hitherto_start(values, &options, &query));
        (void)usleep(pause);
        if (pause == 2000) require(hitherto_query_catch_up(query));
        hitherto_query_stop(query);
        require(hitherto_query_wait(query, -1, &(bool){false}));
        hitherto_query_free(query);
    }
    expect_answer(connection, "once: boolean\n|true|",
                  test_format("SELECT count(*) = max(value) + 1 AND count(*) = count(DISTINCT value) AS once"
                              " FROM delta.`%s`",
                              table));
    hitherto_result_free(values);
    free(table);
    free(state);
    hitherto_close(connection);
}

/* Says whether the query ran to its end. */
static bool run_short_of_memory(hitherto_result *result, const hitherto_stream_options *options, size_t countdown) {
    hitherto_query *query;
    memory_fail_after(result->scope.budget, countdown);
    hitherto_error *error = hitherto_start(result, options, &query);
    if (!error) error = hitherto_query_wait(query, -1, &(bool){false});
    hitherto_query_free(query);
    memory_fail_after(result->scope.budget, 0);
    if (error) test_expect(error->message, "OUT_OF_MEMORY", error->error_class);
    hitherto_error_free(error);
    return !error;
}

/* Each run goes on from whatever the failure of the last one left behind. */
static void test_failures_lose_and_repeat_nothing(const char *folder) {
    enum { FILES = 4 };
    hitherto_connection *connection = test_connect(SETTINGS);
    char *table = test_format("%s/table", folder), *state = test_format("%s/state", folder);
    char *sql = test_format("SELECT DISTINCT id FROM STREAM read_files('%s/*.csv', schema => 'id INT')", folder);
    hitherto_result *values = prepare(connection, sql);
    hitherto_stream_options options = {
        {"delta", &(hitherto_option){"path", table}, 1}, .trigger = "available-now", .checkpoint = state};
    for (int file = 0; file < FILES; file++) {
        expect_answer(connection, "",
                      test_format("COPY (SELECT * FROM range(%d)) TO '%s/%d.csv'", 40 * (file + 1), folder, file));
        size_t countdown = 1;
        while (!run_short_of_memory(values, &options, countdown))
            countdown += 1 + (size_t)file;
    }
    expect_answer(connection, "n: bigint, total: bigint\n|160|12720|",
                  test_format("SELECT count(*) AS n, sum(id) AS total FROM delta.`%s`", table));
    hitherto_result_free(values);
    free(sql);
    free(table);
    free(state);
    hitherto_close(connection);
}

static status remove_folder(ctx *cx, arena *scope, void *folder) {
    (void)scope;
    return path_remove_tree(cx, str_of(folder));
}

int main(void) {
    char folder[] = "/tmp/hitherto-test-XXXXXX";
    if (!mkdtemp(folder)) abort();
    test_many_threads(folder, "real-time 1 millisecond");
    test_many_threads(folder, "1 millisecond");
    test_stops_at_any_moment(folder);
    test_failures_lose_and_repeat_nothing(folder);
    hitherto_connection *connection = test_connect("");
    require(api_call(connection, NULL, remove_folder, folder));
    hitherto_close(connection);
    return test_finish();
}
