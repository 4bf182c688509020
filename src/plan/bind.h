/* bind.h: syntax trees to plans: resolves names, checks types, and raises Spark's analysis errors. */
#pragma once

#include "base/position_index.h"
#include "catalog/catalog.h"
#include "plan/plan.h"

/* The value for :name, or, without a name, for the next ?. */
typedef struct parameter_value {
    str name;
    type type;
    datum value;
} parameter_value;

typedef struct parameter_list {
    parameter_value *items;
    size_t count, capacity;
    position_index by_name;
} parameter_list;

typedef struct binder {
    ctx *cx;
    arena *scope; /* the plan's; it also holds the catalog entries that the plan reads */
    catalog *catalog;
    uint64_t occasion; /* for catalog_open_log; 0 until it is needed */
    parameter_list parameters;
    const struct cte_scope *ctes;
    const struct open_view *views;
    const struct clause *outer;         /* of the query around a subquery */
    struct bound_frame *frame;          /* the DataFrame that is being bound */
    catalog_entry *defined_view;        /* a view that is to keep the temporary views that it reads */
    const catalog_entry *replaced_view; /* by the query, which would come to read itself if it read that */
    const ast_query *stream;            /* a STREAM whose source is yet to be opened */
    size_t depth;
    bool sees_internal_functions; /* the SQL is the engine's own */
} binder;

/* The plan's columns have the names that the user sees. */
MUST_USE status bind_statement_query(binder *b, const ast_query *query, plan **out);

/* As open_files, for Delta tables too. */
MUST_USE status open_source(binder *b, const file_request *request, table **out);

/* What the binder sees of a Delta table, which need not exist. It lives as long as the plan. */
MUST_USE status bind_log(binder *b, str folder, catalog_entry **out);

/* Lets names outside any DataFrame, as in the conditions of a MERGE, refer to those that the statement reads. */
MUST_USE status bind_among_frames(binder *b);

/* Adds constants to the parameters, under their `argument_name`s. */
MUST_USE status bind_parameter_values(binder *b, ast_expr_list values);

/* An expression outside any query. */
MUST_USE status bind_constant(binder *b, const ast_expr *node, type *t, datum *value);
