/* row_store.h: rows held in order, as the batches that they came in, to be scanned again or picked from. */
#pragma once

#include "column/flow.h"

/* A batch number above a row number. References compare as their rows are ordered; NO_ROW is none. */
typedef uint32_t row_ref;

static inline row_ref ref_make(size_t batch_index, size_t row) {
    return (row_ref)(batch_index << BATCH_ROW_BITS | row);
}
static inline size_t ref_batch(row_ref ref) {
    return ref >> BATCH_ROW_BITS;
}
static inline size_t ref_row(row_ref ref) {
    return ref & (MAX_BATCH_ROWS - 1);
}

typedef LIST(batch) batch_list;

typedef struct row_store {
    batch_list batches; /* none is empty, and no vector is constant */
    size_t row_count;
    struct column_index *columns;
} row_store;

/* Borrows batches that are already kept. */
MUST_USE status store_create(ctx *cx, arena *scope, batch_list batches, row_store *out);

/* One for each worker, each with an arena of its own. */
MUST_USE status keepers_create(ctx *cx, arena *scope, keeper **out);

/* Reads a whole flow in parallel. Stable vectors are not copied. */
MUST_USE status store_collect(ctx *cx, arena *scope, flow *source, row_store *out);

/* Picks rows of one column, in scratch memory; NO_ROW gives NULL. Strings point into the store. */
MUST_USE status store_gather(ctx *cx, const row_store *store, size_t column, type t, const row_ref *refs, size_t count,
                             vector *out);

/* The same for the first `width` columns of a store that is not empty. */
MUST_USE status store_gather_rows(ctx *cx, const row_store *store, size_t width, const row_ref *refs, size_t count,
                                  batch *out);

/* One column of a store that is not empty, with its nth row at places[n]. Quicker than gathering when the places form a
 * few ascending runs. */
MUST_USE status store_scatter(ctx *cx, const row_store *store, size_t column, const uint32_t *places, vector *out);

/* A flow over a store that lives until the statement ends. */
MUST_USE status store_scan(ctx *cx, arena *scope, const row_store *store, flow **out);
