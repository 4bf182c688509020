#include "exec/window/margins.h"

#include "exec/window/frames.h"
#include "exec/window/survey.h"

/* The search for one of a block's margins: whether the block's outermost row needs the next chunk outward. */
typedef struct margin {
    const windowing *all;
    bool is_later;
    batch anchor, next;
    size_t anchor_row, next_row;
    size_t *counted; /* for each window column: the rows in the margin so far that count for it */
} margin;

static status bound_reaches(ctx *cx, const margin *m, size_t index, bool is_end, bool *out) {
    const window_column *column = &m->all->columns[index];
    window_frame shape = frame_of_window(column->window);
    bound_kind kind = is_end ? shape.end : shape.start;
    if (kind == BOUND_UNBOUNDED_PRECEDING || kind == BOUND_UNBOUNDED_FOLLOWING) {
        *out = is_end == m->is_later && !can_be_summarised(column);
    } else if (shape.kind == FRAME_ROWS) {
        int64_t offset = kind == BOUND_CURRENT_ROW ? 0 : column->bounds[is_end].value->value.integer;
        *out = (m->is_later ? offset : -offset) > (int64_t)m->counted[index];
    } else if (kind == BOUND_CURRENT_ROW) {
        return rows_are_peers(cx, m->all, &m->anchor, m->anchor_row, &m->next, m->next_row, out);
    } else {
        vector limits;
        TRY(read_operand(cx, m->all, column->bounds[is_end], whole_rows(&m->anchor), &limits));
        int order = compare_with_frame_limit(m->all, &m->next, m->next_row, &limits, m->anchor_row);
        *out = m->is_later ? order <= 0 : order >= 0;
    }
    return OK;
}

static status column_reaches(ctx *cx, const margin *m, size_t index, bool *out) {
    const window_column *column = &m->all->columns[index];
    const window_methods *methods = window_methods_of(column->call);
    vector values = {0};
    *out = false;
    if (!methods || methods->frame == TAKES_ANY_FRAME) {
        TRY(bound_reaches(cx, m, index, false, out));
        if (!*out) TRY(bound_reaches(cx, m, index, true, out));
    } else if (methods->combine) {
        *out = (m->is_later ? column->call->variant : -column->call->variant) > (int64_t)m->counted[index];
        if (column->call->ignore_nulls)
            TRY(read_operand(cx, m->all, column->operands[0], whole_rows(&m->next), &values));
    }
    for (size_t row = 0; row < m->next.count; row++)
        m->counted[index] += !vector_is_null(&values, row);
    return OK;
}

status widen_by_margin(ctx *cx, const windowing *all, const pile *rows, bool is_later, size_t *edge) {
    arena_mark start = arena_save(&cx->scratch);
    margin m = {all, is_later};
    TRY(chunk_read(cx, rows->chunks.items[*edge], &m.anchor));
    TRY(NEW(&cx->scratch, m.counted, all->node->exprs.count));
    m.anchor_row = is_later ? m.anchor.count - 1 : 0;
    for (bool is_needed = true; is_needed && *edge != (is_later ? rows->chunks.count - 1 : 0);) {
        arena_mark mark = arena_save(&cx->scratch);
        size_t next = is_later ? *edge + 1 : *edge - 1;
        TRY(chunk_read(cx, rows->chunks.items[next], &m.next));
        m.next_row = is_later ? 0 : m.next.count - 1;
        is_needed = false;
        for (size_t i = 0; i < all->node->exprs.count; i++) {
            bool reaches;
            TRY(column_reaches(cx, &m, i, &reaches));
            is_needed |= reaches;
        }
        if (is_needed) *edge = next;
        arena_rewind(&cx->scratch, mark);
        TRY(check_interrupt(cx));
    }
    arena_rewind(&cx->scratch, start);
    return OK;
}
