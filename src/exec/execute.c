#include "exec/operator.h"

status open_plan(execution *run, const plan *node, flow **out) {
    static status (*const openers[])(execution *, const plan *, flow **) = {
        [PLAN_SCAN] = open_scan,     [PLAN_VALUES] = open_values,       [PLAN_PROJECT] = open_project,
        [PLAN_FILTER] = open_filter, [PLAN_AGGREGATE] = open_aggregate, [PLAN_SORT] = open_sort,
        [PLAN_LIMIT] = open_limit,   [PLAN_JOIN] = open_join,           [PLAN_ASOF] = open_asof,
        [PLAN_UNION] = open_union,   [PLAN_WINDOW] = open_window,       [PLAN_GENERATE] = open_generate,
        [PLAN_STORED] = open_stored, [PLAN_RECURSE] = open_recursion,   [PLAN_WINDOW_JOIN] = open_window_join,
    };
    return run->profile ? open_profiled(run, node, openers[node->kind], out) : openers[node->kind](run, node, out);
}

status open_in_order(execution *run, const plan *node, flow **out) {
    TRY(open_plan(run, node, out));
    return flow_forwards(run, node, out);
}

status execution_nest(execution *outer, execution *inner) {
    *inner = *outer;
    return arena_children(outer->scope, 1, &inner->scope);
}

static bool draws_values(const plan *node) {
    for (size_t i = 0; i < node->exprs.count; i++)
        if (!expr_is_deterministic(node->exprs.items[i])) return true;
    return node->condition && !expr_is_deterministic(node->condition);
}

/* Whether the order of node's rows bears on nothing but the order of top's. */
static bool only_orders(const plan *node, const plan *top) {
    if (top == node) return true;
    if (draws_values(top)) return false;
    switch (top->kind) {
    case PLAN_PROJECT:
    case PLAN_FILTER:
    case PLAN_GENERATE:
    case PLAN_ASOF: return only_orders(node, plan_input(top, 0));
    case PLAN_JOIN:
    case PLAN_UNION:
        for (size_t i = 0; i < top->inputs.count; i++)
            if (only_orders(node, plan_input(top, i))) return true;
        return false;
    default: return false;
    }
}

bool order_is_seen(const execution *run, const plan *node) {
    return !run->unordered || !only_orders(node, run->unordered);
}

status fail_many_rows(ctx *cx, const plan *join) {
    return fail(cx, ERR_SCALAR_SUBQUERY_TOO_MANY_ROWS, join->at, "A scalar subquery gave more than one row.");
}

typedef struct stage_receiver {
    receiver base;
    stage *owner;
    receiver *next;
} stage_receiver;

static status push_through(ctx *cx, receiver *self, const batch *rows) {
    stage_receiver *link = (stage_receiver *)self;
    return link->owner->push(cx, link->owner, rows, link->next);
}

status stage_read(ctx *cx, flow *self, size_t morsel, receiver *to) {
    stage_receiver link = {{push_through}, (stage *)self, to};
    return link.owner->input->read(cx, link.owner->input, morsel, &link.base);
}

void stage_init(stage *self, flow *input, status (*push)(ctx *, stage *, const batch *, receiver *)) {
    self->base = (flow){.morsel_count = input->morsel_count,
                        .row_estimate = input->row_estimate,
                        .backwards = input->backwards,
                        .endless = input->endless,
                        .read = stage_read};
    self->input = input;
    self->push = push;
}

size_t stage_most_rows(const flow *self, size_t morsel) {
    const flow *input = ((const stage *)self)->input;
    return input->most_rows(input, morsel);
}

status select_columns(ctx *cx, const batch *rows, column_list columns, column_list wanted, batch *out) {
    batch selected;
    TRY(batch_new(&cx->scratch, wanted.count, rows->count, &selected));
    for (size_t i = 0; i < wanted.count; i++)
        selected.columns[i] = rows->columns[column_position(columns, wanted.items[i].id)];
    *out = selected;
    return OK;
}
