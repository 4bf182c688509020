/* rejects.c: late rows and unreadable records. They are counted, warned of, and sent to a sink if there is one. */
#include "function/json/to_json.h"
#include "stream/running.h"
#include "value/calendar.h"
#include "value/utf8.h"

#include <stdio.h>

enum { KIND, ORIGIN, REASON, RECORD, COLUMN_COUNT, SECONDS_BETWEEN_WARNINGS = 10, EXAMPLE_CHARACTERS = 80 };

/* With the lock held. */
static status keep_row(rejects *self, const str values[COLUMN_COUNT]) {
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        datum cell = {.is_null = !values[i].data};
        TRY(str_copy(&self->scope, values[i], &cell.bytes));
        TRY(PUSH(&self->scope, &self->cells, cell));
    }
    return OK;
}

static status take_unreadable(ctx *cx, stream_host *host, str origin, str reason, str record) {
    stream_query *query = (stream_query *)host;
    rejects *self = &query->rejected;
    (void)cx;
    pthread_mutex_lock(&query->lock);
    if (self->unreadable++ == self->warned_unreadable)
        (void)snprintf(self->example, sizeof self->example, "%.*s: %.*s", STR_ARGS(origin),
                       STR_ARGS(str_slice(record, 0, utf8_skip(record, 0, EXAMPLE_CHARACTERS))));
    status outcome = self->sink ? keep_row(self, (str[]){STR("unreadable"), origin, reason, record}) : OK;
    pthread_mutex_unlock(&query->lock);
    return outcome;
}

status rejects_take_record(ctx *cx, str path, str record) {
    stream_query *query = ((query_thread *)cx->runtime)->query;
    return take_unreadable(cx, &query->host, path, STR("The record is malformed, or does not fit the schema."), record);
}

static status take_late(ctx *cx, dataflow_output *output, column_list columns, const batch *rows) {
    stream_query *query = ((outlet *)output)->query;
    field_list fields;
    TRY(fields_of_columns(&cx->scratch, columns, &fields));
    datum row = {.count = rows->width};
    TRY(ALLOCATE(&cx->scratch, row.items, rows->width));
    for (size_t i = 0; i < rows->count; i++) {
        text json = {.scope = &cx->scratch};
        str values[] = {STR("late"), {0}, STR("The watermark had passed the row's event time."), {0}};
        for (size_t column = 0; column < rows->width; column++)
            TRY(vector_get(&cx->scratch, &rows->columns[column], i, &row.items[column]));
        TRY(json_write_value(cx, NOWHERE, &query->rejected.spelling, type_struct(fields), &row, &json));
        TRY(text_finish(&json, &values[RECORD]));
        pthread_mutex_lock(&query->lock);
        status outcome = keep_row(&query->rejected, values);
        pthread_mutex_unlock(&query->lock);
        TRY(outcome);
    }
    return OK;
}

/* Times keep all their digits, which Spark's default spelling would cut to milliseconds. */
static status choose_spelling(ctx *cx, arena *scope, json_options *out) {
    option_source given = {cx, scope};
    TRY(PUSH(scope, &given.list, (option){STR("timestampFormat"), STR("yyyy-MM-dd'T'HH:mm:ss.SSSSSSSSSXXX")}));
    TRY(PUSH(scope, &given.list, (option){STR("timestampNTZFormat"), STR("yyyy-MM-dd'T'HH:mm:ss.SSSSSSSSS")}));
    return json_options_read(&given, PATTERN_FOR_FORMATTING, cx->settings->zone, out);
}

status rejects_open(ctx *cx, stream_query *query, arena *scope) {
    static const char *const names[] = {"kind", "origin", "reason", "record"};
    const sink_choice *choice = &query->options.rejects;
    query->host.reject = take_unreadable;
    if (!choice->open) return OK;
    sink_request *request;
    TRY(NEW(scope, request, 1));
    /* Under the run's id, because an epoch that is redone may have other rejects. */
    *request = (sink_request){{.format = choice->name, .options = choice->options},
                              OUTPUT_APPEND,
                              query->run_id,
                              &query->host,
                              choice->argument};
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        TRY(PUSH(scope, &request->target.schema, (field){str_of(names[i]), type_of(TYPE_STRING)}));
    TRY(choose_spelling(cx, scope, &query->rejected.spelling));
    query->host.keeps_rejects = true;
    query->output.base.take_late = take_late;
    return choice->open(cx, scope, request, &query->rejected.sink);
}

/* With the lock held. */
static status build_batches(rejects *self, arena *scope, batch_list *out) {
    size_t total = self->cells.count / COLUMN_COUNT;
    for (size_t start = 0; start < total; start += MAX_BATCH_ROWS) {
        batch rows;
        TRY(batch_new(scope, COLUMN_COUNT, size_min(MAX_BATCH_ROWS, total - start), &rows));
        for (size_t column = 0; column < COLUMN_COUNT; column++) {
            vector *values = &rows.columns[column];
            TRY(vector_new(scope, type_of(TYPE_STRING), rows.count, values));
            TRY(vector_allow_nulls(scope, values));
            for (size_t i = 0; i < rows.count; i++) {
                datum cell = self->cells.items[(start + i) * COLUMN_COUNT + column];
                TRY(utf8_repair(scope, cell.bytes, &cell.bytes));
                vector_set_scalar(values, i, &cell);
            }
            TRY(vector_copy(scope, values, values));
        }
        TRY(PUSH(scope, out, rows));
    }
    self->cells = (datum_list){0};
    arena_free(&self->scope);
    return OK;
}

status rejects_flush(ctx *cx, stream_query *query) {
    rejects *self = &query->rejected;
    if (!self->sink) return OK;
    batch_list batches = {0};
    pthread_mutex_lock(&query->lock);
    status outcome = build_batches(self, &query->step, &batches);
    pthread_mutex_unlock(&query->lock);
    if (outcome != OK || batches.count == 0) return outcome;
    row_store store;
    TRY(store_create(cx, &query->step, batches, &store));
    return write_stored(cx, query, self->sink, &store, query->epoch - 1);
}

int64_t rejects_warn(stream_query *query, int64_t now) {
    rejects *self = &query->rejected;
    char example[sizeof self->example];
    pthread_mutex_lock(&query->lock);
    size_t late = query->late_rows - self->warned_late, unreadable = self->unreadable - self->warned_unreadable;
    bool has_news = late > 0 || unreadable > 0, is_due = has_news && now >= self->next_warning;
    if (is_due) {
        memcpy(example, self->example, sizeof example);
        self->warned_late += late;
        self->warned_unreadable += unreadable;
    }
    pthread_mutex_unlock(&query->lock);
    if (!is_due) return has_news ? self->next_warning : NEVER;
    const char *fate = self->sink ? "Sent to the sink for rejects" : "Dropped";
    if (late) query_warn(query, "%s: %zu row%s that came behind the watermark.", fate, late, late == 1 ? "" : "s");
    if (unreadable)
        query_warn(query, "%s: %zu record%s that could not be read, such as this in %s", fate, unreadable,
                   unreadable == 1 ? "" : "s", example);
    if (now != NEVER) self->next_warning = now + SECONDS_BETWEEN_WARNINGS * MICROS_PER_SECOND;
    return NEVER;
}
