/* graph.h: the nodes of a dataflow: one for each node of the plan that a stream passes through.
 * Method: in a step, each node opens its inputs and gives a flow. Only stateful nodes and the sink read one, so a batch
 *         goes from its source through all the stateless nodes in one call, as in a batch query. */
#pragma once

#include "stream/operator/operator.h"

typedef struct graph graph;
typedef struct graph_node graph_node;
typedef LIST(graph_node *) node_list;

typedef struct step_rows {
    flow *rows;
    const size_t *lanes; /* of each morsel; absent above a stateful node */
} step_rows;

static inline size_t lane_of(size_t input, size_t partition) {
    return input << 32 | partition;
}

typedef enum row_meaning {
    ROWS_ARE_FINAL,
    ROWS_ARE_UPDATES, /* a later row may replace one */
    ROWS_ARE_WHOLE,   /* each step gives the entire result */
} row_meaning;

typedef struct node_methods {
    status (*open_step)(ctx *cx, graph_node *self, step_rows *out);

    /* Optional. Updates the watermark, once the step's rows have been read. By default it is the least input's. */
    void (*settle)(graph_node *self);
    void (*archive)(archive *a, graph_node *self); /* optional */
} node_methods;

/* Embedded first in each kind's own struct. */
struct graph_node {
    const node_methods *methods;
    graph *owner;
    const plan *plan;
    node_list inputs;
    size_t first_source, end_source; /* the dataflow's inputs that lie below it */
    row_meaning meaning;
    bool keeps_lanes, is_finished;
    int64_t watermark;
    stream_operator *stateful; /* NULL unless it is */
};

struct graph {
    dataflow base;
    dataflow_options options;
    arena *scope;
    graph_node *root;
    node_list nodes; /* inputs first */
    node_list watermarks;

    /* Of the current step. */
    arena *step_scope;
    arrival_list arrivals;
    int64_t now;
    dataflow_output *output;
};

/* build.c */
MUST_USE status graph_build(ctx *cx, graph *all, const plan *root);

/* Each of these is given a node that has its plan and inputs, and makes one of its own kind from it. */

/* stateless.c */
MUST_USE status source_node_create(const graph_node *start, graph_node **out);
MUST_USE status union_node_create(const graph_node *start, graph_node **out);
MUST_USE status batch_node_create(ctx *cx, const graph_node *start, graph_node **out);

/* watermark.c. The second ends a step: it moves the watermarks, and reports them. */
MUST_USE status watermark_node_create(const graph_node *start, graph_node **out);
void watermarks_end_step(graph *all);
void settle_node(graph_node *node);

/* stateful.c */
MUST_USE status stateful_node_create(const graph_node *start, stream_operator *stateful, graph_node **out);
void stateful_node_report(const graph_node *node, operator_report *out);
MUST_USE status stateful_node_save(ctx *cx, const graph_node *node, arena *scope, state_table_list *out);
MUST_USE status stateful_node_restore(ctx *cx, const graph_node *node,
                                      const state_table **next); /* moves past its own */
