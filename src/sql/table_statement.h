/* table_statement.h: the statements that define, change and look after tables and schemas. */
#pragma once

#include "sql/parser.h"

typedef enum change_kind {
    CHANGE_ROWS, /* DELETE and UPDATE are a MERGE without a source, of one clause */
    CHANGE_OPTIMIZE,
    CHANGE_VACUUM,
    CHANGE_PROPERTIES, /* the statement's; a value without data unsets one */
    CHANGE_SHOW_HISTORY,
    CHANGE_SHOW_DETAIL,
    CHANGE_SHOW_PROPERTIES,
    CHANGE_CREATE_SCHEMA,
    CHANGE_DROP_SCHEMA,
    CHANGE_USE_SCHEMA,
} change_kind;

typedef enum merge_case { WHEN_MATCHED, WHEN_NOT_MATCHED, WHEN_NOT_MATCHED_BY_SOURCE, MERGE_CASES } merge_case;
typedef enum row_action { ROW_UPDATE, ROW_DELETE, ROW_INSERT, ROW_ACTIONS } row_action;

typedef struct ast_assignment {
    span at;
    str_list column;
    ast_expr *value;
} ast_assignment;

typedef LIST(ast_assignment) assignment_list;

typedef struct ast_merge_clause {
    span at;
    merge_case when;
    ast_expr *condition;
    row_action action;
    assignment_list assignments; /* none for *, which takes every column from its namesake in the source */
} ast_merge_clause;

typedef struct ast_table_change {
    change_kind kind;
    str alias;
    ast_query *source;
    ast_expr *on;
    LIST(ast_merge_clause) clauses;
    str hours; /* that VACUUM is to retain */
    size_t limit;
    bool dry_run, cascade;
} ast_table_change;

/* parse_statement.c */
MUST_USE status parse_body(parser *p, ast_statement *out);
MUST_USE status parse_option_text(parser *p, str *out);

/* parse_definition.c. Those of statements start after their first keywords. */
MUST_USE status parse_create(parser *p, ast_statement *out);
MUST_USE status parse_drop(parser *p, ast_statement *out);
MUST_USE status parse_insert(parser *p, ast_statement *out);
MUST_USE status parse_truncate(parser *p, ast_statement *out);
MUST_USE status parse_columns(parser *p, field_list *columns, rule_list *rules); /* if a list follows */
MUST_USE status parse_create_clauses(parser *p, ast_statement *out);

/* parse_pipeline.c */
bool pipeline_statement_starts(const parser *p);
MUST_USE status parse_pipeline_statement(parser *p, ast_statement *out);

/* parse_change.c */
bool table_change_starts(const parser *p);
MUST_USE status parse_table_change(parser *p, ast_statement *out);
MUST_USE status parse_time_travel(parser *p, ast_query *relation); /* if AS OF follows */
