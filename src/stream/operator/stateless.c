/* stateless.c: the nodes that remember nothing: sources, unions, and batch operators. */
#include "column/morsel_range.h"
#include "exec/operator.h"
#include "stream/operator/graph.h"
#include "stream/operator/plan_leaf.h"

typedef struct morsel_source {
    flow *rows;
    size_t morsel;
} morsel_source;

/* The morsels of several flows in turn. */
typedef struct chain {
    flow base;
    LIST(morsel_source) morsels;
    index_list lanes;
} chain;

static status read_chain(ctx *cx, flow *self, size_t morsel, receiver *to) {
    morsel_source next = ((chain *)self)->morsels.items[morsel];
    return next.rows->read(cx, next.rows, next.morsel, to);
}

static status chain_append(arena *scope, chain *all, step_rows part, size_t lane) {
    for (size_t i = 0; i < part.rows->morsel_count; i++) {
        TRY(PUSH(scope, &all->morsels, (morsel_source){part.rows, i}));
        TRY(PUSH(scope, &all->lanes, part.lanes ? part.lanes[i] : lane));
    }
    all->base.morsel_count = all->morsels.count;
    all->base.row_estimate += part.rows->row_estimate;
    return OK;
}

static step_rows chain_finish(chain *all) {
    all->base.read = read_chain;
    return (step_rows){&all->base, all->lanes.items};
}

static status open_source(ctx *cx, graph_node *self, step_rows *out) {
    (void)cx;
    const graph *owner = self->owner;
    chain *all;
    TRY(NEW(owner->step_scope, all, 1));
    for (size_t i = 0; i < owner->arrivals.count; i++) {
        arrival next = owner->arrivals.items[i];
        if (next.input != self->first_source) continue;
        TRY(chain_append(owner->step_scope, all, (step_rows){next.rows}, lane_of(next.input, next.partition)));
    }
    *out = chain_finish(all);
    return OK;
}

static void settle_source(graph_node *self) {
    const dataflow_input *input = &self->owner->base.inputs.items[self->first_source];
    bool has_ended = input->partitions.count > 0;
    for (size_t i = 0; i < input->partitions.count; i++)
        has_ended &= input->partitions.items[i] == PARTITION_ENDED;
    self->watermark = has_ended ? FINAL_WATERMARK : NO_WATERMARK;
}

static status plain_node_create(const graph_node *start, const node_methods *methods, graph_node **out) {
    TRY(ALLOCATE(start->owner->scope, *out, 1));
    **out = *start;
    (*out)->methods = methods;
    return OK;
}

status source_node_create(const graph_node *start, graph_node **out) {
    static const node_methods methods = {open_source, settle_source};
    dataflow *shown = &start->owner->base;
    TRY(plain_node_create(start, &methods, out));
    TRY(PUSH(start->owner->scope, &shown->inputs, (dataflow_input){.scan = start->plan, .watermark = NO_WATERMARK}));
    (*out)->end_source = shown->inputs.count;
    return OK;
}

static status open_branches(ctx *cx, graph_node *self, step_rows *out) {
    chain *all;
    TRY(NEW(self->owner->step_scope, all, 1));
    for (size_t i = 0; i < self->inputs.count; i++) {
        graph_node *input = self->inputs.items[i];
        step_rows part;
        TRY(input->methods->open_step(cx, input, &part));
        TRY(chain_append(self->owner->step_scope, all, part, lane_of(input->first_source, 0)));
    }
    *out = chain_finish(all);
    return OK;
}

status union_node_create(const graph_node *start, graph_node **out) {
    static const node_methods methods = {open_branches};
    return plain_node_create(start, &methods, out);
}

/* A batch operator that is a stage is opened once, so a table that it joins is read and indexed once.
 * Any other is opened again in each step. */
typedef struct batch_node {
    graph_node base;
    plan *detached;
    plan_leaf **leaves; /* for each of the node's inputs */
    flow *stage;
} batch_node;

static status open_stage(ctx *cx, graph_node *self, step_rows *out) {
    const batch_node *node = (batch_node *)self;
    graph_node *input = self->inputs.items[0];
    morsel_range *staged;
    TRY(input->methods->open_step(cx, input, out));
    TRY(ALLOCATE(self->owner->step_scope, staged, 1));
    node->leaves[0]->rows = out->rows;
    *staged = morsel_range_of(node->stage, 0, out->rows->morsel_count);
    staged->base.row_estimate = out->rows->row_estimate;
    out->rows = &staged->base;
    return OK;
}

/* The inputs are read first, since their watermarks depend on it and the operator may not bother. */
static status open_again(ctx *cx, graph_node *self, step_rows *out) {
    const batch_node *node = (batch_node *)self;
    operator_step in = {cx, self->owner->step_scope};
    for (size_t i = 0; i < self->inputs.count; i++) {
        graph_node *input = self->inputs.items[i];
        row_store held;
        TRY(input->methods->open_step(cx, input, out));
        TRY(store_collect(cx, in.scope, out->rows, &held));
        TRY(store_scan(cx, in.scope, &held, &node->leaves[i]->rows));
    }
    *out = (step_rows){0};
    return open_for_step(&in, node->detached, &out->rows);
}

static status attach_leaves(arena *scope, batch_node *node) {
    TRY(plan_detach(scope, node->base.plan, &node->detached));
    TRY(NEW(scope, node->leaves, node->base.inputs.count));
    for (size_t i = 0, streams = 0; i < node->detached->inputs.count; i++) {
        plan **input = &node->detached->inputs.items[i];
        if (plan_is_stream(*input)) TRY(plan_leaf_create(scope, (*input)->columns, &node->leaves[streams++], input));
    }
    return OK;
}

static status try_as_stage(ctx *cx, batch_node *node) {
    execution *run;
    TRY(NEW(node->base.owner->scope, run, 1));
    run->cx = cx;
    TRY(arena_children(node->base.owner->scope, 1, &run->scope));
    node->leaves[0]->is_endless = true;
    TRY(open_plan(run, node->detached, &node->stage));
    node->leaves[0]->is_endless = false;
    if (node->stage->endless) return OK;
    node->stage = NULL;
    arena_free(run->scope);
    return OK;
}

status batch_node_create(ctx *cx, const graph_node *start, graph_node **out) {
    static const node_methods opened_once = {open_stage}, opened_each_step = {open_again};
    batch_node *node;
    TRY(NEW(start->owner->scope, node, 1));
    node->base = *start;
    TRY(attach_leaves(start->owner->scope, node));
    if (start->meaning != ROWS_ARE_WHOLE) TRY(try_as_stage(cx, node));
    node->base.methods = node->stage ? &opened_once : &opened_each_step;
    node->base.keeps_lanes &= node->stage != NULL;
    *out = &node->base;
    return OK;
}
