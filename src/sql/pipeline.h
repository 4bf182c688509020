/* pipeline.h: the statements that define datasets and flows. */
#pragma once

#include "sql/ast.h"

/* The columns listed, or all but those. Zeroed is all. */
typedef struct column_choice {
    ast_expr_list only, except;
} column_choice;

typedef struct ast_cdc {
    ast_expr_list keys;
    ast_expr *sequence, *deletes_when;
    column_choice columns, tracked;
    bool keeps_history; /* SCD type 2 */
} ast_cdc;

typedef enum definition_kind {
    DEFINE_STREAMING_TABLE,
    DEFINE_MATERIALIZED_VIEW,
    DEFINE_TEMPORARY_VIEW,
    DEFINE_SINK, /* the statement's `format` and `options` */
    DEFINE_FLOW,
    DEFINE_STORED_VIEW,
} definition_kind;

/* The statement's `name` is that of the dataset, or of a flow's target. Its `query`, if any, is the flow's rows, or
 * with `cdc` its changes. A table also has its `columns`, `rules`, `partition_columns`, `properties` and `comment`. */
typedef struct ast_pipeline {
    definition_kind kind;
    str_list flow_name; /* none for the target's own */
    str_list cluster_columns;
    const ast_cdc *cdc;
} ast_pipeline;
