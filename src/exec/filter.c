#include "exec/operator.h"

typedef struct filter {
    stage base;
    const plan *node;
    sieve condition;
} filter;

static status filter_batch(ctx *cx, stage *self, const batch *rows, receiver *to) {
    const plan *node = ((filter *)self)->node;
    frame input = frame_of(rows, plan_input(node, 0)->columns);
    uint32_t *passed = NULL;
    size_t count;
    batch kept;
    bool was_quiet = cx->quiet;
    cx->quiet |= node->is_tentative;
    status outcome = evaluate_filter(cx, node->condition, &input, &passed, &count);
    cx->quiet = was_quiet;
    if (node->is_tentative && status_is_about_data(outcome))
        count = rows->count;
    else
        TRY(outcome);
    TRY(select_columns(cx, rows, input.columns, node->columns, &kept));
    if (count < rows->count) TRY(batch_take(&cx->scratch, &kept, passed, count, &kept));
    return emit(cx, to, &kept);
}

static bool may_have_rows(const filter *op, size_t morsel) {
    return morsel_may_satisfy(op->base.input, morsel, plan_input(op->node, 0)->columns, op->node->condition);
}

static status read_unless_ruled_out(ctx *cx, flow *self, size_t morsel, receiver *to) {
    return may_have_rows((filter *)self, morsel) ? stage_read(cx, self, morsel, to) : OK;
}

static size_t most_passing_rows(const flow *self, size_t morsel) {
    return may_have_rows((const filter *)self, morsel) ? stage_most_rows(self, morsel) : 0;
}

static bool filtered_bounds(const flow *self, size_t morsel, size_t column, bounds *out) {
    const filter *op = (const filter *)self;
    size_t position = column_position(plan_input(op->node, 0)->columns, op->node->columns.items[column].id);
    return op->base.input->find_bounds(op->base.input, morsel, position, out);
}

static bool may_pass(const sieve *self, const flow *described, size_t morsel) {
    const plan *node = ((const filter *)((const char *)self - offsetof(filter, condition)))->node;
    return morsel_may_satisfy(described, morsel, plan_input(node, 0)->columns, node->condition);
}

static status offer_condition(arena *scope, filter *op) {
    column_list used = {0};
    TRY(expr_collect_columns(scope, op->node->condition, &used));
    op->condition.may_pass = may_pass;
    for (size_t i = 0; i < used.count; i++)
        TRY(PUSH(scope, &op->condition.columns, column_position(plan_input(op->node, 0)->columns, used.items[i].id)));
    return op->base.input->sift(scope, op->base.input, &op->condition);
}

status open_filter(execution *run, const plan *node, flow **out) {
    flow *input;
    filter *op;
    TRY(open_plan(run, plan_input(node, 0), &input));
    TRY(NEW(run->scope, op, 1));
    stage_init(&op->base, input, filter_batch);
    op->node = node;
    if (input->sift) TRY(offer_condition(run->scope, op));
    flow *filtered = *out = &op->base.base;
    if (input->find_bounds) {
        filtered->read = read_unless_ruled_out;
        filtered->most_rows = most_passing_rows;
        filtered->find_bounds = filtered_bounds;
        filtered->row_estimate = 0;
        for (size_t morsel = 0; morsel < input->morsel_count; morsel++)
            filtered->row_estimate += most_passing_rows(filtered, morsel);
    }
    filtered->row_estimate = divide_up(filtered->row_estimate, 2);
    return OK;
}
