#include "exec/operator.h"

typedef struct projection {
    stage base;
    column_list columns;
    expr_list exprs;
} projection;

static status project_batch(ctx *cx, stage *self, const batch *rows, receiver *to) {
    const projection *op = (projection *)self;
    frame input = frame_of(rows, op->columns);
    batch results;
    TRY(evaluate_list(cx, op->exprs, &input, &results));
    return emit_in_batches(cx, to, &results);
}

static bool projected_bounds(const flow *self, size_t morsel, size_t column, bounds *out) {
    const projection *op = (const projection *)self;
    const expr *e = expr_without_integer_widening(op->exprs.items[column]);
    if (e->kind != EXPR_COLUMN) return false;
    return op->base.input->find_bounds(op->base.input, morsel, column_position(op->columns, e->column), out);
}

status project_flow(arena *scope, flow *input, column_list columns, expr_list exprs, flow **out) {
    projection *op;
    TRY(NEW(scope, op, 1));
    stage_init(&op->base, input, project_batch);
    op->columns = columns;
    op->exprs = exprs;
    *out = &op->base.base;
    if (input->find_bounds) {
        (*out)->find_bounds = projected_bounds;
        (*out)->most_rows = stage_most_rows;
    }
    return OK;
}

status open_project(execution *run, const plan *node, flow **out) {
    TRY(open_plan(run, plan_input(node, 0), out));
    return project_flow(run->scope, *out, plan_input(node, 0)->columns, node->exprs, out);
}
