/* limit.c: LIMIT and OFFSET. */
#include "exec/spill/spool.h"

typedef struct limited_rows {
    spool *held;
    size_t wanted; /* counting those that are skipped */
} limited_rows;

static status add_rows(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    const limited_rows *op = sink;
    TRY(spool_add(cx, op->held, morsel, rows));
    return op->held->morsels[morsel].row_count >= op->wanted ? STOP : OK;
}

/* Reads in growing waves, so that a small limit touches few morsels. */
static status read_enough(ctx *cx, flow *source, limited_rows *op) {
    size_t row_count = 0, wave = source->backwards ? SIZE_MAX : 1;
    for (size_t first = 0; first < source->morsel_count && row_count < op->wanted; wave *= 2) {
        size_t end = first + size_min(wave, source->morsel_count - first);
        TRY(flow_run_range(cx, source, first, end, add_rows, op));
        for (; first < end; first++)
            row_count += op->held->morsels[first].row_count;
    }
    return spill_flush(cx, op->held->file);
}

status limit_flow(execution *run, const plan *node, size_t offset, size_t limit, flow **rows) {
    limited_rows op = {.wanted = limit == NO_LIMIT ? SIZE_MAX : offset + limit};
    pile held;
    TRY(spool_create(run, node, *rows, (footprint){.copies = 1}, spill_allowance(run->cx), &op.held));
    TRY(read_enough(run->cx, *rows, &op));
    TRY(spool_pile(run->scope, op.held, &held));
    size_t end = size_min(op.wanted, held.row_count);
    return pile_scan_rows(run->scope, held, size_min(offset, end), end, run->cx->settings->morsel_rows, rows);
}

status open_limit(execution *run, const plan *node, flow **out) {
    const plan *input = plan_input(node, 0);
    expr_list wanted = {0};
    TRY(open_plan(run, input, out));
    TRY(column_references(run->cx, run->scope, node->columns, &wanted));
    TRY(project_flow(run->scope, *out, input->columns, wanted, out));
    return limit_flow(run, node, node->offset, node->limit, out);
}
