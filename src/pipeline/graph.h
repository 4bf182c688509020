/* graph.h: a pipeline: datasets, and the flows that fill them. Names are looked up only when it runs. */
#pragma once

#include "plan/bind.h"
#include "sql/pipeline.h"

/* What a definition is read with. */
typedef struct definition_context {
    settings options;
    parameter_list parameters;
    str origin; /* its file, if it has one */
} definition_context;

typedef struct graph_flow {
    str name, target_schema, target;
    ast_statement written;
    definition_context context;
} graph_flow;

typedef struct dataset {
    str schema, name; /* a temporary view has no schema */
    ast_statement written;
    definition_context context;
    bool is_implied; /* by a flow alone, so all that a table has been told before still holds */
} dataset;

/* Ready once it has a scope, which also holds its definitions' trees. */
typedef struct graph {
    arena *scope;
    LIST(dataset) datasets;
    LIST(graph_flow) flows;
} graph;

static inline definition_kind dataset_kind(const dataset *defined) {
    return defined->written.pipeline->kind;
}

/* Takes a STATEMENT_PIPELINE, or one that creates a view. */
MUST_USE status graph_define(ctx *cx, graph *self, const ast_statement *written, const definition_context *context);

typedef struct run_options {
    str storage; /* empty to keep checkpoints in the tables' own folders */
    str_list refresh, full_refresh;
    bool full_refresh_all, dry, continuous;
    bool (*report)(void *listener, const char *sentence, size_t size); /* optional */
    void *listener;
} run_options;

MUST_USE status graph_run(ctx *cx, arena *scope, catalog *all, const graph *self, const run_options *options);
