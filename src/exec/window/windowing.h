/* windowing.h: what the methods of computing windows share. All give the rows in input order. */
#pragma once

#include "exec/sort/sort.h"
#include "exec/spill/spool.h"
#include "function/aggregate/aggregate.h"
#include "function/window/window.h"

/* Where an operand's values are. Constants are not stored. */
typedef struct operand_source {
    const expr *value;
    size_t column; /* in the store, or NOT_FOUND */
} operand_source;

typedef struct window_column {
    const expr *window, *call;
    operand_source *operands;
    size_t operand_count;
    operand_source filter;    /* its value is NULL if there is none */
    operand_source bounds[2]; /* of a RANGE frame, where they have offsets */
} window_column;

/* What one window column needs to know of the rows around a block. */
typedef struct block_column {
    void *state; /* an aggregate's: of those on the side where its frame is unbounded, or else of the whole partition */
    size_t nth_row; /* of nth_value, in the partition; SIZE_MAX if there is none */
    datum nth_value;
} block_column;

/* A stretch of one sorted partition. */
typedef struct window_block {
    size_t first_wanted, end_wanted; /* the other batches are margins, and are not emitted */
    bool ascends;                    /* there are no partition keys, and check_ascending holds */
    window_surroundings around;
    block_column *columns;
} window_block;

typedef struct windowing {
    const plan *node;
    column_list passing; /* the store's first columns */
    column_list made;    /* those, then the results */
    row_store store;
    sort_column *keys; /* the partition keys, then the order */
    size_t key_count;
    window_column *columns;    /* for each of node->exprs */
    size_t width;              /* of the store */
    bool numbered;             /* the store has one more column, which is emitted last */
    const window_block *block; /* if that is all that the store holds */
} windowing;

/* The values in the listed rows, or else in one stored batch. */
typedef struct row_choice {
    const row_ref *refs;
    size_t count;
    const batch *whole;
} row_choice;

static inline row_choice whole_rows(const batch *rows) {
    return (row_choice){.count = rows->count, .whole = rows};
}

MUST_USE status read_operand(ctx *cx, const windowing *all, operand_source source, row_choice rows, vector *out);
MUST_USE status read_operands(ctx *cx, const windowing *all, const window_column *column, row_choice rows,
                              vector **out);

MUST_USE status reject_unless(ctx *cx, const vector *passes, const uint8_t **out);

/* A byte for each row that the column's FILTER rejects; NULL if it has none. */
MUST_USE status read_filter(ctx *cx, const windowing *all, const window_column *column, row_choice rows,
                            const uint8_t **out);

/* A stored batch, for a column that is an aggregate. */
MUST_USE status read_aggregate_rows(ctx *cx, const windowing *all, const window_column *column, size_t batch_index,
                                    aggregate_rows *out);

/* Emits a stored batch with its results, a vector for each window column. */
MUST_USE status emit_windowed(ctx *cx, const windowing *all, size_t batch_index, vector *results, receiver *to);

/* keys.c */
bool is_ordered_by_code(const windowing *all); /* there are rows, and one order key, which has order codes */

static inline const vector *order_values(const windowing *all, size_t batch_index) {
    return &all->store.batches.items[batch_index].columns[all->keys[all->key_count - 1].column];
}

/* Whether that key ascends through a batch, from the last row of the batch before it. */
MUST_USE status check_ascending(ctx *cx, const windowing *all, size_t batch_index, bool strictly, bool *ascending);

/* Some numbers may go to no row. */
typedef struct partition_numbers {
    uint32_t **of_batch;
    size_t count;
} partition_numbers;

MUST_USE status number_partitions(ctx *cx, arena *scope, const windowing *all, size_t batch_count,
                                  partition_numbers *out);

/* These methods leave *out NULL unless they suit the functions and the order of the rows. */
MUST_USE status sweep_windows(execution *run, const windowing *all, flow **out);
MUST_USE status open_series(execution *run, const windowing *all, flow **out);
MUST_USE status open_totals(execution *run, const windowing *all, flow **out);

MUST_USE status sort_windows(execution *run, const windowing *all, flow **out);

/* Picks one of those. */
MUST_USE status compute_windows(execution *run, const windowing *all, flow **out);

MUST_USE status spill_windows(execution *run, const windowing *all, spool *input, flow **out);
