/* parser.h: what the parts of the recursive-descent parser share. */
#pragma once

#include "sql/lexer.h"
#include "sql/parse.h"

typedef struct parser {
    ctx *cx;
    arena *scope;
    str sql;
    token_list tokens;
    size_t next, depth, positional_parameters;
    size_t repeated_tokens;
} parser;

MUST_USE status parser_open(ctx *cx, arena *scope, str sql, parser *out);

/* A pattern is keywords and symbols with spaces between: "ORDER BY", "( * )". */
const token *peek(const parser *p, size_t ahead);
bool token_is(const token *t, const char *word);
bool token_in(const token *t, const char *words); /* any one of them */
bool looking_at(const parser *p, const char *pattern);
bool skip(parser *p, const char *pattern); /* moves past it if it is next */
MUST_USE status expect(parser *p, const char *pattern);
MUST_USE status expect_end(parser *p);
MUST_USE status syntax_error(parser *p, const char *expected);

span next_span(const parser *p);
span span_since(const parser *p, size_t first_token);

/* Recursive rules call this first, and decrement p->depth when they succeed. */
MUST_USE status descend(parser *p);

/* Loops that put what they have read under a new node call this on it, since they deepen a tree without recursing. */
MUST_USE status limit_height(parser *p, ast_expr *node);

/* CASE x WHEN and LIKE ANY repeat x, so nesting them would multiply all later work at each level. The size of an
 * operand is the difference of tokens_with_repeats around it, and each further use of it calls repeat_operand. */
size_t tokens_with_repeats(const parser *p);
MUST_USE status repeat_operand(parser *p, size_t size);

bool is_identifier(const token *t);
bool can_be_bare_alias(const parser *p);
MUST_USE status parse_identifier(parser *p, str *out);
MUST_USE status push_identifier(parser *p, str_list *out);
MUST_USE status refuse_hyphen(parser *p); /* after a name that no operator can follow */
MUST_USE status parse_dotted_name(parser *p, str_list *out);
MUST_USE status parse_name_list(parser *p, str_list *out); /* in parentheses */
MUST_USE status parse_string(parser *p, str *out);         /* adjacent strings are one */
MUST_USE status parse_count(parser *p, size_t *out);

MUST_USE status parse_type(parser *p, type *out);
MUST_USE status parse_field(parser *p, field *out);

MUST_USE status parse_expression(parser *p, ast_expr **out);
MUST_USE status parse_value(parser *p, ast_expr **out); /* no AND, OR, NOT, IN, LIKE or IS */
MUST_USE status parse_primary(parser *p, ast_expr **out);
MUST_USE status parse_aliased_expression(parser *p, ast_expr **out);
MUST_USE status parse_list_of(parser *p, status (*parse_item)(parser *, ast_expr **), ast_expr_list *out);
MUST_USE status parse_expression_list(parser *p, ast_expr_list *out);
MUST_USE status parse_column_name(parser *p, ast_expr **out);
/* Takes off `builtin.` or `system.builtin.`. False if the name has another qualifier. */
bool unqualify_function(str_list *name);
MUST_USE status parse_call(parser *p, ast_expr **out);
MUST_USE status parse_arguments(parser *p, ast_expr_list *out); /* through the closing parenthesis */
MUST_USE status parse_window(parser *p, ast_window **out);
MUST_USE status parse_order_list(parser *p, ast_order_list *out);

/* These nodes span from `first_token` to the last token read. Absent operands are NULL. */
MUST_USE status new_ast(parser *p, ast_expr_kind kind, size_t first_token, ast_expr **out);
MUST_USE status new_operator(parser *p, const char *name, size_t first_token, ast_expr *left, ast_expr *right,
                             ast_expr **out);
MUST_USE status new_query(parser *p, ast_query_kind kind, size_t first_token, ast_query *input, ast_query **out);

bool query_starts_at(const parser *p, size_t ahead);
MUST_USE status parse_query(parser *p, ast_query **out);
MUST_USE status parse_with(parser *p, ast_query **out); /* without the query that follows */
MUST_USE status parse_from(parser *p, ast_query **out);
bool at_pivot(const parser *p);
MUST_USE status parse_pivot(parser *p, ast_query **relation); /* or UNPIVOT; wraps it */
MUST_USE status parse_values(parser *p, ast_query **out);
MUST_USE status parse_table_alias(parser *p, ast_query **relation); /* wraps it, if an alias follows */
MUST_USE status parse_named_relation(parser *p, ast_query **out);   /* a table, a file or a function */
bool at_join_keyword(const parser *p);
MUST_USE status parse_options(parser *p, option_list *out); /* in parentheses */

/* parse_stream.c. The last two wrap the relation, if their clause follows. */
bool at_stream(const parser *p);
MUST_USE status parse_stream(parser *p, ast_query **out);
MUST_USE status parse_watermark(parser *p, ast_query **relation);
MUST_USE status parse_drop_duplicates(parser *p, ast_query **relation);
