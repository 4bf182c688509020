/* series.c: bounded frames and offsets over one partition that is already in order.
 * Method:  each morsel is a block with its margins, and is computed when it is read, in the cache.
 * Threads: one morsel each. */
#include "exec/window/margins.h"

typedef struct series_block {
    size_t lowest, first, end, highest; /* stored batches; those outside [first, end) are margins */
} series_block;

typedef struct series {
    flow base;
    const windowing *all;
    LIST(series_block) blocks;
    atomic_bool out_of_order;
} series;

static bool is_bounded(const window_column *column) {
    const window_methods *methods = window_methods_of(column->call);
    window_frame shape = frame_of_window(column->window);
    if (methods && methods->frame != TAKES_ANY_FRAME) return methods->combine && !methods->pick;
    return shape.start != BOUND_UNBOUNDED_PRECEDING && shape.end != BOUND_UNBOUNDED_FOLLOWING;
}

static status check_batch(ctx *cx, void *job, size_t index) {
    series *op = job;
    bool ascending;
    TRY(check_ascending(cx, op->all, index, false, &ascending));
    if (!ascending) op->out_of_order = true;
    return ascending ? OK : STOP;
}

/* Leaves no blocks if their margins would be most of the work. */
static status cut_blocks(execution *run, series *op, const pile *rows, size_t batches_each) {
    for (size_t first = 0; first < rows->chunks.count; first += batches_each) {
        size_t end = size_min(first + batches_each, rows->chunks.count);
        series_block next = {first, first, end, end - 1};
        TRY(widen_by_margin(run->cx, op->all, rows, false, &next.lowest));
        TRY(widen_by_margin(run->cx, op->all, rows, true, &next.highest));
        if (next.highest - next.lowest >= 2 * batches_each) {
            op->blocks.count = 0;
            return OK;
        }
        TRY(PUSH(run->scope, &op->blocks, next));
    }
    return OK;
}

static status read_block(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const series *op = (series *)self;
    series_block cut = op->blocks.items[morsel];
    window_block block = {.first_wanted = cut.first - cut.lowest, .end_wanted = cut.end - cut.lowest, .ascends = true};
    windowing all = *op->all;
    batch_list batches = {all.store.batches.items + cut.lowest, cut.highest + 1 - cut.lowest};
    execution run = {.cx = cx};
    flow *results;
    all.block = &block;
    TRY(arena_children(&cx->scratch, 1, &run.scope));
    TRY(NEW(run.scope, block.columns, all.node->exprs.count));
    TRY(store_create(cx, run.scope, batches, &all.store));
    TRY(sort_windows(&run, &all, &results));
    for (size_t i = 0; i < results->morsel_count; i++)
        TRY(results->read(cx, results, i, to));
    arena_free(run.scope);
    return OK;
}

status open_series(execution *run, const windowing *all, flow **out) {
    const settings *options = run->cx->settings;
    *out = NULL;
    if (all->node->keys.count > 0 || !is_ordered_by_code(all)) return OK;
    for (size_t i = 0; i < all->node->exprs.count; i++)
        if (!is_bounded(&all->columns[i])) return OK;
    series *op;
    pile rows;
    TRY(NEW(run->scope, op, 1));
    op->all = all;
    TRY(parallel_for(run->cx, all->store.batches.count, check_batch, op));
    if (op->out_of_order) return OK;
    TRY(pile_of_batches(run->scope, all->store.batches, &rows));
    for (size_t batches = divide_up(options->morsel_rows, options->batch_rows); op->blocks.count == 0; batches *= 2)
        TRY(cut_blocks(run, op, &rows, batches));
    op->base = (flow){.morsel_count = op->blocks.count, .row_estimate = all->store.row_count, .read = read_block};
    *out = &op->base;
    return OK;
}
