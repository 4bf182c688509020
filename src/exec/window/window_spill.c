/* window_spill.c: windows over rows that do not fit in memory.
 * Method: the rows are split by partition. One partition that is too large is sorted on disk and computed a block at a
 *         time. A block is loaded with the margins that its frames and offsets reach into, and is told in summary
 *         what lies beyond them. */
#include "exec/sort/sort_flow.h"
#include "exec/window/frames.h"
#include "exec/window/survey.h"

typedef struct spilled_windows {
    spilling base;
    windowing all;
} spilled_windows;

static status open_part(execution *run, spilling *self, const spill_part *part, flow **inputs, flow **out) {
    (void)part;
    windowing *all;
    TRY(ALLOCATE(run->scope, all, 1));
    *all = ((spilled_windows *)self)->all;
    TRY(store_collect(run->cx, run->scope, inputs[0], &all->store));
    return compute_windows(run, all, out);
}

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

/* Moves *edge, a block's first or last chunk, outward over its margin. */
static status widen(ctx *cx, const windowing *all, const pile *rows, bool is_later, size_t *edge) {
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

static status load_chunks(execution *run, pile rows, row_store *out) {
    keeper holder = {run->scope};
    batch_list batches = {0};
    for (size_t i = 0; i < rows.chunks.count; i++) {
        arena_mark mark = arena_save(&run->cx->scratch);
        batch next;
        TRY(chunk_read(run->cx, rows.chunks.items[i], &next));
        TRY(batch_keep(&holder, &next, &next));
        TRY(PUSH(run->scope, &batches, next));
        arena_rewind(&run->cx->scratch, mark);
    }
    return store_create(run->cx, run->scope, batches, out);
}

static status compute_block(execution *run, spilled_windows *op, const pile *rows, const partition_survey *survey,
                            size_t first, size_t end) {
    size_t lowest = first, highest = end - 1;
    TRY(widen(run->cx, &op->all, rows, false, &lowest));
    TRY(widen(run->cx, &op->all, rows, true, &highest));
    execution inner;
    window_block block = {.first_wanted = first - lowest, .end_wanted = end - lowest};
    windowing all = op->all;
    flow *results;
    all.block = &block;
    TRY(spill_begin_part(run, &inner));
    TRY(describe_block(inner.scope, survey, lowest, highest + 1, &block));
    TRY(load_chunks(&inner, pile_slice(rows, lowest, highest + 1), &all.store));
    TRY(sort_windows(&inner, &all, &results));
    return spill_end_part(&inner, &op->base, results);
}

static status tackle_part(execution *run, spilling *self, const spill_part *part) {
    spilled_windows *op = (spilled_windows *)self;
    if (!part->has_one_key) return spill_split(run, self, part);
    key_list order = {.items = op->all.keys + self->node->keys.count, .count = self->node->order.count};
    pile rows = part->sides[0];
    partition_survey *survey;
    if (order.count)
        TRY(sort_ranges(run, &(sort_request){self->node, order, op->all.width + op->all.numbered, NO_LIMIT},
                        part->sides, 1, &rows));
    TRY(survey_partition(run, &op->all, &rows, &survey));
    /* Half of the allowance is left for the margins. */
    footprint need = {2 * self->needs[0].copies, 2 * self->needs[0].row_bytes};
    for (size_t first = 0, end; first < rows.chunks.count; first = end) {
        end = spill_block_end(run->cx, &rows, need, first);
        TRY(compute_block(run, op, &rows, survey, first, end));
    }
    return OK;
}

status spill_windows(execution *run, const windowing *all, spool *input, flow **out) {
    key_list keys = {.items = all->keys, .count = all->node->keys.count};
    spilled_windows op = {{all->node, 1, {keys}, {input->need}, open_part, tackle_part}, *all};
    op.all.numbered = order_is_seen(run, all->node);
    op.base.positions = op.all.numbered ? RESTORE_ORDER : NO_POSITIONS;
    op.base.result_width = all->node->columns.count;
    TRY(spilling_start(run, &op.base));
    TRY(spill_spools(run, &op.base, &input, NULL));
    return spilling_finish(run, &op.base, out);
}
