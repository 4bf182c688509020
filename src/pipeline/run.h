/* run.h: what the parts of one run of a pipeline share. */
#pragma once

#include "catalog/delta/delta.h"
#include "pipeline/cdc/cdc.h"
#include "pipeline/graph.h"
#include "plan/binder.h"

typedef struct node node;

typedef struct node_input {
    node *table;
    bool is_streamed;
    int64_t version_read; /* by the flow's last run */
} node_input;

typedef struct flow_state {
    const graph_flow *defined;
    node *target;
    field_list fields; /* that it gives its target */
    cdc_rules cdc;
    LIST(node_input) inputs; /* the pipeline's own tables, through any views */
    bool streams_from_outside, has_run;
    str checkpoint;
    struct live_flow *live;
} flow_state;

typedef enum node_stage { NODE_UNSEEN, NODE_IN_ANALYSIS, NODE_ANALYSED } node_stage;

/* A dataset. */
struct node {
    const dataset *defined;
    str title; /* its full name */
    LIST(flow_state *) flows;
    node_stage stage;
    node *reader; /* the one whose analysis led to this one's */
    bool is_selected, is_reset, has_failed;

    /* Of a table. */
    field_list columns;
    rule_list rules;
    str folder;
};

typedef struct pipeline_run {
    name_overlay overlay;
    ctx *cx;
    arena *scope;
    catalog *catalog;
    const run_options *options;
    LIST(node) nodes;
    LIST(node *) order; /* each after those that it reads */
    flow_state *binding;
    bool is_analysed; /* so tables are real, and no longer stand-ins */
} pipeline_run;

static inline definition_kind node_kind(const node *self) {
    return dataset_kind(self->defined);
}
static inline bool node_is_table(const node *self) {
    return node_kind(self) == DEFINE_STREAMING_TABLE || node_kind(self) == DEFINE_MATERIALIZED_VIEW;
}
static inline const ast_cdc *flow_cdc(const flow_state *self) {
    return self->defined->written.pipeline->cdc;
}

/* run.c */
MUST_USE status report(const pipeline_run *run, const char *format, ...) PRINTF_LIKE(2);
MUST_USE status fail_within(ctx *cx, status code, const char *what, str name, str origin); /* says where it was */

/* analyse.c. The first orders the nodes, and finds the columns of tables. The second gives an optimised plan. */
MUST_USE status analyse_graph(pipeline_run *run, const graph *definitions);
MUST_USE status bind_flow(pipeline_run *run, arena *scope, flow_state *self, plan **out);
node *find_node(const pipeline_run *run, str_list name);

/* bind_cdc.c. The plan gives events; `fields` and `rules` describe the target. */
MUST_USE status bind_cdc(binder *b, const ast_statement *written, plan **out, field_list *fields, cdc_rules *rules);

/* tables.c. The first only checks that a table can be made or kept as it is defined. */
MUST_USE status table_check(pipeline_run *run, node *self);
MUST_USE status table_prepare(pipeline_run *run, node *self);
MUST_USE status table_open(const pipeline_run *run, arena *scope, const node *self, delta_table **out);
MUST_USE status table_replace(pipeline_run *run, arena *scope, node *self, flow *rows, size_t *row_count);
MUST_USE status view_publish(pipeline_run *run, const node *self);

/* live_flow.c. The first starts the flow if need be, and waits until it has committed all that has arrived. */
MUST_USE status flow_catch_up(pipeline_run *run, flow_state *self, bool stays, size_t *rows_read);
void flow_stop(flow_state *self);
