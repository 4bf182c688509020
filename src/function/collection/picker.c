/* picker.c: builds lists out of other lists' elements. */
#include "function/collection/list.h"

status pick_reserve(picker *p, size_t more) {
    if (more <= p->capacity - p->count) return OK;
    if (more > MAX_ARRAY_ELEMENTS - p->count) return fail_too_many_elements(p->in->cx, p->in->call->at);
    uint32_t *larger;
    p->capacity = size_min(size_max(2 * p->capacity, p->count + more), MAX_ARRAY_ELEMENTS);
    TRY(ALLOCATE(&p->in->cx->scratch, larger, p->capacity));
    p->rows = memcpy(larger, p->rows, p->count * sizeof *larger);
    return OK;
}

/* Most ranges are short, and their length unpredictable, so a fixed number of rows is written whether they count or
 * not. */
status pick_range(picker *p, list_range range) {
    enum { ROWS_AT_ONCE = 8 };
    TRY(pick_reserve(p, range.count));
    uint32_t *restrict next = p->rows + p->count, done = 0;
    bool has_slack = p->capacity - p->count >= (size_t)range.count + ROWS_AT_ONCE;
    for (; has_slack && done <= range.count; done += ROWS_AT_ONCE)
        for (uint32_t i = 0; i < ROWS_AT_ONCE; i++)
            (next + done)[i] = range.start + done + i;
    for (; done < range.count; done++)
        next[done] = range.start + done;
    p->count += range.count;
    return OK;
}

status pick_repeated(picker *p, uint32_t row, size_t times) {
    TRY(pick_reserve(p, times));
    for (size_t i = 0; i < times; i++)
        pick(p, row);
    return OK;
}

status pick_shape(picker *p, pick_fn choose, vector *out) {
    const invocation *in = p->in;
    list_range *ranges;
    p->capacity = 4 * in->count;
    TRY(ALLOCATE(&in->cx->scratch, p->rows, p->capacity));
    TRY(ALLOCATE(&in->cx->scratch, ranges, in->count));
    for (size_t row = 0; row < in->count; row++) {
        size_t start = p->count;
        if (!invocation_skips(in, row)) TRY(choose(p, row));
        ranges[row] = (list_range){(uint32_t)start, (uint32_t)(p->count - start)};
    }
    *out = (vector){.count = in->count, .data = ranges, .nulls = (uint8_t *)in->nulls};
    return OK;
}

status pick_child(const picker *p, const vector *child, vector *out) {
    arena *scope = &p->in->cx->scratch;
    TRY(vector_take_or_null(scope, child, p->rows, p->count, out));
    return vector_flatten(scope, out, out);
}

status pick_lists(const invocation *in, const vector *lists, pick_fn choose, void *state, vector *out) {
    picker p = {.in = in, .lists = lists, .state = state};
    vector shape, children[2];
    TRY(pick_shape(&p, choose, &shape));
    for (size_t i = 0; i < in->call->type.field_count; i++)
        TRY(pick_child(&p, &lists->children[i], &children[i]));
    return list_with_children(in->cx, in->call->type, &shape, children, out);
}

static status pick_from_each(picker *p, size_t row) {
    const size_t *count = p->state;
    for (size_t i = 0; i < *count; i++)
        TRY(pick_range(p, list_at(&p->lists[i], row)));
    return OK;
}

status lists_concatenate(const invocation *in, const vector *lists, size_t count, vector *out) {
    vector *shared;
    TRY(lists_share_children(in->cx, lists, count, &shared));
    return pick_lists(in, shared, pick_from_each, &count, out);
}

static status pick_padded(picker *p, size_t row) {
    const list_range *zipped = p->state;
    list_range range = list_at(p->lists, row);
    TRY(pick_range(p, range));
    return pick_repeated(p, NO_ROW, zipped[row].count - range.count);
}

status lists_zip(const invocation *in, const vector *lists, size_t count, vector *shape, vector *padded) {
    list_range *zipped;
    TRY(NEW(&in->cx->scratch, zipped, in->count));
    for (size_t i = 0; i < count; i++)
        for (size_t row = 0; row < in->count; row++)
            zipped[row].count = (uint32_t)size_max(zipped[row].count, list_at(&lists[i], row).count);
    *shape = (vector){.count = in->count, .data = zipped};
    for (size_t i = 0; i < count; i++) {
        picker p = {.in = in, .lists = &lists[i], .state = zipped};
        TRY(pick_shape(&p, pick_padded, shape));
        TRY(pick_child(&p, lists[i].children, &padded[i]));
    }
    return OK;
}
