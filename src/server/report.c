/* report.c: what the server tells of itself, in Spark's JSON and in Prometheus's text. */
#include "server/rest.h"
#include "value/json/write.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

static void write_text_member(text *out, const char *name, str value) {
    text_format(out, "\"%s\":", name);
    json_write_string(out, value);
    text_append_char(out, ',');
}

static void write_number_member(text *out, const char *name, int64_t value) {
    text_format(out, "\"%s\":%" PRId64 ",", name, value);
}

/* In place of the comma after the last member. */
static void close_with(text *out, char bracket) {
    if (!out->failed && out->data[out->size - 1] == ',') out->size--;
    text_append_char(out, bracket);
}

static int64_t time_until(int64_t start, int64_t end) {
    return (end ? end : milliseconds_now()) - start;
}

typedef struct listing {
    const record_filter *wanted;
    text *out;
    size_t count;
} listing;

static bool asks_for_one(const record_filter *wanted) {
    return wanted->id.data || wanted->job_tag.data;
}

static bool matches(str wanted, const char *value) {
    return !wanted.data || str_equal(wanted, str_of(value));
}

/* Whether the next record that matches is to be written. */
static bool take_place(listing *list) {
    size_t place = list->count++;
    if (asks_for_one(list->wanted)) return place == 0;
    if (place < list->wanted->offset || place - list->wanted->offset >= list->wanted->length) return false;
    if (place > list->wanted->offset) text_append_char(list->out, ',');
    return true;
}

static void list_session(listing *list, const session_record *record) {
    text *out = list->out;
    if (!matches(list->wanted->id, record->id) || !matches(list->wanted->user, record->user) || !take_place(list))
        return;
    text_append_char(out, '{');
    write_text_member(out, "sessionId", str_of(record->id));
    write_text_member(out, "userId", str_of(record->user));
    write_number_member(out, "startTimestamp", record->started);
    write_number_member(out, "finishTimestamp", record->finished);
    write_number_member(out, "totalExecution", (int64_t)record->operation_count);
    write_number_member(out, "totalTime", time_until(record->started, record->finished));
    close_with(out, '}');
}

status report_sessions(server *self, const record_filter *wanted, text *out) {
    listing list = {wanted, out};
    if (!asks_for_one(wanted)) text_append_char(out, '[');
    lock_server(self);
    for (const session *next = self->sessions; next; next = next->next)
        list_session(&list, &next->record);
    for (size_t age = 1; age <= size_min(self->past_session_count, KEPT_RECORDS); age++)
        list_session(&list, &self->past_sessions[(self->past_session_count - age) % KEPT_RECORDS]);
    unlock_server(self);
    if (!asks_for_one(wanted)) text_append_char(out, ']');
    return out->failed ? ERR_OUT_OF_MEMORY : OK;
}

static void write_tags(text *out, const char *tags) {
    text_append_word(out, "\"sparkSessionTags\":[");
    for (size_t size; *tags; tags += size + (tags[size] == ',')) {
        size = strcspn(tags, ",");
        json_write_string(out, (str){tags, size});
        text_append_char(out, ',');
    }
    close_with(out, ']');
}

static void list_operation(listing *list, const operation_record *record) {
    static const char *const states[] = {"STARTED", "READY", "FINISHED", "FAILED", "CANCELED", "CLOSED"};
    text *out = list->out;
    char job_tag[MOST_NOTE_BYTES];
    (void)snprintf(job_tag, sizeof job_tag, "SparkConnect_OperationTag_User_%s_Session_%s_Operation_%s", record->user,
                   record->session_id, record->id);
    if (!matches(list->wanted->id, record->id) || !matches(list->wanted->job_tag, job_tag) || !take_place(list)) return;
    text_append_char(out, '{');
    write_text_member(out, "jobTag", str_of(job_tag));
    write_text_member(out, "operationId", str_of(record->id));
    write_text_member(out, "sessionId", str_of(record->session_id));
    write_text_member(out, "userId", str_of(record->user));
    write_text_member(out, "statement", str_of(record->statement));
    write_text_member(out, "state", str_of(states[record->state]));
    write_number_member(out, "startTimestamp", record->started);
    write_number_member(out, "finishTimestamp", record->finished);
    write_number_member(out, "closeTimestamp", record->closed);
    write_number_member(out, "duration", time_until(record->started, record->closed));
    write_number_member(out, "executionTime", time_until(record->started, record->finished));
    write_tags(out, record->tags);
    text_append_word(out, ",\"jobIds\":[],\"sqlExecIds\":[],");
    write_text_member(out, "detail", str_of(record->detail));
    close_with(out, '}');
}

status report_operations(server *self, const record_filter *wanted, text *out) {
    listing list = {wanted, out};
    if (!asks_for_one(wanted)) text_append_char(out, '[');
    lock_server(self);
    for (const session *owner = self->sessions; owner; owner = owner->next)
        for (const operation *next = owner->operations; next; next = next->next)
            list_operation(&list, &next->record);
    for (size_t age = 1; age <= size_min(self->past_operation_count, KEPT_RECORDS); age++)
        list_operation(&list, &self->past_operations[(self->past_operation_count - age) % KEPT_RECORDS]);
    unlock_server(self);
    if (!asks_for_one(wanted)) text_append_char(out, ']');
    return out->failed ? ERR_OUT_OF_MEMORY : OK;
}

void write_application_id(const server *self, text *out) {
    text_format(out, "local-%" PRId64, self->started);
}

static void write_time_members(text *out, const char *name, int64_t milliseconds) {
    char spelling[32];
    struct tm parts;
    time_t seconds = milliseconds < 0 ? -1 : milliseconds / 1000;
    (void)strftime(spelling, sizeof spelling, "%FT%T", gmtime_r(&seconds, &parts));
    text_format(out, "\"%s\":\"%s.%03dGMT\",\"%sEpoch\":%" PRId64 ",", name, spelling,
                (int)((milliseconds + 1000) % 1000), name, milliseconds);
}

void report_application(const server *self, text *out) {
    text_append_word(out, "{\"id\":\"");
    write_application_id(self, out);
    text_append_word(out, "\",\"name\":\"Hitherto\",\"attempts\":[{");
    write_time_members(out, "startTime", self->started);
    write_time_members(out, "endTime", -1);
    write_time_members(out, "lastUpdated", self->started);
    write_number_member(out, "duration", time_until(self->started, 0));
    text_append_word(out, "\"sparkUser\":\"\",\"completed\":false,\"appSparkVersion\":\"" SPARK_VERSION "\"}]}");
}

static void write_heading(text *out, const char *name, const char *kind, const char *meaning) {
    text_format(out, "# HELP hitherto_%s %s\n# TYPE hitherto_%s %s\n", name, meaning, name, kind);
}

static void write_metric(text *out, const char *name, const char *meaning, size_t value) {
    write_heading(out, name, strstr(name, "_total") ? "counter" : "gauge", meaning);
    text_format(out, "hitherto_%s %zu\n", name, value);
}

static void write_operation_metrics(const server *self, text *out) {
    static const char *const outcomes[] = {"finished", "failed", "canceled"};
    write_heading(out, "operations_total", "counter", "Operations that have ended.");
    for (size_t i = 0; i < COUNT_OF(outcomes); i++)
        text_format(out, "hitherto_operations_total{outcome=\"%s\"} %zu\n", outcomes[i],
                    self->outcomes[OPERATION_FINISHED + i]);
    write_heading(out, "operation_seconds", "histogram", "How long operations ran.");
    size_t count = 0;
    for (size_t i = 0; i < DURATION_BUCKETS; i++) {
        count += self->durations[i];
        if (i + 1 < DURATION_BUCKETS)
            text_format(out, "hitherto_operation_seconds_bucket{le=\"%g\"} %zu\n", (double)DURATION_BOUNDS[i] / 1000,
                        count);
    }
    text_format(out, "hitherto_operation_seconds_bucket{le=\"+Inf\"} %zu\nhitherto_operation_seconds_count %zu\n",
                count, count);
    text_format(out, "hitherto_operation_seconds_sum %.3f\n", (double)self->total_duration / 1000);
}

void report_metrics(server *self, text *out) {
    size_t operations = 0, streams = 0;
    lock_server(self);
    for (const session *owner = self->sessions; owner; owner = owner->next) {
        streams += count_active_streams(owner);
        for (const operation *next = owner->operations; next; next = next->next)
            operations++;
    }
    write_metric(out, "sessions", "Open sessions.", self->session_count);
    write_metric(out, "sessions_total", "Sessions that have been opened.",
                 self->session_count + self->past_session_count);
    write_metric(out, "open_operations", "Operations that have not been released.", operations);
    write_metric(out, "streams", "Streaming queries that are running.", streams);
    write_operation_metrics(self, out);
    unlock_server(self);
    const grpc_service *service = &self->service;
    write_metric(out, "connections", "Open gRPC connections.", service->connections);
    write_metric(out, "refused_calls_total", "Calls refused for their token, size or form.", service->refusals);
    write_metric(out, "sent_rows_total", "Rows of results.", self->rows_sent);
    write_metric(out, "sent_bytes_total", "Bytes sent over gRPC.", service->sent_bytes);
    write_metric(out, "received_bytes_total", "Bytes received over gRPC.", service->received_bytes);
    write_metric(out, "memory_used_bytes", "Memory that counts against the limit.", memory_used(service->budget));
    write_metric(out, "memory_limit_bytes", "The limit that all sessions share.", memory_limit(service->budget));
}
