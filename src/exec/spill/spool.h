/* spool.h: how an operator finds out that its input is too large. A spool reads a flow into memory, as the operator
 * would have done, while it counts the cost. Past its allowance it writes to disk instead, so no row is read twice. */
#pragma once

#include "exec/operator.h"
#include "exec/spill/pile.h"

/* What an operator needs in all to work on rows: so many copies of their bytes, and so much more for each. */
typedef struct footprint {
    size_t copies, row_bytes;
} footprint;

static inline size_t pile_cost(const pile *rows, footprint need) {
    return rows->bytes * need.copies + rows->row_count * need.row_bytes;
}

static inline bool has_fixed_width(type t) {
    return !type_is_nested(t) && type_storage(t) != STORE_BYTES;
}

/* A guess, from their types alone. */
size_t likely_row_bytes(column_list columns);

/* What an operator that starts now may hold: half of what is free. The other half is for the operators above it, and
 * for the scans and buffers that feed it. */
size_t spill_allowance(const ctx *cx);

/* As a flow, it gives the morsels that it has taken, as often as asked, and passes the others on from its source. */
typedef struct spool {
    flow base;
    flow *source;
    footprint need;
    size_t allowance;
    atomic_size_t cost;
    atomic_bool overflowed;
    bool *taken; /* for each morsel */
    pile *morsels;
    arena *scope; /* of all that it holds */
    keeper *keepers;
    spill_file *file;
} spool;

/* What it writes is counted for `node` under EXPLAIN ANALYZE. */
MUST_USE status spool_create(execution *run, const plan *node, flow *source, footprint need, size_t allowance,
                             spool **out);

/* These take the morsels that are not taken yet: all of them, or until the spool has overflowed. */
MUST_USE status spool_fill(ctx *cx, spool *held);
MUST_USE status spool_fill_memory(ctx *cx, spool *held);

/* Counts memory against the allowance, which may make the spool overflow. */
void spool_charge(const ctx *cx, spool *held, size_t bytes);

/* A sink_fn, for a caller that reads the source itself, marks morsels as taken, and flushes the file. */
MUST_USE status spool_add(ctx *cx, void *held, size_t morsel, const batch *rows);

MUST_USE status spool_pile(arena *scope, const spool *held, pile *out);         /* all that it has taken */
MUST_USE status spool_store(execution *run, const spool *held, row_store *out); /* unless it has overflowed */
void spool_release(spool *held);                                                /* frees its rows early */

/* Lets the PLAN_STORED leaves of `source` that are opened from now on read these rows. */
MUST_USE status provide_pile(execution *run, uint64_t source, pile rows);

/* Reads a whole flow, for an operator that needs no more than to read it again. */
MUST_USE status spool_whole(execution *run, const plan *node, flow *source, pile *out);
