/* live.h: the objects behind the calls for streams in hitherto.h. */
#pragma once

#include "api/reader.h"
#include "stream/query.h"

/* Where a query's thread leaves each record batch for the reader of an Arrow stream. */
typedef struct handover {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    arrow_array offered;
    bool is_in_use; /* the reader has not yet come back for another */
    bool released, ended;
    hitherto_error *failure; /* the reader's */
} handover;

struct hitherto_query {
    hitherto_result *result;
    arena scope; /* the copies of what the caller gave */
    hitherto_stream_options given;
    stream_query *running;
    handover rows;
    atomic_size_t references; /* the user's, and the Arrow stream's */
};

/* How long a wait goes without looking for an interrupt. */
enum { LIVE_NAP_MICROSECONDS = 10000 };

/* query.c */
hitherto_error *query_outcome(hitherto_query *query);
hitherto_error *error_interrupted(const hitherto_connection *connection);

/* live_sink.c: the sinks that hand rows to the caller. The request's argument is a live_target. */
typedef struct live_target {
    hitherto_query *query;
    hitherto_sink given;
} live_target;

MUST_USE status live_sink_open(ctx *cx, arena *scope, const sink_request *request, stream_sink **out);

/* live_rows.c */
MUST_USE status handover_offer(ctx *cx, handover *self, arrow_array *rows);
void handover_end(handover *self);
void live_rows_open(hitherto_query *query, arrow_stream *out);

/* memory_sink.c. The view is for the caller to put in the catalog, once the query has started. */
MUST_USE status memory_sink_choose(ctx *cx, hitherto_query *query, str name, sink_choice *sink, catalog_entry **out);
