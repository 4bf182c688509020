/* query.c: starting, watching and stopping a streaming query. */
#include "api/live.h"
#include "base/system.h"
#include "catalog/warehouse.h"
#include "plan/event_time.h"
#include "sql/parse.h"
#include "value/calendar.h"
#include "value/interval_parse.h"

#include <stdlib.h>

static status copy_word(arena *scope, const char *word, str *out) {
    return str_copy(scope, str_of(word ? word : ""), out);
}

static status parse_duration(ctx *cx, str written, const char *what, int64_t *out) {
    worded_interval parsed;
    TRY(interval_from_words(cx, written, NOWHERE, &parsed));
    int128 microseconds = (int128)parsed.value.days * MICROS_PER_DAY + parsed.value.microseconds;
    if (parsed.value.months != 0 || microseconds < 0 || microseconds > INT64_MAX / 2)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "%s must be a length of time such as '5 seconds', not '%.*s'.",
                    what, STR_ARGS(written));
    *out = (int64_t)microseconds;
    return OK;
}

/* Takes a word from the front, however its parts are joined: availableNow, available_now or available-now. */
static bool take_word(str *written, const char *word) {
    size_t at = 0;
    for (; *word; word++, at++) {
        while (at < written->size && strchr("_- ", written->data[at]))
            at++;
        if (at == written->size || ascii_lower(written->data[at]) != *word) return false;
    }
    at += at < written->size && written->data[at] == '=';
    *written = str_trim(str_slice(*written, at, written->size));
    return true;
}

static status parse_trigger(ctx *cx, const char *given, stream_options *out) {
    str written = str_of(given ? given : ""), rest = written;
    if ((take_word(&rest, "availablenow") || take_word(&rest, "once")) && rest.size == 0) {
        out->trigger = TRIGGER_AVAILABLE_NOW;
        return OK;
    }
    if (written.size > 0 && !take_word(&written, "realtime")) {
        out->trigger = TRIGGER_INTERVAL;
        take_word(&written, "processingtime");
    }
    if (written.size == 0) return OK;
    status outcome = parse_duration(cx, written, "A trigger's interval", &out->interval);
    if (!status_is_about_data(outcome)) return outcome;
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                "A trigger is real-time, available-now, or a length of time such as '5 seconds', not '%s'.", given);
}

static status parse_output_mode(ctx *cx, const char *given, output_mode *out) {
    static const char *const names[] = {
        [OUTPUT_APPEND] = "append", [OUTPUT_UPDATE] = "update", [OUTPUT_COMPLETE] = "complete"};
    for (*out = OUTPUT_APPEND; *out <= OUTPUT_COMPLETE; (*out)++)
        if (!given || str_is(str_of(given), names[*out])) return OK;
    return fail(cx, ERR_STREAMING_OUTPUT_MODE__INVALID, NOWHERE,
                "The output modes are append, update and complete, not '%s'.", given);
}

/* A table that is not there yet is made in the warehouse. */
static status find_table_folder(ctx *cx, hitherto_query *query, str written, str *out) {
    const catalog *all = &query->result->connection->catalog;
    str_list name = {0};
    catalog_entry *entry;
    TRY(sql_parse_name(cx, &cx->scratch, written, &name));
    TRY(catalog_resolve(cx, &query->scope, all, name, &entry));
    *out = (str){0};
    if (entry && entry->kind == ENTRY_FILE_VIEW) TRY(find_delta_folder(cx, &entry->files, out));
    if (out->data) return OK;
    if (entry || !cx->settings->warehouse)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                    "`%.*s` is no Delta table, and cannot become one unless it is new and there is a warehouse.",
                    STR_ARGS(written));
    str schema = schema_of_name(cx, name);
    if (!schema.data) return fail_table_not_found(cx, &(catalog){0}, name, NOWHERE);
    TRY(catalog_require_schema(cx, all, schema, NOWHERE));
    return warehouse_path(cx, &query->scope, schema, name.items[name.count - 1], out);
}

static status choose_sink(ctx *cx, hitherto_query *query, const hitherto_sink *given, sink_choice *out) {
    arena *scope = &query->scope;
    live_target *target;
    TRY(NEW(scope, target, 1));
    *target = (live_target){query, *given};
    *out = (sink_choice){.argument = target};
    TRY(copy_word(scope, given->name, &out->name));
    for (size_t i = 0; i < given->option_count; i++) {
        option copy;
        TRY(copy_word(scope, given->options[i].name, &copy.name));
        TRY(copy_word(scope, given->options[i].value, &copy.value));
        if (str_is(out->name, "delta") && str_is(copy.name, "table")) {
            copy.name = STR("path");
            TRY(find_table_folder(cx, query, copy.value, &copy.value));
        }
        TRY(PUSH(scope, &out->options, copy));
    }
    if (given->name) out->open = sink_open;
    if (given->take || given->rows || str_is(out->name, "console")) out->open = live_sink_open;
    return OK;
}

static void pass_warning(void *listener, str message) {
    const hitherto_stream_options *given = &((hitherto_query *)listener)->given;
    if (given->warn) given->warn(given->context, message.data, message.size);
}

static void note_end(void *listener) {
    handover_end(&((hitherto_query *)listener)->rows);
}

static status start(ctx *cx, arena *scope, void *argument) {
    hitherto_query *query = argument;
    const hitherto_stream_options *given = &query->given;
    const hitherto_result *result = query->result;
    (void)scope;
    if (!hitherto_is_stream(result))
        return fail(cx, ERR_WRITE_STREAM_NOT_ALLOWED, NOWHERE, "Only a query that reads a STREAM can be started.");
    stream_options options = {.warn = pass_warning, .end = note_end, .listener = query};
    TRY(parse_output_mode(cx, given->output_mode, &options.mode));
    TRY(parse_trigger(cx, given->trigger, &options));
    if (given->idle_timeout)
        TRY(parse_duration(cx, str_of(given->idle_timeout), "An idle timeout", &options.idle_timeout));
    TRY(copy_word(&query->scope, given->name, &options.name));
    TRY(copy_word(&query->scope, given->checkpoint, &options.checkpoint));
    TRY(choose_sink(cx, query, &given->sink, &options.sink));
    TRY(choose_sink(cx, query, &given->rejects, &options.rejects));
    if (!options.sink.open || given->rejects.rows)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                    "A query needs a sink, and its rejects cannot be an Arrow stream.");
    field_list fields = {(field *)result->row.fields, result->row.field_count};
    const plan *root = options.rejects.open && result->unpruned ? result->unpruned : result->plan;
    catalog_entry *view = NULL;
    if (str_is(options.sink.name, "memory")) TRY(memory_sink_choose(cx, query, options.name, &options.sink, &view));
    TRY(stream_query_start(cx, root, fields, &options, &query->running));
    if (view) catalog_put(&result->connection->catalog, view);
    return OK;
}

bool hitherto_is_stream(const hitherto_result *result) {
    return result->plan && plan_is_stream(result->plan);
}

hitherto_error *hitherto_start(hitherto_result *result, const hitherto_stream_options *options, hitherto_query **out) {
    *out = NULL;
    if (options->sink.rows) *options->sink.rows = (arrow_stream){0};
    hitherto_query *query = calloc(1, sizeof *query);
    if (!query) return error_export(ERR_OUT_OF_MEMORY, NULL, NULL);
    *query = (hitherto_query){
        result, {result->scope.budget}, *options, .rows = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER}, 1};
    result->references++;
    hitherto_error *failure = api_call(result->connection, &result->options, start, query);
    if (failure) {
        hitherto_query_free(query);
        return failure;
    }
    if (options->sink.rows) live_rows_open(query, options->sink.rows);
    *out = query;
    return NULL;
}

void hitherto_query_free(hitherto_query *query) {
    if (!query || atomic_fetch_sub(&query->references, 1) > 1) return;
    stream_query_free(query->running);
    arena_free(&query->scope);
    hitherto_result_free(query->result);
    free(query);
}

void hitherto_query_stop(hitherto_query *query) {
    stream_query_stop(query->running);
}

hitherto_error *query_outcome(hitherto_query *query) {
    const error *failure = stream_query_failure(query->running);
    return failure ? error_export(failure->code, failure, query->scope.budget) : NULL;
}

hitherto_error *error_interrupted(const hitherto_connection *connection) {
    error described = {ERR_OPERATION_CANCELED, NOWHERE, "The wait for the stream was interrupted."};
    return error_export(described.code, &described, connection->shared.budget);
}

static hitherto_error *wait_for(hitherto_query *query, uint64_t mark, double seconds, bool *reached) {
    const hitherto_connection *connection = query->result->connection;
    size_t interrupts_seen = connection->interrupts;
    for (double deadline = clock_seconds() + seconds;;) {
        double left = seconds < 0 ? LIVE_NAP_MICROSECONDS : (deadline - clock_seconds()) * MICROS_PER_SECOND;
        *reached = stream_query_wait(query->running, mark,
                                     left < LIVE_NAP_MICROSECONDS ? (int64_t)left : LIVE_NAP_MICROSECONDS);
        if (*reached) return query_outcome(query);
        if (left < LIVE_NAP_MICROSECONDS) return NULL;
        if (connection->interrupts != interrupts_seen) return error_interrupted(connection);
    }
}

hitherto_error *hitherto_query_wait(hitherto_query *query, double seconds, bool *ended) {
    return wait_for(query, QUERY_END, seconds, ended);
}

hitherto_error *hitherto_query_catch_up(hitherto_query *query) {
    return wait_for(query, stream_query_mark(query->running), -1, &(bool){false});
}

const char *hitherto_query_id(const hitherto_query *query) {
    return stream_query_id(query->running).data;
}

static hitherto_error *hand_over(status outcome, arena *scope, const str *json, hitherto_writer write, void *context) {
    if (outcome == OK) write(context, json->data, json->size);
    arena_free(scope);
    return outcome == OK ? NULL : error_export(outcome, NULL, scope->budget);
}

hitherto_error *hitherto_query_status(hitherto_query *query, hitherto_writer write, void *context) {
    arena scope = {query->scope.budget};
    str json = {0};
    return hand_over(stream_query_status(query->running, &scope, &json), &scope, &json, write, context);
}

hitherto_error *hitherto_query_progress(hitherto_query *query, size_t count, hitherto_writer write, void *context) {
    arena scope = {query->scope.budget};
    str json = {0};
    return hand_over(stream_query_progress(query->running, &scope, count, &json), &scope, &json, write, context);
}
