/* resample.h: relation RESAMPLE (time EVERY step [BETWEEN first AND last] [PARTITION BY key, ...]
 *                                [FILL method [FOR (column, ...)], ...] [TOLERANCE gap]) */
#pragma once

#include "sql/parser.h"

typedef enum fill_method { FILL_PREVIOUS, FILL_LINEAR, FILL_CONSTANT } fill_method;

typedef struct ast_fill {
    fill_method method;
    ast_expr *constant;
    ast_expr_list columns; /* none for all that no other names */
} ast_fill;

typedef struct ast_resample {
    ast_expr *time, *step, *first, *last, *tolerance;
    ast_expr_list keys;
    LIST(ast_fill) fills;
} ast_resample;

bool at_resample(const parser *p);
MUST_USE status parse_resample(parser *p, ast_query **relation); /* wraps it */
