/* windowing.h: what the two methods of computing windows share. Both give the rows in input order. */
#pragma once

#include "exec/operator.h"
#include "exec/sort/sort.h"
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

typedef struct windowing {
    const plan *node;
    column_list passing; /* the store's first columns */
    column_list made;    /* those, then the results */
    row_store store;
    sort_column *keys; /* the partition keys, then the order */
    size_t key_count;
    window_column *columns; /* for each of node->exprs */
} windowing;

/* The values in the listed rows, or else in one stored batch. */
typedef struct row_choice {
    const row_ref *refs;
    size_t count;
    const batch *whole;
} row_choice;

MUST_USE status read_operand(ctx *cx, const windowing *all, operand_source source, row_choice rows, vector *out);
MUST_USE status read_operands(ctx *cx, const windowing *all, const window_column *column, row_choice rows,
                              vector **out);

MUST_USE status reject_unless(ctx *cx, const vector *passes, const uint8_t **out);

/* A byte for each row that the column's FILTER rejects; NULL if it has none. */
MUST_USE status read_filter(ctx *cx, const windowing *all, const window_column *column, row_choice rows,
                            const uint8_t **out);

/* Emits a stored batch with its results, a vector for each window column. */
MUST_USE status emit_windowed(ctx *cx, const windowing *all, size_t batch_index, vector *results, receiver *to);

/* Leaves *out NULL unless every function can be swept, and each partition's rows are already in order. */
MUST_USE status sweep_windows(execution *run, const windowing *all, flow **out);

MUST_USE status sort_windows(execution *run, const windowing *all, flow **out);
