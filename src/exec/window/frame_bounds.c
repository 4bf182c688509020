/* frame_bounds.c: where each row's frame starts and ends. Each end is one pass, with a cursor that only advances. */
#include "base/pacing.h"
#include "exec/window/frames.h"

typedef struct range_search {
    vector keys, limits;
    const int64_t *key_codes, *limit_codes; /* if the types have them */
    sort_column order;
} range_search;

/* In the window's order. */
static inline int compare_to_limit(const range_search *search, size_t key_row, size_t limit_row) {
    int key_is_null = vector_is_null(&search->keys, key_row),
        limit_is_null = vector_is_null(&search->limits, limit_row);
    if (key_is_null || limit_is_null)
        return search->order.nulls_first ? limit_is_null - key_is_null : key_is_null - limit_is_null;
    int order;
    if (search->key_codes) {
        int64_t key = search->key_codes[key_row], limit = search->limit_codes[limit_row];
        order = (key > limit) - (key < limit);
    } else {
        datum key = vector_scalar(&search->keys, key_row), limit = vector_scalar(&search->limits, limit_row);
        order = datum_compare(search->limits.type, &key, &limit);
    }
    return search->order.descending ? -order : order;
}

int compare_with_frame_limit(const windowing *all, const batch *rows, size_t row, const vector *limits,
                             size_t limit_row) {
    sort_column order = all->keys[all->key_count - 1];
    return compare_to_limit(&(range_search){rows->columns[order.column], *limits, .order = order}, row, limit_row);
}

static status start_search(ctx *cx, const windowing *all, operand_source limit, row_choice rows, range_search *out) {
    *out = (range_search){.order = all->keys[all->key_count - 1]};
    operand_source key = {all->node->order.items[0].key, out->order.column};
    TRY(read_operand(cx, all, key, rows, &out->keys));
    TRY(read_operand(cx, all, limit, rows, &out->limits));
    TRY(vector_flatten(&cx->scratch, &out->limits, &out->limits));
    if (!type_has_order_code(out->limits.type)) return OK;
    TRY(vector_order_codes(&cx->scratch, &out->keys, &out->key_codes));
    return vector_order_codes(&cx->scratch, &out->limits, &out->limit_codes);
}

/* Each of these gives the first row of the frame, or with `is_end` the first row after it. */

/* The usual case. Each step moves the cursor or the row, so that no branch depends on which. */
static status bound_by_code(const window_rows *in, const range_search *search, bool is_end, uint32_t *restrict out) {
    const int64_t *keys = search->key_codes, *limits = search->limit_codes;
    for (const size_t *bound = in->partitions.items; bound[0] < in->count; bound++) {
        size_t row = bound[0], cursor = row, end = bound[1];
        for (size_t step = 0; row < end && cursor < end; step++) {
            bool is_passed = is_end ? keys[cursor] <= limits[row] : keys[cursor] < limits[row];
            out[row] = (uint32_t)cursor;
            cursor += is_passed;
            row += !is_passed;
            TRY(check_interrupt_at(in->cx, step));
        }
        for (; row < end; row++)
            out[row] = (uint32_t)end;
    }
    return OK;
}

static status bound_by_value(const window_rows *in, const range_search *search, bool is_end, uint32_t *out) {
    if (search->key_codes && !search->keys.nulls && !search->limits.nulls && !search->order.descending)
        return bound_by_code(in, search, is_end, out);
    for (const size_t *bound = in->partitions.items; bound[0] < in->count; bound++) {
        for (size_t row = bound[0], cursor = row; row < bound[1]; row++) {
            while (cursor < bound[1] && compare_to_limit(search, cursor, row) < is_end)
                cursor++;
            out[row] = (uint32_t)cursor;
            TRY(check_interrupt_at(in->cx, row));
        }
    }
    return OK;
}

static void bound_by_peers(const window_rows *in, bool is_end, uint32_t *out) {
    for (size_t start = 0, end = 1; start < in->count; start = end++) {
        while (end < in->count && !in->starts_peers[end])
            end++;
        for (size_t row = start; row < end; row++)
            out[row] = (uint32_t)(is_end ? end : start);
    }
}

WIDE_LOOPS static void bound_by_rows(const window_rows *in, int64_t offset, bool is_end, uint32_t *out) {
    for (const size_t *bound = in->partitions.items; bound[0] < in->count; bound++) {
        int64_t start = (int64_t)bound[0], end = (int64_t)bound[1];
        for (int64_t row = start; row < end; row++)
            out[row] = (uint32_t)int64_min(int64_max(row + offset + is_end, start), end);
    }
}

static status find_bound(const windowing *all, const window_column *column, const row_ref *refs, const window_rows *in,
                         bool is_end, uint32_t *out) {
    window_frame shape = frame_of_window(column->window);
    bound_kind kind = is_end ? shape.end : shape.start;
    operand_source limit = column->bounds[is_end];
    if (kind == BOUND_UNBOUNDED_PRECEDING || kind == BOUND_UNBOUNDED_FOLLOWING) {
        bound_by_rows(in, is_end ? (int64_t)in->count : -(int64_t)in->count, is_end, out);
    } else if (shape.kind == FRAME_ROWS) {
        bound_by_rows(in, kind == BOUND_CURRENT_ROW ? 0 : limit.value->value.integer, is_end, out);
    } else if (kind == BOUND_CURRENT_ROW) {
        bound_by_peers(in, is_end, out);
    } else {
        arena_mark mark = arena_save(&in->cx->scratch);
        range_search search;
        TRY(start_search(in->cx, all, limit, (row_choice){refs, in->count}, &search));
        TRY(bound_by_value(in, &search, is_end, out));
        arena_rewind(&in->cx->scratch, mark);
    }
    return check_interrupt(in->cx);
}

WIDE_LOOPS status find_frames(const windowing *all, const window_column *column, const row_ref *refs,
                              window_rows *rows) {
    uint32_t *starts, *ends;
    TRY(ALLOCATE(&rows->cx->scratch, starts, rows->count));
    TRY(ALLOCATE(&rows->cx->scratch, ends, rows->count));
    TRY(find_bound(all, column, refs, rows, false, starts));
    TRY(find_bound(all, column, refs, rows, true, ends));
    for (size_t i = 0, count = rows->count; i < count; i++)
        ends[i] = ends[i] < starts[i] ? starts[i] : ends[i];
    rows->frame_starts = starts;
    rows->frame_ends = ends;
    return OK;
}
