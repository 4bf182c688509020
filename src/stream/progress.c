/* progress.c: a query's status and progress reports, as JSON with Spark's field names. What is not measured is null. */
#include "stream/running.h"
#include "value/calendar.h"
#include "value/json/write.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

static const char *json_boolean(bool value) {
    return value ? "true" : "false";
}

static void write_time(text *out, int64_t microseconds) {
    int64_t fraction = (microseconds % MICROS_PER_SECOND + MICROS_PER_SECOND) % MICROS_PER_SECOND;
    struct tm parts;
    char spelt[64];
    bool is_known = microseconds != NO_WATERMARK && microseconds != FINAL_WATERMARK &&
                    gmtime_r(&(time_t){(microseconds - fraction) / MICROS_PER_SECOND}, &parts) &&
                    strftime(spelt, sizeof spelt, "%Y-%m-%dT%H:%M:%S", &parts);
    if (is_known)
        text_format(out, "\"%s.%03dZ\"", spelt, (int)(fraction / MICROS_PER_MILLI));
    else
        text_append_word(out, "null");
}

static void write_name(text *out, const char *key, str value) {
    text_format(out, "\"%s\":", key);
    if (value.size)
        json_write_string(out, value);
    else
        text_append_word(out, "null");
}

static bool all_partitions_are(const dataflow_input *input, partition_state least) {
    for (size_t i = 0; i < input->partitions.count; i++)
        if (input->partitions.items[i] < least) return false;
    return input->partitions.count > 0;
}

void status_publish(stream_query *self, bool is_stepping, bool has_more) {
    const dataflow *flow = self->flow;
    pthread_mutex_lock(&self->lock);
    self->is_stepping = is_stepping;
    self->has_more = has_more;
    self->watermark = flow->watermark;
    self->late_rows = 0;
    for (size_t i = 0; i < flow->operators.count; i++)
        self->late_rows += flow->operators.items[i].late_rows;
    for (size_t i = 0; i < self->inputs.count; i++) {
        const dataflow_input *input = &flow->inputs.items[i];
        bool ended = all_partitions_are(input, PARTITION_ENDED);
        self->inputs.items[i].shown = (input_status){input->watermark, input->holds_back, self->inputs.items[i].paused,
                                                     !ended && all_partitions_are(input, PARTITION_IDLE), ended};
    }
    pthread_mutex_unlock(&self->lock);
}

static const query_input *slowest_input(const stream_query *self) {
    const query_input *slowest = NULL;
    for (const query_input *input = self->inputs.items; input < self->inputs.items + self->inputs.count; input++)
        if (input->shown.holds_back && (!slowest || input->shown.watermark < slowest->shown.watermark)) slowest = input;
    return self->ended ? NULL : slowest;
}

static status describe_activity(const stream_query *self, arena *scope, str *out) {
    const query_input *slowest = slowest_input(self);
    *out = STR("Waiting for data to arrive");
    if (self->ended)
        *out = self->failure.code == OK ? STR("Stopped") : STR("Terminated with exception");
    else if (self->is_stepping)
        *out = STR("Processing new data");
    else if (slowest && self->inputs.count > 1)
        return str_format(scope, out, "Waiting for the watermark of %.*s", STR_ARGS(slowest->description));
    return OK;
}

static status write_status(const stream_query *self, text *out) {
    str activity;
    const query_input *slowest = slowest_input(self);
    TRY(describe_activity(self, out->scope, &activity));
    text_append_char(out, '{');
    write_name(out, "message", activity);
    text_format(out, ",\"isDataAvailable\":%s,\"isTriggerActive\":%s,", json_boolean(self->has_more && !self->ended),
                json_boolean(self->is_stepping && !self->ended));
    write_name(out, "waitingFor", slowest ? slowest->description : (str){0});
    text_format(out, ",\"numLateRows\":%zu,\"numUnreadableRecords\":%zu,\"watermark\":", self->late_rows,
                self->rejected.unreadable);
    write_time(out, self->watermark);
    text_append_word(out, ",\"sources\":[");
    for (size_t i = 0; i < self->inputs.count; i++) {
        const query_input *input = &self->inputs.items[i];
        text_append_word(out, i ? ",{" : "{");
        write_name(out, "description", input->description);
        text_append_word(out, ",\"watermark\":");
        write_time(out, input->shown.watermark);
        text_format(out, ",\"isPaused\":%s,\"isIdle\":%s,\"hasEnded\":%s}", json_boolean(input->shown.paused),
                    json_boolean(input->shown.idle), json_boolean(input->shown.ended));
    }
    text_append_word(out, "]}");
    return OK;
}

status stream_query_status(stream_query *self, arena *scope, str *out) {
    text json = {.scope = scope};
    pthread_mutex_lock(&self->lock);
    status outcome = write_status(self, &json);
    pthread_mutex_unlock(&self->lock);
    return outcome == OK ? text_finish(&json, out) : outcome;
}

static void write_rate(text *out, const char *key, size_t rows, int64_t microseconds) {
    text_format(out, ",\"%s\":", key);
    json_write_real(out, type_of(TYPE_DOUBLE), (double)rows * MICROS_PER_SECOND / (double)int64_max(microseconds, 1));
}

static void write_rows(text *out, size_t rows, const epoch_figures *figures, int64_t now) {
    text_format(out, ",\"numInputRows\":%zu", rows);
    write_rate(out, "inputRowsPerSecond", rows, now - figures->started);
    write_rate(out, "processedRowsPerSecond", rows, figures->busy);
}

/* A position that is long, such as a large folder's, is of no use to a person. */
static void note_position(query_input *input, str position) {
    if (position.size == 0 || position.size >= sizeof input->reported_position) position = STR("null");
    (void)snprintf(input->reported_position, sizeof input->reported_position, "%.*s", STR_ARGS(position));
}

void progress_note_positions(stream_query *self, str_list positions) {
    for (size_t i = 0; i < self->inputs.count; i++)
        note_position(&self->inputs.items[i], positions.items[i]);
}

/* Gives the number of their rows. */
static size_t write_sources(text *out, stream_query *self, str_list positions, int64_t now) {
    size_t total = 0;
    text_append_word(out, ",\"sources\":[");
    for (size_t i = 0; i < self->inputs.count; i++) {
        query_input *input = &self->inputs.items[i];
        size_t rows = atomic_exchange(&input->rows, 0);
        text_append_word(out, i ? ",{" : "{");
        write_name(out, "description", input->description);
        text_format(out, ",\"startOffset\":%s", input->reported_position);
        note_position(input, positions.items[i]);
        text_format(out, ",\"endOffset\":%s,\"latestOffset\":null", input->reported_position);
        write_rows(out, rows, &self->figures, now);
        text_append_char(out, '}');
        total += rows;
    }
    text_append_char(out, ']');
    return total;
}

/* Gives the number of their late rows. */
static size_t write_operators(text *out, stream_query *self) {
    size_t total = 0;
    text_append_word(out, ",\"stateOperators\":[");
    for (size_t i = 0; i < self->flow->operators.count; i++) {
        const operator_report *report = &self->flow->operators.items[i];
        size_t late = report->late_rows - self->figures.late_before[i];
        self->figures.late_before[i] = report->late_rows;
        text_format(out,
                    "%s{\"operatorName\":\"%s\",\"numRowsTotal\":%zu,\"memoryUsedBytes\":%zu,"
                    "\"numRowsDroppedByWatermark\":%zu,\"numRowsUpdated\":null,\"numRowsRemoved\":null,"
                    "\"allUpdatesTimeMs\":null,\"allRemovalsTimeMs\":null,\"commitTimeMs\":null,"
                    "\"numShufflePartitions\":null,\"numStateStoreInstances\":null}",
                    i ? "," : "", report->name, report->state_rows, report->state_bytes, late);
        total += late;
    }
    text_append_char(out, ']');
    return total;
}

static void write_times(text *out, const stream_query *self, int64_t now) {
    const epoch_figures *figures = &self->figures;
    text_append_word(out, ",\"timestamp\":");
    write_time(out, now);
    text_format(out, ",\"batchDuration\":%" PRId64 ",\"durationMs\":{\"triggerExecution\":%" PRId64 "},\"eventTime\":{",
                figures->busy / MICROS_PER_MILLI, figures->busy / MICROS_PER_MILLI);
    if (self->flow->watermark != NO_WATERMARK && self->flow->watermark != FINAL_WATERMARK) {
        text_append_word(out, "\"watermark\":");
        write_time(out, self->flow->watermark);
    }
    text_append_char(out, '}');
}

status progress_write(stream_query *self, epoch_end *ending, int64_t now) {
    text json = {.scope = &ending->scope};
    epoch_figures *figures = &self->figures;
    text_append_char(&json, '{');
    write_name(&json, "id", self->id);
    text_format(&json, ",\"runId\":\"%.*s\",\"batchId\":%" PRIu64 ",", STR_ARGS(self->run_id), self->epoch - 1);
    write_name(&json, "name", self->options.name);
    write_times(&json, self, now);
    size_t rows = write_sources(&json, self, ending->saved.positions, now);
    write_rows(&json, rows, figures, now);
    size_t late = write_operators(&json, self);
    pthread_mutex_lock(&self->lock);
    size_t unreadable = self->rejected.unreadable - figures->unreadable_before;
    pthread_mutex_unlock(&self->lock);
    text_format(&json, ",\"numLateRows\":%zu,\"numUnreadableRecords\":%zu,\"sink\":{", late, unreadable);
    write_name(&json, "description", self->output.sink->description);
    text_format(&json, ",\"numOutputRows\":%zu}}", atomic_exchange(&self->output.rows, 0));
    figures->unreadable_before += unreadable;
    figures->started = now;
    figures->busy = 0;
    return text_finish(&json, &ending->progress);
}

status progress_publish(stream_query *self, str json) {
    pthread_mutex_lock(&self->lock);
    struct kept_report *kept = &self->reports[self->report_count++ % KEPT_REPORTS];
    arena_rewind(&kept->scope, (arena_mark){0});
    status outcome = str_copy(&kept->scope, json, &kept->json);
    if (outcome != OK) kept->json = STR("null");
    pthread_mutex_unlock(&self->lock);
    if (self->options.report) self->options.report(self->options.listener, json);
    return outcome;
}

status stream_query_progress(stream_query *self, arena *scope, size_t count, str *out) {
    text json = {.scope = scope};
    text_append_char(&json, '[');
    pthread_mutex_lock(&self->lock);
    for (size_t age = size_min(size_min(count, KEPT_REPORTS), self->report_count); age > 0; age--) {
        text_append(&json, self->reports[(self->report_count - age) % KEPT_REPORTS].json);
        if (age > 1) text_append_char(&json, ',');
    }
    pthread_mutex_unlock(&self->lock);
    text_append_char(&json, ']');
    return text_finish(&json, out);
}
