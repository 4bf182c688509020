/* frames.h: each row's frame, and aggregates over frames. */
#pragma once

#include "exec/window/windowing.h"

/* Fills in rows->frame_starts and rows->frame_ends. `refs` are the rows in the store. */
MUST_USE status find_frames(const windowing *all, const window_column *column, const row_ref *refs, window_rows *rows);

/* How a stored row's order key compares with one end of a RANGE frame, in the window's order. */
int compare_with_frame_limit(const windowing *all, const batch *rows, size_t row, const vector *limits,
                             size_t limit_row);

/* Receives results in order, MAX_BATCH_ROWS at a time and then the rest. */
typedef struct result_writer {
    keeper *holder;
    batch *next;
    size_t column;
} result_writer;

static inline status write_results(result_writer *out, const vector *results) {
    return vector_keep(out->holder, results, &(out->next++)->columns[out->column]);
}

/* `known_state`, if given, is that of the one partition that the rows are a stretch of. */
MUST_USE status aggregate_partitions(const window_rows *in, void *known_state, result_writer *out);

/* A window join has more frames than rows, or fewer, and their ends may decrease. */
MUST_USE status aggregate_frames(const window_rows *in, size_t frame_count, result_writer *out);

/* Puts each row into an empty state of its own. Strings are borrowed from the operands. */
MUST_USE status aggregate_singly(ctx *cx, arena *scope, const expr *call, aggregate_rows rows, void *states);
