#include "stream/operator/feed.h"

static status read_relayed(ctx *cx, flow *self, size_t morsel, receiver *to) {
    flow *rows = ((feed *)((char *)self - offsetof(feed, relay)))->rows;
    return rows ? rows->read(cx, rows, morsel, to) : OK;
}

static status scan_feed(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    (void)cx;
    (void)scope;
    (void)request;
    feed *source = (feed *)self;
    *out = source->is_endless ? &source->relay : source->rows;
    return OK;
}

status feed_create(arena *scope, column_list columns, feed **out, plan **leaf) {
    TRY(NEW(scope, *out, 1));
    (*out)->base.scan = scan_feed;
    (*out)->relay = (flow){.morsel_count = 1, .row_estimate = 1, .endless = true, .read = read_relayed};
    TRY(plan_new(scope, PLAN_SCAN, NULL, NULL, leaf));
    (*leaf)->table = &(*out)->base;
    (*leaf)->made = (*leaf)->columns = columns;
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
