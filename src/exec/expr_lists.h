/* expr_lists.h: building the list of expressions that an operator computes from its input before it stores it. */
#pragma once

#include "exec/sort/sort.h"
#include "function/expr.h"

/* A deterministic expression is shared with an equal one. */
MUST_USE status find_or_append_expr(arena *scope, expr *wanted, expr_list *list, size_t *position);
MUST_USE status store_sort_key(arena *scope, sort_key key, expr_list *list, sort_column *out);
