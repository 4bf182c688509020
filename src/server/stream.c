/* stream.c: writeStream, and what a client may then ask of its queries. They end with their session. */
#include "server/translate/translate.h"
#include "value/json/scan.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { NAP_MICROSECONDS = 20000, RECENT_REPORTS = 100 };

/* In its session's list, latest first, under the server's lock. */
typedef struct live_stream {
    hitherto_query *query;
    atomic_size_t references;
    struct live_stream *next;
    bool is_forgotten; /* it had ended by the last resetTerminated */
    char name[];
} live_stream;

static bool is_active(const live_stream *stream) {
    return !host_query_wait(stream->query, HOST_QUERY_END, 0);
}

size_t count_active_streams(const session *owner) {
    size_t count = 0;
    for (const live_stream *next = owner->streams; next; next = next->next)
        count += is_active(next);
    return count;
}

static void release_stream(void *object) {
    live_stream *held = object;
    if (atomic_fetch_sub(&held->references, 1) > 1) return;
    hitherto_query_free(held->query);
    free(held);
}

void streams_clear(session *owner) {
    for (const live_stream *next = owner->streams; next; next = next->next)
        hitherto_query_stop(next->query);
    for (live_stream *next; (next = owner->streams);) {
        owner->streams = next->next;
        release_stream(next);
    }
}

typedef struct stream_list {
    live_stream *items[MAX_SESSION_STREAMS];
    size_t count;
} stream_list;

static void release_streams(void *object) {
    const stream_list *held = object;
    for (size_t i = 0; i < held->count; i++)
        release_stream(held->items[i]);
}

/* The session's queries, held for the rest of the request. */
static status hold_streams(request *r, stream_list **out) {
    TRY(NEW(r->scope, *out, 1));
    lock_server(r->server);
    for (live_stream *next = r->session->streams; next; next = next->next) {
        next->references++;
        (*out)->items[(*out)->count++] = next;
    }
    unlock_server(r->server);
    return arena_defer(r->scope, release_streams, *out);
}

static status name_stream(request *r, live_stream *stream, StreamName **out) {
    StreamId *id;
    TRY(NEW(r->scope, *out, 1));
    TRY(NEW(r->scope, id, 1));
    stream_name__init(*out);
    stream_id__init(id);
    id->id = (char *)hitherto_query_id(stream->query);
    id->run_id = (char *)host_query_run_id(stream->query);
    (*out)->id = id;
    (*out)->name = *stream->name ? stream->name : NULL;
    return OK;
}

static bool print_warning(void *context, const char *message, size_t size) {
    (void)context;
    flockfile(stderr);
    (void)fputs("Warning from a stream: ", stderr);
    hitherto_print_text(stderr, message, size);
    (void)fputc('\n', stderr);
    funlockfile(stderr);
    return true;
}

static status choose_trigger(request *r, const StartStream *asked, const char **out) {
    str real_time;
    if (asked->continuous) return fail_unsupported(r->cx, NOWHERE, "the continuous trigger; use the real-time one");
    TRY(str_format(r->scope, &real_time, "real-time %s", str_or_empty(asked->real_time).data));
    *out = asked->interval ? asked->interval : real_time.data;
    if (asked->available_now || asked->once) *out = "available-now";
    return OK;
}

static status choose_sink(request *r, const StartStream *asked, hitherto_stream_options *out) {
    LIST(hitherto_option) options = {0};
    if (asked->for_each_row || asked->for_each_batch)
        return fail_unsupported(r->cx, NOWHERE, "foreach and foreachBatch, which run Python");
    for (size_t i = 0; i < asked->n_options; i++) {
        hitherto_option next = {str_or_empty(asked->options[i]->key).data, str_or_empty(asked->options[i]->value).data};
        if (str_is(str_of(next.name), "checkpointLocation"))
            out->checkpoint = next.value;
        else if (str_is(str_of(next.name), "queryName"))
            out->name = next.value;
        else if (str_is(str_of(next.name), "idleTimeout"))
            out->idle_timeout = next.value;
        else
            TRY(PUSH(r->scope, &options, next));
    }
    str columns;
    TRY(join_with_commas(r->cx, r->scope, asked->partition_columns, asked->n_partition_columns, &columns));
    if (columns.size) TRY(PUSH(r->scope, &options, (hitherto_option){"partitionBy", columns.data}));
    if (asked->path) TRY(PUSH(r->scope, &options, (hitherto_option){"path", asked->path}));
    if (asked->table) TRY(PUSH(r->scope, &options, (hitherto_option){"table", asked->table}));
    const char *format = asked->format && *asked->format ? asked->format : "parquet";
    out->sink = (hitherto_sink){asked->table ? "delta" : format, options.items, options.count};
    return OK;
}

/* To make room, the oldest query that has ended is dropped. */
static status make_room(request *r, const char *name) {
    stream_list *others;
    TRY(hold_streams(r, &others));
    live_stream *oldest = NULL;
    for (size_t i = 0; i < others->count; i++) {
        if (!is_active(others->items[i]))
            oldest = others->items[i];
        else if (*name && strcmp(name, others->items[i]->name) == 0)
            return fail(r->cx, ERR_INVALID_ARGUMENT, NOWHERE, "A query named %s is already active in this session.",
                        name);
    }
    if (others->count < MAX_SESSION_STREAMS) return OK;
    if (!oldest)
        return fail(r->cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A session cannot run more than %d streams.",
                    MAX_SESSION_STREAMS);
    lock_server(r->server);
    live_stream **place = &r->session->streams;
    while (*place != oldest)
        place = &(*place)->next;
    *place = oldest->next;
    oldest->references--;
    unlock_server(r->server);
    return OK;
}

/* In the session's turn, so that no other start comes between. */
static status start_stream(request *r, hitherto_result *result, const hitherto_stream_options *options,
                           live_stream **out) {
    str name = str_or_empty(options->name);
    TRY(make_room(r, name.data));
    live_stream *made = *out = calloc(1, sizeof *made + name.size + 1);
    TRY(allocated(made));
    made->references = 1;
    memcpy(made->name, name.data, name.size);
    TRY(arena_defer(r->scope, release_stream, made));
    TRY(request_check(r, hitherto_start(result, options, &made->query)));
    lock_server(r->server);
    made->references++;
    made->next = r->session->streams;
    r->session->streams = made;
    unlock_server(r->server);
    return OK;
}

status run_start_stream(request *r, const StartStream *asked) {
    hitherto_result *result;
    live_stream *started;
    hitherto_stream_options options = {.name = asked->name && *asked->name ? asked->name : NULL, .warn = print_warning};
    if (asked->output_mode && *asked->output_mode) options.output_mode = asked->output_mode;
    TRY(choose_trigger(r, asked, &options.trigger));
    TRY(choose_sink(r, asked, &options));
    TRY(prepare_relation(r, str_of_bytes(asked->input), &result));
    TRY(session_take_turn(r));
    status outcome = start_stream(r, result, &options, &started);
    session_end_turn(r);
    TRY(outcome);
    ExecuteReply reply = EXECUTE_REPLY__INIT;
    TRY(name_stream(r, started, &reply.started));
    return operation_send(r, &reply);
}

static status raise_failure(request *r, const live_stream *ended) {
    hitherto_error *error = hitherto_query_wait(ended->query, 0, &(bool){false});
    if (error) r->failure.phase = WHILE_STREAMING;
    return request_check(r, error);
}

/* A timeout below 0 is none. */
static status wait_for_mark(request *r, const live_stream *stream, uint64_t mark, int64_t milliseconds,
                            protobuf_c_boolean *reached) {
    int64_t start = steady_milliseconds();
    while (!(*reached = host_query_wait(stream->query, mark, NAP_MICROSECONDS))) {
        TRY(operation_check(r));
        if (milliseconds >= 0 && steady_milliseconds() - start >= milliseconds) return OK;
    }
    return OK;
}

static bool append_json(void *context, const char *json, size_t size) {
    text_append(context, (str){json, size});
    return true;
}

static status read_status(request *r, const live_stream *stream, StreamReply__Status *out) {
    text written = {.scope = r->scope};
    str json, message = STR("");
    TRY(request_check(r, hitherto_query_status(stream->query, append_json, &written)));
    TRY(text_finish(&written, &json));
    json_cursor in = json_cursor_of(r->scope, json, 0);
    json_open(&in);
    for (str key; json_next_member(&in, &key);) {
        str value = json_take_scalar(&in).text;
        if (str_is(key, "message")) TRY(str_copy(r->scope, value, &message));
        if (str_is(key, "isDataAvailable")) out->has_data = str_is(value, "true");
        if (str_is(key, "isTriggerActive")) out->is_busy = str_is(value, "true");
    }
    out->message = (char *)message.data;
    out->is_active = is_active(stream);
    return OK;
}

static status read_progress(request *r, const live_stream *stream, size_t count, StreamReply__Progress *out) {
    text written = {.scope = r->scope};
    str json, report;
    TRY(request_check(r, hitherto_query_progress(stream->query, count, append_json, &written)));
    TRY(text_finish(&written, &json));
    TRY(NEW(r->scope, out->reports, count));
    json_cursor in = json_cursor_of(r->scope, json, 0);
    for (json_open(&in); out->n_reports < count && json_next_element(&in);) {
        TRY(str_copy(r->scope, json_skip(&in), &report));
        out->reports[out->n_reports++] = (char *)report.data;
    }
    return OK;
}

static status read_failure(request *r, const live_stream *stream, StreamReply__Failure *out) {
    hitherto_error *error = hitherto_query_wait(stream->query, 0, &(bool){false});
    if (!error) return OK;
    str message, error_class;
    status outcome =
        str_format(r->scope, &message, "org.apache.spark.sql.streaming.StreamingQueryException: %s", error->message);
    if (outcome == OK) outcome = str_copy(r->scope, str_of(error->error_class), &error_class);
    hitherto_error_free(error);
    TRY(outcome);
    out->message = (char *)message.data;
    out->error_class = (char *)error_class.data;
    return OK;
}

typedef struct stream_answers {
    StreamReply reply;
    StreamReply__Status state;
    StreamReply__Progress progress;
    StreamReply__Failure failure;
    Flag ended;
} stream_answers;

static status answer_command(request *r, const StreamCommand *asked, const live_stream *stream, stream_answers *out) {
    switch (asked->kind_case) {
    case STREAM_COMMAND__KIND_STATUS: return read_status(r, stream, out->reply.status = &out->state);
    case STREAM_COMMAND__KIND_LAST_PROGRESS: return read_progress(r, stream, 1, out->reply.progress = &out->progress);
    case STREAM_COMMAND__KIND_RECENT_PROGRESS:
        return read_progress(r, stream, RECENT_REPORTS, out->reply.progress = &out->progress);
    case STREAM_COMMAND__KIND_FAILURE: return read_failure(r, stream, out->reply.failure = &out->failure);
    case STREAM_COMMAND__KIND_STOP:
        hitherto_query_stop(stream->query);
        return wait_for_mark(r, stream, HOST_QUERY_END, -1, &out->ended.value);
    case STREAM_COMMAND__KIND_CATCH_UP:
        TRY(wait_for_mark(r, stream, host_query_mark(stream->query), -1, &out->ended.value));
        return raise_failure(r, stream);
    case STREAM_COMMAND__KIND_WAIT:
        out->reply.ended = &out->ended;
        TRY(wait_for_mark(r, stream, HOST_QUERY_END, asked->wait->has_milliseconds ? asked->wait->milliseconds : -1,
                          &out->ended.value));
        return raise_failure(r, stream);
    default: return fail_unsupported(r->cx, NOWHERE, "explaining a running query; explain its DataFrame");
    }
}

status run_stream_command(request *r, const StreamCommand *asked) {
    stream_list *all;
    TRY(hold_streams(r, &all));
    size_t found = 0;
    while (found < all->count && !str_is(str_or_empty(asked->id->run_id), host_query_run_id(all->items[found]->query)))
        found++;
    if (found == all->count)
        return fail(r->cx, ERR_CONNECT_INVALID_PLAN__STREAMING_QUERY_NOT_FOUND, NOWHERE,
                    "The session has no such query.");
    stream_answers answers = {STREAM_REPLY__INIT, STREAM_REPLY__STATUS__INIT, STREAM_REPLY__PROGRESS__INIT,
                              STREAM_REPLY__FAILURE__INIT, FLAG__INIT};
    answers.reply.id = asked->id;
    TRY(answer_command(r, asked, all->items[found], &answers));
    ExecuteReply reply = EXECUTE_REPLY__INIT;
    reply.stream = &answers.reply;
    return operation_send(r, &reply);
}

static status wait_for_any(request *r, int64_t milliseconds, protobuf_c_boolean *ended) {
    for (int64_t start = steady_milliseconds();;) {
        arena_mark mark = arena_save(r->scope);
        stream_list *all;
        TRY(hold_streams(r, &all));
        lock_server(r->server);
        const live_stream *found = NULL;
        for (size_t i = 0; i < all->count && !found; i++)
            if (!all->items[i]->is_forgotten && !is_active(all->items[i])) found = all->items[i];
        unlock_server(r->server);
        *ended = found != NULL;
        if (found) return raise_failure(r, found);
        arena_rewind(r->scope, mark);
        if (milliseconds >= 0 && steady_milliseconds() - start >= milliseconds) return OK;
        TRY(operation_check(r));
        (void)usleep(NAP_MICROSECONDS);
    }
}

static status list_active(request *r, const char *only_id, StreamsReply__Active *out) {
    stream_list *all;
    TRY(hold_streams(r, &all));
    TRY(NEW(r->scope, out->queries, MAX_SESSION_STREAMS));
    for (size_t i = all->count; i-- > 0;)
        if (is_active(all->items[i]) && (!only_id || strcmp(only_id, hitherto_query_id(all->items[i]->query)) == 0))
            TRY(name_stream(r, all->items[i], &out->queries[out->n_queries++]));
    return OK;
}

static void forget_ended(request *r) {
    lock_server(r->server);
    for (live_stream *next = r->session->streams; next; next = next->next)
        next->is_forgotten = !is_active(next);
    unlock_server(r->server);
}

status run_streams_command(request *r, const StreamsCommand *asked) {
    StreamsReply answer = STREAMS_REPLY__INIT;
    StreamsReply__Active active = STREAMS_REPLY__ACTIVE__INIT;
    Flag ended = FLAG__INIT;
    switch (asked->kind_case) {
    case STREAMS_COMMAND__KIND_LIST: TRY(list_active(r, NULL, answer.active = &active)); break;
    case STREAMS_COMMAND__KIND_FIND:
        TRY(list_active(r, asked->find, &active));
        answer.found = active.queries[0];
        break;
    case STREAMS_COMMAND__KIND_WAIT:
        answer.ended = &ended;
        TRY(wait_for_any(r, asked->wait->has_milliseconds ? asked->wait->milliseconds : -1, &ended.value));
        break;
    case STREAMS_COMMAND__KIND_FORGET_ENDED:
        forget_ended(r);
        answer.has_forgot = answer.forgot = true;
        break;
    default: return fail_unsupported(r->cx, NOWHERE, "streaming query listeners");
    }
    ExecuteReply reply = EXECUTE_REPLY__INIT;
    reply.streams = &answer;
    return operation_send(r, &reply);
}
