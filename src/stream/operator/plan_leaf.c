#include "stream/operator/plan_leaf.h"

static status read_relayed(ctx *cx, flow *self, size_t morsel, receiver *to) {
    flow *rows = ((plan_leaf *)((char *)self - offsetof(plan_leaf, relay)))->rows;
    return rows ? rows->read(cx, rows, morsel, to) : OK;
}

static status scan_leaf(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    (void)cx;
    (void)scope;
    (void)request;
    plan_leaf *source = (plan_leaf *)self;
    *out = source->is_endless ? &source->relay : source->rows;
    return OK;
}

status plan_leaf_create(arena *scope, column_list columns, plan_leaf **out, plan **node) {
    TRY(NEW(scope, *out, 1));
    (*out)->base.scan = scan_leaf;
    (*out)->relay = (flow){.morsel_count = 1, .row_estimate = 1, .endless = true, .read = read_relayed};
    TRY(plan_new(scope, PLAN_SCAN, NULL, NULL, node));
    (*node)->table = &(*out)->base;
    (*node)->made = (*node)->columns = columns;
    return OK;
}

status plan_detach(arena *scope, const plan *node, plan **out) {
    plan *copy;
    TRY(ALLOCATE(scope, copy, 1));
    *copy = *node;
    memset(&copy->inputs, 0, sizeof copy->inputs);
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(PUSH(scope, &copy->inputs, plan_input(node, i)));
    *out = copy;
    return OK;
}
