/* query.h: a streaming query as it runs.
 * Threads: it has its own, with their own teams, and shares only the connection's memory budget. Any thread may make
 *          these calls, and none but the first needs the connection's turn. */
#pragma once

#include "stream/sink.h"

typedef struct stream_query stream_query;

typedef enum trigger_kind {
    TRIGGER_REAL_TIME,    /* a step as soon as rows arrive; an epoch every `interval`, or every second if that is 0 */
    TRIGGER_INTERVAL,     /* a step every `interval`, each an epoch */
    TRIGGER_AVAILABLE_NOW /* steps, each an epoch, until what was there at the start is done */
} trigger_kind;

typedef struct sink_choice {
    sink_opener open; /* sink_open, or the caller's own */
    str name;
    option_list options;
    void *argument;
} sink_choice;

/* Durations are in microseconds. What these point to must outlive the query. */
typedef struct stream_options {
    output_mode mode;
    trigger_kind trigger;
    int64_t interval;
    int64_t idle_timeout; /* a partition that is silent this long stops holding the watermark back; 0 for never */
    str name, checkpoint; /* either may be empty */
    sink_choice sink;
    sink_choice rejects; /* optional: for late rows and unreadable records, as kind, origin, reason, record */

    /* Optional, and called from the query's threads: with each warning, with each progress report, and once at
     * the end, even of a query that could not start. */
    void (*warn)(void *listener, str message);
    void (*report)(void *listener, str progress);
    void (*end)(void *listener);
    void *listener;
} stream_options;

/* Opens the checkpoint, the sources and the sink, so that most faults are reported here. `root` is optimised, and
 * outlives the query; `fields` names its columns. */
MUST_USE status stream_query_start(ctx *cx, const plan *root, field_list fields, const stream_options *options,
                                   stream_query **out);

/* A mark is reached once all that had arrived when it was made is committed. QUERY_END is reached only at the end. */
#define QUERY_END UINT64_MAX
uint64_t stream_query_mark(stream_query *self);

/* Whether the query has reached the mark, or ended, within the timeout, which may be 0 or NEVER. */
bool stream_query_wait(stream_query *self, uint64_t mark, int64_t timeout);

/* Asks the query to end, and does not wait. Safe in a signal handler. */
void stream_query_stop(stream_query *self);

/* NULL while it runs, and if it was stopped or ran out of input. */
const error *stream_query_failure(stream_query *self);

str stream_query_id(const stream_query *self);
str stream_query_run_id(const stream_query *self);

/* JSON with Spark's field names: the status object, and an array of the last `count` progress reports, oldest first. */
MUST_USE status stream_query_status(stream_query *self, arena *scope, str *out);
MUST_USE status stream_query_progress(stream_query *self, arena *scope, size_t count, str *out);

/* Stops the query, and waits for its threads. */
void stream_query_free(stream_query *self);
