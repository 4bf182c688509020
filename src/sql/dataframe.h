/* dataframe.h: the steps of a DataFrame that SQL has no words for. No text parses to them; a server builds them. */
#pragma once

#include "sql/ast.h"

/* In place of a frame's number, these say which input of the step in hand a name belongs to. */
#define FRAME_LEFT_INPUT UINT64_MAX
#define FRAME_RIGHT_INPUT (UINT64_MAX - 1)

/* The comments name the members of the step, and of the QUERY_STEP that holds it. */
typedef enum step_kind {
    STEP_FRAME,         /* `input` is the DataFrame numbered `frame`, which names above it may refer to */
    STEP_ROWS,          /* table */
    STEP_READ,          /* files */
    STEP_BOUND,         /* the binder's own: a relation that it has made already */
    STEP_PARAMETERS,    /* `input`, with `args` as the values of its parameters */
    STEP_FILTER,        /* by args[0]. It may name columns that earlier steps left out */
    STEP_SORT,          /* by `order`; the same */
    STEP_WITH_COLUMNS,  /* each of `args` replaces the columns that its alias names, or is added */
    STEP_DROP,          /* the columns that `args` refer to and those that `columns` name, if there are any */
    STEP_RENAME,        /* `columns` are old and new names by turns */
    STEP_CONFORM,       /* to the struct `schema`, by name or by position */
    STEP_UNION_BY_NAME, /* input, right */
    STEP_FILL_NULLS,    /* of `args`, or of all columns: with the one of `values` where its type suits, or one each */
    STEP_DROP_NULLS,    /* rows with fewer than `least` values among `args`, or among all columns */
    STEP_REPLACE,       /* in `args`, or in all columns; `values` are old and new by turns */
} step_kind;

typedef struct ast_step {
    step_kind kind;
    uint64_t frame;
    const struct table *table;
    const struct file_request *files;
    const struct relation *bound;
    ast_expr_list values;
    type schema;
    size_t least; /* SIZE_MAX for all */
    bool by_name, allows_missing;
} ast_step;
