/* limit_sorts.c: a sort under a LIMIT need keep only its first rows, and so need a ranking under a bound on it. */
#include "function/window/window.h"
#include "plan/optimise.h"

static void limit_sort(const plan *limit) {
    plan *below = plan_input(limit, 0);
    while (below->kind == PLAN_PROJECT)
        below = plan_input(below, 0);
    if (below->kind == PLAN_SORT) below->limit = size_min(below->limit, limit->offset + limit->limit);
}

/* Whether each result counts the rows before its own, so that later rows do not bear on it. */
static bool only_ranks(const plan *window) {
    for (size_t i = 0; i < window->exprs.count; i++) {
        const expr *call = window_call(window->exprs.items[i]);
        const window_methods *methods = window_methods_of(call);
        if (!methods || !methods->counts_rows || call->variant == RANK_DENSELY) return false;
    }
    return true;
}

static bool draws_no_values(const plan *projection) {
    for (size_t i = 0; i < projection->exprs.count; i++)
        if (!expr_is_deterministic(projection->exprs.items[i])) return false;
    return true;
}

/* The window of ranks that makes this column of the node's, if only projections lie between. */
static plan *find_ranking(plan *node, const expr *value) {
    value = expr_without_integer_widening(value);
    size_t position = value->kind == EXPR_COLUMN ? column_position(node->made, value->column) : NOT_FOUND;
    if (position == NOT_FOUND) return NULL;
    if (node->kind == PLAN_PROJECT && draws_no_values(node))
        return find_ranking(plan_input(node, 0), node->exprs.items[position]);
    return node->kind == PLAN_WINDOW && only_ranks(node) ? node : NULL;
}

static void limit_ranking(const plan *filter, const expr *rank, const expr *bound) {
    if (bound->kind != EXPR_LITERAL || bound->value.is_null || !type_is_integral(bound->type)) return;
    plan *window = find_ranking(plan_input(filter, 0), rank);
    bool may_be_stream = window && plan_rows_read(window) == SIZE_MAX;
    if (window && !may_be_stream) window->limit = size_min(window->limit, (size_t)int64_max(1, bound->value.integer));
}

static status limit_rankings(arena *scope, const plan *filter) {
    expr_list terms = {0};
    if (expr_is_deterministic(filter->condition)) TRY(split_conjuncts(scope, filter->condition, &terms));
    for (size_t i = 0; i < terms.count; i++) {
        const expr *term = terms.items[i];
        if (expr_calls(term, "=") || expr_calls(term, "<") || expr_calls(term, "<="))
            limit_ranking(filter, term->args.items[0], term->args.items[1]);
        if (expr_calls(term, "=") || expr_calls(term, ">") || expr_calls(term, ">="))
            limit_ranking(filter, term->args.items[1], term->args.items[0]);
    }
    return OK;
}

status rule_limit_sorts(ctx *cx, arena *scope, plan **root) {
    plan *node = *root;
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(rule_limit_sorts(cx, scope, &node->inputs.items[i]));
    if (node->kind == PLAN_LIMIT && node->limit != NO_LIMIT) limit_sort(node);
    return node->kind == PLAN_FILTER && !node->is_tentative ? limit_rankings(scope, node) : OK;
}
