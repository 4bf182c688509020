/* held_rows.h: single rows of an input's operands, kept in a key's state. */
#pragma once

#include "stream/operator/operator.h"

typedef struct held_row {
    int64_t rank; /* what its list is in order of */
    datum *values;
} held_row;

typedef LIST(held_row) held_rows;

/* Copies the first `width` values of a row. */
MUST_USE status hold_row(arena *scope, const batch *rows, size_t width, size_t row, datum **out);

/* Copies each value to that position of its own row. */
MUST_USE status hold_column(arena *scope, const vector *values, size_t position, datum *const *rows);

/* Goes after any rows of its rank. It is quick if few rank higher. */
MUST_USE status held_rows_insert(arena *scope, held_rows *list, held_row added);

/* For a list that is not empty, and of which so many leading rows are known to be in order. */
MUST_USE status held_rows_sort(ctx *cx, held_rows list, size_t in_order);

size_t held_rows_count_through(held_rows list, int64_t rank);
void held_rows_drop_first(held_rows *list, size_t count);
MUST_USE status held_rows_append(arena *scope, held_rows *to, held_rows from, size_t first, size_t end);
void archive_held_rows(archive *a, const operator_input *input, held_rows *list);

/* Appends them as batches that last until the step ends. */
MUST_USE status held_rows_to_batches(const operator_step *in, const operator_input *input, held_rows list,
                                     timed_batch_list *out);
