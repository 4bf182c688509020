/* A stateful processor written in C: on many threads, and with each allocation failing in turn. */
#include "api/api.h"
#include "support.h"

#include <stdlib.h>

enum { KEYS = 50 };

typedef struct tally {
    atomic_int instances, releases;
    int64_t rows, sum;
} tally;

typedef struct counter {
    tally *seen;
    hitherto_state *counts; /* of each remainder */
} counter;

static hitherto_value integer(int64_t value) {
    return (hitherto_value){HITHERTO_INTEGER, .integer = value};
}

static hitherto_value row_of(const hitherto_value *fields, size_t count) {
    return (hitherto_value){HITHERTO_ITEMS, .items = fields, .size = count};
}

static void init(hitherto_handle *handle, void *seen) {
    counter *self = handle->instance = malloc(sizeof *self);
    *self = (counter){seen, hitherto_declare_state(handle, "counts", HITHERTO_MAP_STATE, "r BIGINT", "n BIGINT", 0)};
    self->seen->instances++;
}

static void count_rows(hitherto_handle *handle, const hitherto_value *key, const hitherto_value *rows, size_t count) {
    const counter *self = handle->instance;
    for (size_t i = 0; i < count; i++) {
        hitherto_value remainder = integer(rows[i].items[1].integer % 7), map_key = row_of(&remainder, 1);
        const hitherto_value *before = hitherto_state_get(self->counts, &map_key);
        hitherto_value after = integer(before ? before->items[0].integer + 1 : 1), stored = row_of(&after, 1);
        hitherto_state_put(self->counts, &map_key, &stored);
    }
    hitherto_register_timer(handle, 1000000 + key->items[0].integer);
}

static void report_counts(hitherto_handle *handle, const hitherto_value *key, int64_t expiry) {
    (void)key, (void)expiry;
    const counter *self = handle->instance;
    const hitherto_value *pairs = hitherto_state_items(self->counts);
    for (size_t i = 0; pairs && i < pairs->size; i += 2) {
        hitherto_value weighted = integer(pairs->items[i].items[0].integer * pairs->items[i + 1].items[0].integer);
        hitherto_value row = row_of(&weighted, 1);
        hitherto_emit(handle, &row);
    }
    hitherto_state_remove(self->counts, NULL);
}

static void close_counter(hitherto_handle *handle) {
    counter *self = handle->instance;
    self->seen->instances--;
    free(self);
}

static void release(void *seen) {
    ((tally *)seen)->releases++;
}

static bool add_up(void *context, struct ArrowSchema *schema, struct ArrowArray *rows, uint64_t batch_id) {
    (void)schema, (void)batch_id;
    tally *seen = context;
    seen->rows += rows->length;
    for (int64_t i = 0; i < rows->length; i++)
        seen->sum += ((const int64_t *)rows->children[0]->buffers[1])[i];
    return true;
}

static hitherto_error *run_query(hitherto_connection *connection, struct ArrowArrayStream *frame, tally *seen) {
    hitherto_transform transform = {"FROM STREAM events WATERMARK ts DELAY OF INTERVAL 1 SECOND", (const char *[]){"k"},
                                    1, "weighted BIGINT", HITHERTO_EVENT_TIME};
    hitherto_processor processor = {seen,          init,          count_rows, NULL,
                                    report_counts, close_counter, release,    .is_parallel = true};
    hitherto_feed *feed = NULL;
    hitherto_result *live = NULL;
    hitherto_query *query = NULL;
    bool ended;
    hitherto_error *failure = hitherto_input_stream(connection, "events", "k BIGINT, n BIGINT, ts TIMESTAMP", &feed);
    if (!failure) failure = hitherto_push(feed, frame);
    if (!failure) hitherto_feed_close(feed);
    seen->releases -= !failure;
    if (!failure) failure = hitherto_transform_with_state(connection, "counted", &transform, &processor);
    if (!failure) failure = hitherto_sql(connection, "FROM counted", strlen("FROM counted"), &live);
    if (!failure) failure = hitherto_start(live, &(hitherto_stream_options){{.take = add_up, .context = seen}}, &query);
    if (!failure) failure = hitherto_query_wait(query, -1, &ended);
    hitherto_query_free(query);
    hitherto_result_free(live);
    hitherto_feed_free(feed);
    return failure;
}

/* Gives the totals, or the class of the error. */
static char *outcome_of(const char *settings, int rows, size_t failing_allocation) {
    hitherto_connection *connection = test_connect(settings);
    char *sql = test_format("SELECT id %% %d AS k, id AS n, timestamp_seconds(1) AS ts FROM range(%d)", KEYS, rows);
    hitherto_result *events;
    struct ArrowArrayStream frame;
    tally seen = {0};
    if (hitherto_sql(connection, sql, strlen(sql), &events) || hitherto_read(events, HITHERTO_READ_AT_ONCE, &frame))
        abort();
    memory_fail_after(connection->shared.budget, failing_allocation);
    hitherto_error *failure = run_query(connection, &frame, &seen);
    if (frame.release) frame.release(&frame);
    hitherto_result_free(events);
    hitherto_close(connection);
    test_expect("each init is closed, and the processor released", "yes",
                seen.instances || seen.releases ? "no" : "yes");
    char *outcome = failure ? test_format("%s", failure->error_class)
                            : test_format("%lld rows add up to %lld", (long long)seen.rows, (long long)seen.sum);
    hitherto_error_free(failure);
    free(sql);
    return outcome;
}

int main(void) {
    const char *const settings[] = {"hitherto.threads=1",
                                    "hitherto.threads=4 hitherto.morselRows=100 hitherto.batchRows=64"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        char *outcome = outcome_of(settings[i], 70000, 0);
        test_expect(settings[i], "350 rows add up to 210000", outcome);
        free(outcome);
    }
    for (size_t failing = 1, successes = 0; successes < 5; failing++) {
        char *outcome = outcome_of("hitherto.threads=1", 700, failing);
        if (strcmp(outcome, "OUT_OF_MEMORY") != 0)
            successes +=
                test_expect("with an allocation failing", "350 rows add up to 2100", outcome) || failing > 1000;
        free(outcome);
    }
    return test_finish();
}
