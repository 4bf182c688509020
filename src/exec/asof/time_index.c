/* time_index.c: builds the index with one counting sort by cell, which also yields the directory of cells. */
#include "exec/asof/asof_kernels.h"

enum { MOST_CELLS_IN_RUN = 1 << 25, INSERTION_SORT_ROWS = 24, MOST_SORT_BITS = 8, ROWS_BETWEEN_CHECKS = 1 << 20 };

status index_rows_gather(ctx *cx, arena *scope, piece_list pieces, size_t spare, index_rows *out) {
    size_t capacity = pieces_row_count(pieces) + spare;
    piece_view *view;
    *out = (index_rows){0};
    TRY(ALLOCATE(scope, out->times, capacity));
    TRY(ALLOCATE(scope, out->keys, capacity));
    TRY(ALLOCATE(scope, out->tags, capacity));
    TRY(ALLOCATE(&cx->scratch, view, 1));
    for (size_t i = 0; i < pieces.count; i++) {
        size_t count = pieces.items[i].count;
        piece_open(cx, &pieces.items[i], view);
        memcpy(out->times + out->count, view->times, count * sizeof *out->times);
        memcpy(out->keys + out->count, view->keys, count * sizeof *out->keys);
        memcpy(out->tags + out->count, view->tags, count * sizeof *out->tags);
        out->count += count;
    }
    return OK;
}

static void insertion_sort(int64_t *times, uint32_t *tags, size_t count) {
    for (size_t i = 1; i < count; i++) {
        int64_t time = times[i];
        if (time >= times[i - 1]) continue;
        uint32_t tag = tags[i];
        size_t at = i;
        for (; at > 0 && times[at - 1] > time; at--) {
            times[at] = times[at - 1];
            tags[at] = tags[at - 1];
        }
        times[at] = time;
        tags[at] = tag;
    }
}

/* A stable most-significant-digit radix sort, for the crowded cells that bursts make. */
static void sort_crowd(int64_t *times, uint32_t *tags, size_t count, const index_rows *spare) {
    if (count <= INSERTION_SORT_ROWS) {
        insertion_sort(times, tags, count);
        return;
    }
    int64_t min = times[0], max = times[0];
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        sorted &= times[i] >= times[i - 1];
        min = int64_min(min, times[i]);
        max = int64_max(max, times[i]);
    }
    if (sorted) return;
    unsigned range_bits = bit_width((uint64_t)max - (uint64_t)min);
    unsigned digit_bits = (unsigned)size_min(range_bits, size_min(MOST_SORT_BITS, bit_width(count))),
             shift = range_bits - digit_bits;
    uint32_t ends[(1 << MOST_SORT_BITS) + 1] = {0};
    for (size_t i = 0; i < count; i++)
        ends[(((uint64_t)times[i] - (uint64_t)min) >> shift) + 1]++;
    for (size_t digit = 1; digit < (size_t)1 << digit_bits; digit++)
        ends[digit] += ends[digit - 1];
    for (size_t i = 0; i < count; i++) {
        uint32_t at = ends[((uint64_t)times[i] - (uint64_t)min) >> shift]++;
        spare->times[at] = times[i];
        spare->tags[at] = tags[i];
    }
    memcpy(times, spare->times, count * sizeof *times);
    memcpy(tags, spare->tags, count * sizeof *tags);
    for (size_t digit = 0, start = 0; digit < (size_t)1 << digit_bits; start = ends[digit++])
        sort_crowd(times + start, tags + start, ends[digit] - start, spare);
}

void extents_clear(key_extent *extents, size_t key_count) {
    for (size_t key = 0; key < key_count; key++)
        extents[key] = (key_extent){.min = INT64_MAX, .max = INT64_MIN};
}

void extents_widen(key_extent *extents, const uint32_t *keys, const int64_t *times, size_t count) {
    for (size_t i = 0; i < count; i++) {
        key_extent *extent = &extents[keys[i]];
        extent->min = int64_min(extent->min, times[i]);
        extent->max = int64_max(extent->max, times[i]);
        extent->count++;
    }
}

/* Gives the number of cells, guards' included. */
static size_t lay_out_runs(const key_extent *extents, time_index *index) {
    size_t cells = 0;
    for (size_t key = 0; key < index->key_count; key++) {
        key_extent extent = extents[key];
        uint64_t range = extent.count ? (uint64_t)extent.max - (uint64_t)extent.min : 0;
        unsigned range_bits = bit_width(range), cell_bits = bit_width(size_min(extent.count, MOST_CELLS_IN_RUN) | 1);
        unsigned shift = range_bits > cell_bits ? range_bits - cell_bits : 0;
        uint32_t last_cell = (uint32_t)(range >> shift);
        index->runs[key] =
            (key_run){.min = extent.min, .first_cell = (uint32_t)(cells + 1), .last_cell = last_cell, .shift = shift};
        cells += (size_t)last_cell + 2;
    }
    return cells;
}

status time_index_lay_out(ctx *cx, arena *scope, const key_extent *extents, size_t outliers, time_index *out) {
    out->entry_count = outliers + out->key_count;
    for (size_t key = 0; key < out->key_count; key++)
        out->entry_count += extents[key].count;
    if (out->entry_count > INT32_MAX)
        return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "This join needs an index of more than %d rows.", INT32_MAX);
    TRY(ALLOCATE(scope, out->runs, out->key_count));
    out->cell_count = lay_out_runs(extents, out);
    TRY(ALLOCATE(scope, out->cell_starts, out->cell_count + 1));
    /* Searches read past the last time, which must not reach what another thread is writing. */
    TRY(ALLOCATE(scope, out->times, out->entry_count + 1 + ARENA_READ_SLACK / sizeof *out->times));
    TRY(ALLOCATE(scope, out->tags, out->entry_count + 1));
    out->cell_starts[0] = 0;
    out->times[out->entry_count] = INT64_MIN;
    out->tags[out->entry_count] = 0;
    return check_interrupt(cx);
}

/* Leaves in cell_starts[cell + 1] where that cell will start. */
static void count_cells(const index_rows *rows, cell_span cells, time_index *index) {
    uint32_t *counts = index->cell_starts + 1;
    memset(counts + cells.first_cell, 0, (cells.end_cell - cells.first_cell) * sizeof *counts);
    for (size_t i = 0; i < rows->count; i++)
        counts[rows->keys[i]]++;
    for (size_t key = cells.first_key; key < cells.end_key; key++)
        counts[index->runs[key].first_cell - 1] = 1;
    for (size_t cell = cells.first_cell, start = cells.first_entry; cell < cells.end_cell; cell++) {
        uint32_t count = counts[cell];
        counts[cell] = (uint32_t)start;
        start += count;
    }
}

static status fill_cells(ctx *cx, const index_rows *rows, cell_span cells, time_index *index) {
    uint32_t *restrict next = index->cell_starts + 1, *restrict tags = index->tags;
    int64_t *restrict times = index->times;
    for (size_t key = cells.first_key; key < cells.end_key; key++) {
        uint32_t guard = next[index->runs[key].first_cell - 1]++;
        times[guard] = INT64_MIN;
        tags[guard] = 0;
    }
    for (size_t start = 0; start < rows->count; start += ROWS_BETWEEN_CHECKS) {
        TRY(check_interrupt(cx));
        for (size_t i = start, end = size_min(rows->count, start + ROWS_BETWEEN_CHECKS); i < end; i++) {
            uint32_t at = next[rows->keys[i]]++;
            times[at] = rows->times[i];
            tags[at] = rows->tags[i];
        }
    }
    return OK;
}

/* Only cells with several rows can be out of order; listing them first keeps branches predictable.
 * The first cell is sorted apart, since the span before this one writes its start. */
static void sort_cells(const index_rows *spare, cell_span cells, time_index *index) {
    const uint32_t *starts = index->cell_starts;
    int64_t *restrict times = index->times;
    uint32_t *restrict tags = index->tags, *restrict shared = spare->keys;
    size_t shared_count = 0, crowded_count = 0;
    sort_crowd(times + cells.first_entry, tags + cells.first_entry, starts[cells.first_cell + 1] - cells.first_entry,
               spare);
    for (size_t cell = cells.first_cell + 1; cell < cells.end_cell && spare->count > 1; cell++) {
        shared[shared_count] = (uint32_t)cell;
        shared_count += starts[cell + 1] - starts[cell] > 1;
    }
    for (size_t i = 0; i < shared_count; i++) {
        uint32_t cell = shared[i], at = starts[cell];
        bool swapped = times[at] > times[at + 1];
        int64_t first_time = times[at + swapped], second_time = times[at + !swapped];
        uint32_t first_tag = tags[at + swapped], second_tag = tags[at + !swapped];
        times[at] = first_time;
        times[at + 1] = second_time;
        tags[at] = first_tag;
        tags[at + 1] = second_tag;
        shared[crowded_count] = cell;
        crowded_count += starts[cell + 1] - at > 2;
    }
    for (size_t i = 0; i < crowded_count; i++) {
        uint32_t at = starts[shared[i]];
        sort_crowd(times + at, tags + at, starts[shared[i] + 1] - at, spare);
    }
}

status time_index_fill(ctx *cx, const index_rows *rows, cell_span cells, time_index *index) {
    count_cells(rows, cells, index);
    TRY(fill_cells(cx, rows, cells, index));
    sort_cells(rows, cells, index);
    return OK;
}

status time_index_build(ctx *cx, arena *scope, const index_rows *rows, size_t key_count, time_index *out) {
    *out = (time_index){.key_count = key_count};
    key_extent *extents;
    TRY(ALLOCATE(&cx->scratch, extents, key_count));
    extents_clear(extents, key_count);
    extents_widen(extents, rows->keys, rows->times, rows->count - rows->outliers);
    TRY(time_index_lay_out(cx, scope, extents, rows->outliers, out));
    KERNELS(cx, asof_kernels)->find_cells(out->runs, rows->keys, rows->times, rows->count, 0, rows->keys);
    return time_index_fill(cx, rows, (cell_span){.end_cell = out->cell_count, .end_key = key_count}, out);
}

status search_through(ctx *cx, const time_index *index, const uint32_t *keys, const int64_t *times, size_t count,
                      uint32_t *entries) {
    KERNELS(cx, asof_kernels)->search(index, keys, times, count, 0, entries);
    return OK;
}

status search_before(ctx *cx, const time_index *index, const uint32_t *keys, const int64_t *times, size_t count,
                     uint32_t *entries) {
    int64_t *earlier;
    TRY(ALLOCATE(&cx->scratch, earlier, count));
    for (size_t i = 0; i < count; i++)
        earlier[i] = times[i] - (times[i] != INT64_MIN);
    TRY(search_through(cx, index, keys, earlier, count, entries));
    for (size_t i = 0; i < count; i++)
        if (times[i] == INT64_MIN) entries[i] = guard_entry(index, keys[i]);
    return OK;
}
