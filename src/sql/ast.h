/* ast.h: the syntax tree. Names are unresolved, and operators are calls to functions named as they are written. */
#pragma once

#include "column/type.h"

typedef struct ast_expr ast_expr;
typedef struct ast_query ast_query;
typedef LIST(ast_expr *) ast_expr_list;

typedef struct ast_order {
    ast_expr *key;
    bool descending, nulls_first;
} ast_order;

typedef LIST(ast_order) ast_order_list;

typedef enum bound_kind {
    BOUND_UNBOUNDED_PRECEDING,
    BOUND_PRECEDING,
    BOUND_CURRENT_ROW,
    BOUND_FOLLOWING,
    BOUND_UNBOUNDED_FOLLOWING
} bound_kind;
typedef enum frame_kind { FRAME_DEFAULT, FRAME_ROWS, FRAME_RANGE } frame_kind;

typedef struct ast_bound {
    bound_kind kind;
    ast_expr *offset;
} ast_bound;

typedef struct ast_window {
    span at;
    str name;      /* when defined in a WINDOW clause */
    str reference; /* when it only names another window */
    ast_expr_list partition;
    ast_order_list order;
    frame_kind frame;
    ast_bound start, end;
} ast_window;

typedef LIST(ast_window *) ast_window_list;

/* "5 SECONDS", or "'1-2' YEAR TO MONTH". A minus before the value is in `negated`. */
typedef struct ast_interval_part {
    str value, unit, last_unit;
    bool negated, quoted;
} ast_interval_part;

typedef enum ast_expr_kind {
    AST_NULL,
    AST_BOOLEAN,       /* text */
    AST_NUMBER,        /* text, with its sign and suffix */
    AST_STRING,        /* text */
    AST_TYPED_LITERAL, /* name 'text', as in DATE '2020-01-01', X'FF' and INTERVAL '1 day' */
    AST_INTERVAL,      /* interval_parts */
    AST_PARAMETER,     /* :name, or ? with its position */
    AST_NAME,          /* parts */
    AST_STAR,          /* parts qualify it; args are the names after EXCEPT */
    AST_CALL,          /* name(args) */
    AST_CAST,          /* args[0] to `type` */
    AST_CASE,          /* args: condition, result, ..., and last the ELSE result if their count is odd */
    AST_FIELD,         /* args[0].name */
    AST_SUBSCRIPT,     /* args[0][args[1]] */
    AST_VARIANT_PATH,  /* args[0]:path; text is the path, from "$", and name its last key */
    AST_ROW,           /* (args), or STRUCT(args) */
    AST_LAMBDA,        /* parts -> args[0] */
    AST_SUBQUERY,      /* query */
    AST_EXISTS,        /* query */
    AST_IN_SUBQUERY,   /* args[0] IN query */
    AST_VALUE,         /* `value`, of `type`; only DataFrames have this and the next */
    AST_FIELD_UPDATE,  /* args[0] with the field at `parts` set to args[1], or dropped */
} ast_expr_kind;

typedef enum null_treatment { NULLS_UNSTATED, NULLS_IGNORED, NULLS_RESPECTED } null_treatment;

struct ast_expr {
    ast_expr_kind kind;
    span at;
    str name, text;
    str_list parts;
    ast_expr_list args;
    type type;
    bool is_try;
    size_t position;
    size_t height; /* the parser's own; 0 until it is measured */
    ast_query *query;
    const struct datum *value;
    uint64_t frame; /* of a name or a star: the number of the DataFrame that it belongs to, or 0 */
    LIST(ast_interval_part) interval_parts;

    /* Of calls. */
    bool is_syntax; /* written with keywords or an operator, not as name(arguments) */
    bool distinct;
    null_treatment nulls;
    ast_expr *filter;
    ast_order_list within_group;
    ast_window *over;

    str_list aliases;  /* AS name, or AS (names) for a generator */
    str argument_name; /* name => this */
};

typedef enum join_kind {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_RIGHT,
    JOIN_FULL,
    JOIN_SEMI,
    JOIN_ANTI,
    JOIN_MARK, /* in plans only: each left row once, with a column that says whether it has a match */
} join_kind;

typedef enum set_operator { SET_UNION, SET_INTERSECT, SET_EXCEPT } set_operator;

typedef struct ast_select {
    bool distinct;
    ast_expr_list items;
    ast_query *from;
    ast_expr *where, *having, *qualify;
    bool has_group_by;
    ast_expr_list group_by; /* ROLLUP, CUBE and GROUPING SETS are syntax calls, whose arguments may be rows */
    size_t listed_keys;     /* in `GROUP BY a, b GROUPING SETS (...)`: how many come before the sets, and join none */
    ast_window_list windows;
} ast_select;

typedef struct ast_join {
    join_kind kind;
    bool natural;
    ast_expr *on;
    str_list using_columns;
    ast_expr *match_condition; /* makes it an ASOF JOIN */
    bool nearest;              /* it looks both ways; the condition is >=, or > to pass over equal times */
    ast_expr *tolerance;
    ast_expr_list offsets; /* each left row is matched once for each, which the column `offset_name` tells */
    str offset_name;
    ast_expr_list aggregates; /* make it a WINDOW JOIN, whose match condition is a BETWEEN */
    bool prevailing;
} ast_join;

typedef struct ast_cte {
    span at;
    str name;
    str_list columns;
    ast_query *query;
    size_t recursion_limit; /* MAX RECURSION LEVEL, or 0 */
} ast_cte;

/* PIVOT (values FOR keys IN (choices)), or UNPIVOT (values FOR keys IN (choices)). A choice may be a row. */
typedef struct ast_pivot {
    ast_expr_list values, keys, choices;
    ast_expr_list others; /* with `lists_others`, the columns to keep; otherwise all that are not used */
    bool keeps_nulls, lists_others;
} ast_pivot;

typedef struct option {
    str name, value;
} option;

typedef LIST(option) option_list;

typedef enum ast_query_kind {
    QUERY_SELECT,        /* select */
    QUERY_VALUES,        /* args are the rows */
    QUERY_TABLE,         /* name */
    QUERY_FILE,          /* 'name[0]' */
    QUERY_FUNCTION,      /* name[0](args); JSON_TABLE has its document there, and json_table */
    QUERY_ALIAS,         /* input AS name[0] (columns); a derived table without an alias has no name */
    QUERY_JOIN,          /* input, right, join */
    QUERY_LATERAL_VIEW,  /* input LATERAL VIEW args[0] name[0] AS columns */
    QUERY_SET_OPERATION, /* input, right */
    QUERY_WITH,          /* ctes, input */
    QUERY_ORDER,         /* input ORDER BY order */
    QUERY_LIMIT,         /* input LIMIT limit OFFSET offset */
    QUERY_SAMPLE,        /* input TABLESAMPLE; `limit` is the share of its rows to keep */
    QUERY_PIVOT,         /* input, pivot */
    QUERY_UNPIVOT,       /* input, pivot */
    QUERY_STREAM,        /* STREAM input WITH (options); the input is a table, a file or a function */
    QUERY_WATERMARK,     /* input WATERMARK args[0] DELAY OF args[1] */
    QUERY_DEDUPLICATE,   /* the first row of `input` for each value of `args`, or of all its columns */
    QUERY_STEP,          /* of a DataFrame; see dataframe.h */
    QUERY_RESAMPLE,      /* input, resample */
} ast_query_kind;

/* A query, or anything that can stand in FROM. */
struct ast_query {
    ast_query_kind kind;
    span at;
    ast_query *input, *right;
    size_t joins; /* how many joins and lateral views end with this one; the parser's own */
    str_list name, columns;
    ast_expr_list args;
    ast_select select;
    ast_join join;
    ast_pivot pivot;
    const struct ast_resample *resample;
    const struct ast_json_table *json_table;
    const struct ast_step *step;
    set_operator set_operator;
    LIST(ast_cte) ctes;
    ast_order_list order;
    ast_expr *limit, *offset;
    option_list options;
    ast_expr *as_of_version, *as_of_timestamp; /* of a table */
    bool keeps_duplicates, recursive, lateral, outer, with_ordinality, parenthesised, within_watermark;
};

/* What a table's definition says of a column beyond its name and type. */
typedef struct column_rules {
    bool not_null;
    size_t most_characters; /* of a VARCHAR; 0 for any number */
    str comment;
} column_rules;

typedef LIST(column_rules) rule_list;

typedef enum statement_kind {
    STATEMENT_EMPTY,
    STATEMENT_QUERY,
    STATEMENT_EXPLAIN,
    STATEMENT_CREATE_VIEW, /* from a query, or from files when `format` is set */
    STATEMENT_CREATE_TABLE,
    STATEMENT_INSERT,
    STATEMENT_COPY, /* the query's rows to a file; `path` is among the options */
    STATEMENT_DROP_VIEW,
    STATEMENT_DROP_TABLE,
    STATEMENT_SET, /* options has the one setting; a value without data asks for the current one */
    STATEMENT_RESET,
    STATEMENT_SET_TIME_ZONE, /* `value` is absent for LOCAL */
    STATEMENT_UTILITY,
    STATEMENT_TABLE_CHANGE, /* DELETE, UPDATE, MERGE and the upkeep of stored tables */
    STATEMENT_PIPELINE,     /* defines a dataset or a flow */
} statement_kind;

typedef struct ast_statement {
    statement_kind kind;
    span at;
    str_list name;
    field_list columns; /* VOID where only names were given */
    rule_list rules;    /* one for each column, or none */
    ast_query *query;
    span query_text;
    ast_expr *value;
    str format;
    option_list options;
    str_list partition_columns;
    ast_expr_list partition_values; /* of INSERT, under their `argument_name`s */
    option_list properties;
    str comment;
    const struct ast_utility *utility;
    const struct ast_table_change *change;
    const struct ast_pipeline *pipeline;
    bool analyze, or_replace, temporary, if_not_exists, if_exists, overwrite, by_name;
} ast_statement;
