/* source.h: where a streaming query gets its rows. Each place where the plan reads a stream opens its own source.
 * Method:  the driver takes from every source, runs a step, and sleeps only after a round in which none gave rows.
 *          It pauses a source by not taking from it, so whatever a source reads ahead must be bounded.
 * Threads: every call comes from the driver's thread, unless it says otherwise. */
#pragma once

#include "format/stream_origin.h"
#include "stream/dataflow.h"

#include <pthread.h>

#define NEVER INT64_MAX

/* What a query offers its sources and sinks. Any thread may use it, until they are closed. */
typedef struct stream_host {
    int bell; /* an eventfd: writing a uint64_t 1 to it wakes the driver */

    /* Tells the user of a trouble that does not end the query, such as a broker that is down. */
    void (*warn)(struct stream_host *self, str message);

    /* Counts a record that cannot be read, warns of it, and sends it to the sink for rejects, if there is one. */
    status (*reject)(ctx *cx, struct stream_host *self, str origin, str reason, str record);
    bool keeps_rejects; /* there is such a sink */

    const error *failure; /* set before the sources are closed, if the query has failed */
} stream_host;

void host_wake(const stream_host *host);

typedef struct source_request {
    const table *table; /* its `stream` has the options */
    index_list fields;  /* the columns of the flows to give, in order */
    str position;       /* what `save` gave at the checkpoint that the query resumes from; empty at a first start */
    bool available_now; /* give no row that arrives after this call */
    bool real_time;     /* keep each take small enough for a prompt step */
    stream_host *host;
    struct stream_source *twin; /* the first source of this kind that the query opened, unless this is it */
} source_request;

/* Rows of one partition, in its order. A vector that is `stable` need last only until the step ends. */
typedef struct delivery {
    size_t partition;
    flow *rows;
} delivery;

typedef LIST(delivery) delivery_list;

/* Embedded first in each kind's own struct. */
typedef struct stream_source {
    /* Gives a bounded part of what has arrived, without waiting. `step` is freed once the rows have been used. */
    status (*take)(ctx *cx, struct stream_source *self, arena *step, delivery_list *out);

    /* The position after all that has been taken, as JSON with a version in it. It goes into checkpoints and progress
     * reports, and must bring back the same numbering of partitions. A new query's is saved before the first take.
     * Absent if the source cannot go back. */
    status (*save)(ctx *cx, struct stream_source *self, arena *scope, str *position);

    /* Optional. Somebody waits for the query to catch up: `has_more` is to stay true until all that has arrived by
     * now is taken. */
    status (*look)(ctx *cx, struct stream_source *self);

    /* Optional. Whether a thread is blocked until more is taken, and which thread gave rows last, if any did. */
    bool (*producer_waits)(struct stream_source *self);
    bool (*last_producer)(struct stream_source *self, pthread_t *out);

    /* The source keeps these up to date as it opens and in `take`. */
    str description;                  /* for reports; free of passwords */
    LIST(partition_state) partitions; /* the driver also marks silent ones as idle; it may only grow */
    bool has_more; /* rows exist that have not been taken. Once no source has any, an available-now query ends. */
    int64_t due;   /* when to take again even if the bell is silent, in microseconds since 1970; or NEVER */
    bool never_pauses;
    int descriptor; /* the driver also wakes when this is readable; or -1 */
} stream_source;

/* The source is closed by a cleanup on `scope`. */
typedef status (*source_opener)(ctx *cx, arena *scope, const source_request *request, stream_source **out);

MUST_USE status source_open(ctx *cx, arena *scope, const source_request *request, stream_source **out);
const char *origin_name(origin_kind kind);

/* Makes a source of one active partition that waits for the bell. `size` is that of the kind's own struct. */
MUST_USE status source_create(arena *scope, size_t size, const source_request *request, stream_source **out);

/* Members of a position that `save` wrote with "version":1. */
MUST_USE status position_text(ctx *cx, arena *scope, str position, const char *name, str *out);
MUST_USE status position_integer(ctx *cx, str position, const char *name, int64_t *out);

/* The fields that a request wants, in its order. */
MUST_USE status requested_fields(arena *scope, const source_request *request, field_list *out);

MUST_USE status fields_of_columns(arena *scope, column_list columns, field_list *out);

/* The position of the field of that name, or `fields.count`. */
size_t field_named(const ctx *cx, field_list fields, str name);

/* Gives rows the `wanted` columns, found by name and cast as INSERT casts them. One that they lack is NULL. */
MUST_USE status flow_by_name(ctx *cx, arena *scope, flow *rows, field_list given, field_list wanted, flow **out);

/* The same for all of a table, as one delivery. */
MUST_USE status deliver_table(ctx *cx, arena *step, const table *rows, field_list wanted, delivery_list *out);
