/* pile.h: rows in order, in memory or on disk, which can be read any number of times. */
#pragma once

#include "column/row_store.h"
#include "exec/spill/spill_file.h"

/* Zeroed is empty. It owns none of its chunks. */
typedef struct pile {
    LIST(chunk) chunks;
    size_t row_count;
    size_t bytes; /* what the rows would take in memory */
} pile;

/* Roughly what vector_keep would allocate for each column, dictionaries aside. */
size_t vector_bytes(const vector *values);
size_t batch_bytes(const batch *rows);

MUST_USE status pile_of_batches(arena *scope, batch_list batches, pile *out); /* borrowed, and of no bytes */
MUST_USE status pile_add(arena *scope, pile *rows, chunk added, size_t bytes);
MUST_USE status pile_append(arena *scope, pile *rows, const pile *more);
MUST_USE status pile_write(ctx *cx, arena *scope, pile *rows, spill_file *file, const batch *added);

/* Chunks [first, end), with their share of the bytes. */
pile pile_slice(const pile *rows, size_t first, size_t end);

MUST_USE status pile_emit(ctx *cx, const pile *rows, receiver *to);

/* A flow with so many rows in each morsel but the last, however the chunks were cut. If it is `numbered`, one more
 * column, a BIGINT, counts the rows from 0. */
MUST_USE status pile_scan(arena *scope, pile rows, size_t morsel_rows, bool numbered, flow **out);

/* The same for rows [first, end) alone. */
MUST_USE status pile_scan_rows(arena *scope, pile rows, size_t first, size_t end, size_t morsel_rows, flow **out);

/* `rows` and a BIGINT column that counts up from `first`, in scratch memory. */
MUST_USE status batch_add_numbers(ctx *cx, const batch *rows, uint64_t first, batch *out);

static inline const int64_t *batch_numbers(const batch *numbered) {
    return numbered->columns[numbered->width - 1].data;
}
