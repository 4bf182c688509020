/* bind_limit.c: LIMIT, OFFSET and TABLESAMPLE. */
#include "function/cast.h"
#include "function/evaluate.h"
#include "plan/binder.h"

static status bind_row_count(binder *b, const relation *input, const ast_expr *node, size_t *out) {
    expr *count;
    datum value;
    TRY(bind_foldable(b, &(clause){.input = input}, node, ERR_INVALID_LIMIT_LIKE_EXPRESSION__IS_UNFOLDABLE,
                      "A row count", &count));
    if (count->type.id != TYPE_INT)
        return fail(b->cx, ERR_INVALID_LIMIT_LIKE_EXPRESSION__DATA_TYPE, node->at,
                    "A row count must be an INT, not %s.", type_name(b->cx, count->type));
    TRY(evaluate_constant(b->cx, b->scope, count, &value));
    if (value.is_null)
        return fail(b->cx, ERR_INVALID_LIMIT_LIKE_EXPRESSION__IS_NULL, node->at, "A row count cannot be NULL.");
    if (value.integer < 0)
        return fail(b->cx, ERR_INVALID_LIMIT_LIKE_EXPRESSION__IS_NEGATIVE, node->at, "A row count cannot be negative.");
    *out = (size_t)value.integer;
    return OK;
}

/* A recursion without end is legal under a LIMIT, if each of its rows is sure to give a row there. */
static void limit_recursion(plan *node, size_t rows) {
    if (node->kind == PLAN_RECURSE) node->limit = rows;
    bool is_cross_join = node->kind == PLAN_JOIN && node->join == JOIN_INNER && !node->condition && !node->keys.count;
    bool is_left_join = node->kind == PLAN_JOIN && node->join == JOIN_LEFT;
    if (node->kind != PLAN_PROJECT && node->kind != PLAN_UNION && !is_cross_join && !is_left_join) return;
    for (size_t i = 0; i < (is_left_join ? 1 : node->inputs.count); i++)
        limit_recursion(plan_input(node, i), rows);
}

status bind_sample(binder *b, const ast_query *query, relation *out) {
    expr *share, *draw;
    datum value;
    TRY(bind_query(b, query->input, out));
    TRY(bind_foldable(b, &(clause){0}, query->limit, ERR_INVALID_TABLESAMPLE_FRACTION, "The size of a sample", &share));
    TRY(cast_implicit(b->cx, b->scope, share, type_of(TYPE_DOUBLE), &share));
    TRY(evaluate_constant(b->cx, b->scope, share, &value));
    if (value.is_null || !(value.real >= 0 && value.real <= 1))
        return fail(b->cx, ERR_INVALID_TABLESAMPLE_FRACTION, query->at, "A sample is from 0 to 100 percent.");
    TRY(expr_call_list(b->cx, b->scope, "rand", query->at, (expr_list){0}, &draw));
    TRY(expr_call(b->cx, b->scope, "<", query->at, &draw, draw, share));
    return plan_filter(b->scope, draw, &out->plan);
}

status bind_limit(binder *b, const ast_query *query, relation *out) {
    TRY(bind_query(b, query->input, out));
    size_t limit = NO_LIMIT, offset = 0;
    if (query->limit) TRY(bind_row_count(b, out, query->limit, &limit));
    if (query->offset) TRY(bind_row_count(b, out, query->offset, &offset));
    if (query->limit && limit + offset > INT32_MAX)
        return fail(b->cx, ERR_SUM_OF_LIMIT_AND_OFFSET_EXCEEDS_MAX_INT, query->at,
                    "LIMIT and OFFSET cannot add up to more than %d.", INT32_MAX);
    if (query->limit || !query->offset) limit_recursion(out->plan, query->limit ? limit + offset : NO_LIMIT - 1);
    if (!query->limit && offset == 0) return OK;
    TRY(plan_new(b->scope, PLAN_LIMIT, out->plan, NULL, &out->plan));
    out->plan->limit = limit;
    out->plan->offset = offset;
    return OK;
}
