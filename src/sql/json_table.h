/* json_table.h: JSON_TABLE in the syntax tree. */
#pragma once

#include "sql/parser.h"

typedef enum json_table_part { PART_LEVEL, PART_VALUE, PART_EXISTS, PART_ORDINALITY } json_table_part;

/* ON EMPTY or ON ERROR. */
typedef struct ast_fallback {
    bool is_stated, fails;
    ast_expr *value; /* after DEFAULT */
} ast_fallback;

/* A column, or a level: a path to rows, and what is read from each. */
typedef struct ast_json_part {
    json_table_part kind;
    span at;
    str path; /* has no data if a column has none */
    str name;
    type type;
    ast_fallback on_empty, on_error;
    LIST(struct ast_json_part) parts; /* of a level */
} ast_json_part;

typedef struct ast_json_table {
    ast_json_part top;
    bool fails_on_bad_document;
} ast_json_table;

/* From after the opening parenthesis through the closing one. */
MUST_USE status parse_json_table(parser *p, ast_query *function);
