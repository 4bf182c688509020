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
