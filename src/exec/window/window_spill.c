/* window_spill.c: windows over rows that do not fit in memory.
 * Method: the rows are split by partition. One partition that is too large is sorted on disk and computed a block at a
 *         time. A block is loaded with the margins that its frames and offsets reach into, and is told in summary
 *         what lies beyond them. */
#include "exec/sort/sort_flow.h"
#include "exec/window/margins.h"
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
    TRY(widen_by_margin(run->cx, &op->all, rows, false, &lowest));
    TRY(widen_by_margin(run->cx, &op->all, rows, true, &highest));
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
