/* time_index.h: one side's rows, in a run for each key, each run in time order.
 * A run is cut into cells of equal duration, about one for each row, so a search usually looks at one cell of a few
 * times. Each run starts with a guard entry whose tag is 0, which a search lands on when no time is low enough.
 * One more guard follows the last run. */
#pragma once

#include "exec/asof/measure.h"

enum { RUN_SHIFT_BITS = 6 };

/* Vector code relies on this layout. */
typedef struct key_run {
    int64_t min;
    uint32_t first_cell;
    uint32_t last_cell : 32 - RUN_SHIFT_BITS; /* counted from the first */
    uint32_t shift : RUN_SHIFT_BITS;          /* a cell spans 2^shift */
} key_run;

typedef struct time_index {
    size_t key_count, cell_count, entry_count;
    key_run *runs;
    uint32_t *cell_starts;
    int64_t *times;
    uint32_t *tags; /* tied entries keep the order that they were given in */
} time_index;

/* Rows to index, as arrays. No tag is 0. */
typedef struct index_rows {
    size_t count;
    size_t outliers; /* how many of the last rows may lie far from the rest, and should not stretch the cells */
    int64_t *times;
    uint32_t *keys, *tags;
} index_rows;

/* Copies pieces into arrays that have room for `spare` more rows. */
MUST_USE status index_rows_gather(ctx *cx, arena *scope, piece_list pieces, size_t spare, index_rows *out);

/* Uses the arrays of `rows` as working space. */
MUST_USE status time_index_build(ctx *cx, arena *scope, const index_rows *rows, size_t key_count, time_index *out);

/* For each row, the last entry of its key that is not after its time, or that is before it; or else the guard. */
MUST_USE status search_through(ctx *cx, const time_index *index, const uint32_t *keys, const int64_t *times,
                               size_t count, uint32_t *entries);
MUST_USE status search_before(ctx *cx, const time_index *index, const uint32_t *keys, const int64_t *times,
                              size_t count, uint32_t *entries);

/* The steps of time_index_build, for building in parts. */
typedef struct key_extent {
    int64_t min, max;
    size_t count;
} key_extent;

void extents_clear(key_extent *extents, size_t key_count);
void extents_widen(key_extent *extents, const uint32_t *keys, const int64_t *times, size_t count);

/* Sets the runs of an index that has its key count, and makes room for their rows and for `outliers` more. */
MUST_USE status time_index_lay_out(ctx *cx, arena *scope, const key_extent *extents, size_t outliers, time_index *out);

/* Consecutive cells, and the keys whose guards are among them. */
typedef struct cell_span {
    size_t first_cell, end_cell, first_key, end_key, first_entry;
} cell_span;

/* The rows have cells in place of keys. Different spans may be filled at once. */
MUST_USE status time_index_fill(ctx *cx, const index_rows *rows, cell_span cells, time_index *index);

static inline uint32_t run_cell(key_run run, int64_t time) {
    uint64_t cell = ((uint64_t)int64_max(time, run.min) - (uint64_t)run.min) >> run.shift;
    return run.first_cell + (uint32_t)(cell < run.last_cell ? cell : run.last_cell);
}

static inline uint32_t guard_entry(const time_index *index, uint32_t key) {
    return index->cell_starts[index->runs[key].first_cell] - 1;
}

static inline contender entry_at(const time_index *index, size_t entry) {
    return (contender){index->times[entry], index->tags[entry]};
}
