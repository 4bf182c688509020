/* totals.c: aggregates over whole partitions that have no order, which need no sort.
 * Memory:  a partition number for each row, and a state for each partition.
 * Threads: one window column each, so that a partition's rows are added in input order. */
#include "exec/window/frames.h"

typedef struct totals {
    flow base;
    const windowing *all;
    partition_numbers partitions;
    arena *arenas;   /* for each window column */
    vector *results; /* likewise, with a row for each partition */
    morsel_cuts cuts;
} totals;

static status total_column(ctx *cx, void *job, size_t index) {
    const totals *op = job;
    const window_column *column = &op->all->columns[index];
    aggregation context = {cx, &op->arenas[index], column->call, .borrows_strings = true};
    void *states = arena_new(context.scope, op->partitions.count, aggregate_methods_of(column->call)->state_size);
    TRY(allocated(states));
    for (size_t i = 0; i < op->all->store.batches.count; i++) {
        arena_mark mark = arena_save(&cx->scratch);
        aggregate_rows rows;
        TRY(read_aggregate_rows(cx, op->all, column, i, &rows));
        if (op->partitions.count > 1) rows.groups = op->partitions.of_batch[i];
        TRY(aggregate_update(&context, states, rows));
        arena_rewind(&cx->scratch, mark);
        TRY(check_interrupt(cx));
    }
    TRY(aggregate_finish(&context, states, NULL, op->partitions.count, &op->results[index]));
    return vector_copy(context.scope, &op->results[index], &op->results[index]);
}

static status spread_results(ctx *cx, const totals *op, size_t index, vector *out) {
    size_t count = op->all->store.batches.items[index].count;
    for (size_t i = 0; i < op->all->node->exprs.count; i++) {
        if (op->partitions.count > 1) {
            TRY(vector_take(&cx->scratch, &op->results[i], op->partitions.of_batch[index], count, &out[i]));
        } else {
            out[i] = op->results[i];
            out[i].form = FORM_CONSTANT;
            out[i].count = count;
        }
    }
    return OK;
}

static status read_totals(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const totals *op = (totals *)self;
    for (size_t index = op->cuts.starts.items[morsel]; index < op->cuts.starts.items[morsel + 1]; index++) {
        arena_mark mark = arena_save(&cx->scratch);
        vector *results;
        TRY(ALLOCATE(&cx->scratch, results, op->all->node->exprs.count));
        TRY(spread_results(cx, op, index, results));
        TRY(emit_windowed(cx, op->all, index, results, to));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

/* A function that cannot merge keeps its rows, and is better shared out among threads by the sort. */
static bool is_total(const windowing *all, const window_column *column) {
    if (window_methods_of(column->call) || !frame_is_whole_partition(frame_of_window(column->window))) return false;
    return aggregate_methods_of(column->call)->merge || all->node->keys.count == 0;
}

status open_totals(execution *run, const windowing *all, flow **out) {
    size_t column_count = all->node->exprs.count;
    *out = NULL;
    if (all->node->order.count > 0 || all->store.row_count == 0) return OK;
    for (size_t i = 0; i < column_count; i++)
        if (!is_total(all, &all->columns[i])) return OK;
    totals *op;
    TRY(NEW(run->scope, op, 1));
    *op = (totals){.all = all, .partitions.count = 1};
    if (all->node->keys.count)
        TRY(number_partitions(run->cx, run->scope, all, all->store.batches.count, &op->partitions));
    TRY(arena_children(run->scope, column_count, &op->arenas));
    TRY(NEW(run->scope, op->results, column_count));
    TRY(parallel_for(run->cx, column_count, total_column, op));
    for (size_t i = 0; i < all->store.batches.count; i++)
        TRY(cuts_add_batch(run->cx, run->scope, &op->cuts, all->store.batches.items[i].count));
    op->base = (flow){.morsel_count = op->cuts.morsel_count, .row_estimate = all->store.row_count, .read = read_totals};
    *out = &op->base;
    return cuts_finish(run->scope, &op->cuts);
}
