/* flow.h: rows on the move. Scans and operators alike are flows.
 * A flow is a numbered sequence of morsels. Reading one pushes its batches, in order, to a receiver,
 * and any number of workers may read different morsels at once. An operator that streams wraps its
 * input's flow, so one call carries a batch from the scan to the sink while it is still in cache.
 * The order of rows is that of morsels, then of batches, whichever thread gets there first. */
#pragma once

#include "base/parallel.h"
#include "column/datum.h"

/* Embedded first in an operator's own struct, usually on the stack of its `read`. */
typedef struct receiver {
    status (*push)(ctx *cx, struct receiver *self, const batch *rows);
} receiver;

/* No value of a column in a morsel, NULLs aside, lies outside these. */
typedef struct bounds {
    datum min, max;
} bounds;

struct flow;

/* A condition that will be applied to all of a flow's rows. Any thread may ask it. */
typedef struct sieve {
    index_list columns; /* those that it reads */

    /* Goes by the `find_bounds` of `described`, which has the same columns as that flow. */
    bool (*may_pass)(const struct sieve *self, const struct flow *described, size_t morsel);
} sieve;

typedef struct flow {
    size_t morsel_count;
    size_t row_estimate;
    bool backwards; /* morsels must be started last first; otherwise first first */
    bool endless;   /* a stream: it has no fixed morsels, so only stages may read it, and only when they are read */

    /* Each morsel is read at most once. STOP from the receiver is passed up. */
    status (*read)(ctx *cx, struct flow *self, size_t morsel, receiver *to);

    /* Optional, and both or neither. A flow that has them can be read in any order, or in part. */
    size_t (*most_rows)(const struct flow *self, size_t morsel);
    bool (*find_bounds)(const struct flow *self, size_t morsel, size_t column, bounds *out);

    /* Optional. Lets the flow leave out rows that cannot pass. Called at most once, before any morsel is read. */
    status (*sift)(arena *scope, struct flow *self, const sieve *by);
} flow;

/* Pushes a batch unless it is empty, then takes back the scratch memory that the receiver used. */
MUST_USE status emit(ctx *cx, receiver *to, const batch *rows);

/* Pushes any number of rows as batches of the configured size, or smaller ones if the rows are heavy. */
MUST_USE status emit_in_batches(ctx *cx, receiver *to, const batch *rows);

/* Groups stored batches into morsels of about the configured size. Add each batch in turn, and then finish. */
typedef struct morsel_cuts {
    index_list starts; /* the first batch of each morsel, and once finished the batch count too */
    size_t morsel_count, batch_count, rows_in_morsel;
} morsel_cuts;

MUST_USE status cuts_add_batch(const ctx *cx, arena *scope, morsel_cuts *cuts, size_t row_count);
MUST_USE status cuts_finish(arena *scope, morsel_cuts *cuts);

/* Called for each batch, on many threads; cx->worker picks the caller's own state. */
typedef status (*sink_fn)(ctx *cx, void *sink, size_t morsel, const batch *rows);

MUST_USE status flow_read_morsel(ctx *cx, flow *source, size_t morsel, sink_fn consume, void *sink);

/* Reads morsels [first, end), or all, in parallel. STOP from the sink ends its morsel and starts no more. */
MUST_USE status flow_run_range(ctx *cx, flow *source, size_t first, size_t end, sink_fn consume, void *sink);
MUST_USE status flow_run(ctx *cx, flow *source, sink_fn consume, void *sink);
