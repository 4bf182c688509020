/* parse.h: SQL text to syntax trees. The text must be NUL-terminated, and outlive the tree. */
#pragma once

#include "sql/ast.h"

MUST_USE status sql_parse_statement(ctx *cx, arena *scope, str sql, ast_statement *out);

/* Hands over each statement of a script in turn. */
typedef status (*statement_visitor)(ctx *cx, void *state, const ast_statement *statement);
MUST_USE status sql_parse_script(ctx *cx, arena *scope, str sql, statement_visitor visit, void *state);

MUST_USE status sql_parse_expression(ctx *cx, arena *scope, str sql, ast_expr **out);
MUST_USE status sql_parse_name(ctx *cx, arena *scope, str sql, str_list *out);
MUST_USE status sql_parse_type(ctx *cx, arena *scope, str sql, type *out);

/* "a INT, b STRING" as a struct, or any one type. */
MUST_USE status sql_parse_schema(ctx *cx, arena *scope, str sql, type *out);

/* Refuses a number of fraction digits that no timestamp type has. */
MUST_USE status check_timestamp_digits(ctx *cx, int64_t digits, span at);
