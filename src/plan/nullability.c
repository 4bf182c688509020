#include "plan/nullability.h"

#include "function/function.h"

enum { MOST_STEPS = 500 };

static bool column_is_full(const plan *node, column_id id, size_t *steps);

static bool expr_is_full(const plan *node, const expr *e, size_t *steps) {
    static const char *const always[] = {"count", "count_if", "isnull", "isnotnull",    "isnan",       "<=>", "rand",
                                         "array", "map",      "struct", "collect_list", "collect_set", NULL};
    static const char *const if_operands[] = {"=", "!=", "<", "<=", ">", ">=", "and", "or", "not", NULL};
    static const char *const arithmetic[] = {"+", "-", "*", "negative", NULL};
    if (++*steps > MOST_STEPS) return false;
    if (e->kind == EXPR_LITERAL) return !e->value.is_null;
    if (e->kind == EXPR_COLUMN) return node->inputs.count && column_is_full(plan_input(node, 0), e->column, steps);
    if (e->kind != EXPR_CALL) return false;
    if (expr_calls_any(e, always)) return true;
    bool needs_one = expr_calls(e, "coalesce");
    bool is_plain_arithmetic =
        expr_calls_any(e, arithmetic) && (type_is_integral(e->type) || type_is_floating(e->type));
    if (!needs_one && !is_plain_arithmetic && !expr_calls_any(e, if_operands)) return false;
    for (size_t i = 0; i < e->args.count; i++)
        if (expr_is_full(node, e->args.items[i], steps) == needs_one) return needs_one;
    return !needs_one;
}

static bool made_is_full(const plan *node, size_t position, size_t *steps) {
    switch (node->kind) {
    case PLAN_SCAN: return node->table->has_no_nulls;
    case PLAN_PROJECT:
    case PLAN_AGGREGATE: return expr_is_full(node, node->exprs.items[position], steps);
    case PLAN_VALUES:
        for (size_t i = position; i < node->exprs.count; i += node->made.count)
            if (node->exprs.items[i]->kind != EXPR_LITERAL || expr_is_null(node->exprs.items[i])) return false;
        return true;
    case PLAN_UNION:
        for (size_t i = 0; i < node->inputs.count; i++)
            if (!column_is_full(plan_input(node, i), plan_input(node, i)->columns.items[position].id, steps))
                return false;
        return true;
    default: return false;
    }
}

static bool column_is_full(const plan *node, column_id id, size_t *steps) {
    if (++*steps > MOST_STEPS) return false;
    size_t position = column_position(node->made, id);
    if (position != NOT_FOUND) return made_is_full(node, position, steps);
    position = column_position(node->key_columns, id);
    if (position != NOT_FOUND)
        return node->kind == PLAN_AGGREGATE && expr_is_full(node, node->keys.items[position], steps);
    if (passes_rows_along(node)) return column_is_full(plan_input(node, 0), id, steps);
    if (node->kind != PLAN_JOIN && node->kind != PLAN_ASOF) return false;
    bool is_left = column_position(plan_input(node, 0)->columns, id) != NOT_FOUND;
    bool is_padded = node->join == JOIN_FULL || node->join == (is_left ? JOIN_RIGHT : JOIN_LEFT);
    return !is_padded && column_is_full(plan_input(node, !is_left), id, steps);
}

bool column_may_be_null(const plan *root, column_id id) {
    return !column_is_full(root, id, &(size_t){0});
}
