/* split_asof.c: sorts the terms of an ASOF JOIN's ON into keys, one-sided filters, limits on distance, and a residual.
 * Only the residual makes the executor look at more than one right row for a left row. */
#include "function/function.h"
#include "plan/distance.h"
#include "plan/event_time.h"
#include "plan/optimise.h"
#include "plan/tolerance.h"

typedef struct sorted_terms {
    expr_list left, right, far, near, residual;
} sorted_terms;

static bool belongs_to(const expr *e, const plan *join, size_t input) {
    const plan *side = plan_input(join, input);
    return expr_uses_only(e, side->columns) && !(would_stop_clock(e, side) && plan_is_stream(join));
}

static status sort_term(arena *scope, plan *join, expr *term, sorted_terms *out) {
    if (belongs_to(term, join, 1)) return PUSH(scope, &out->right, term);
    if (belongs_to(term, join, 0)) return PUSH(scope, &out->left, term);
    bool is_key;
    TRY(take_join_key(scope, join, term, &is_key));
    if (is_key) return OK;
    switch (classify_distance(join, term, &join->asof.wall_clock)) {
    case FAR_LIMIT: return PUSH(scope, &out->far, term);
    case NEAR_LIMIT: return PUSH(scope, &out->near, term);
    default: return PUSH(scope, &out->residual, term);
    }
}

status split_join_condition(ctx *cx, arena *scope, plan *join) {
    expr_list terms = {0};
    sorted_terms sorted = {0};
    expr *right_filter;
    TRY(split_conjuncts(scope, join->condition, &terms));
    for (size_t i = 0; i < terms.count; i++)
        TRY(sort_term(scope, join, terms.items[i], &sorted));
    if (join->kind == PLAN_ASOF) imply_tolerance(terms, &join->asof);
    TRY(join_conjuncts(cx, scope, sorted.left, &join->asof.left_filter));
    TRY(join_conjuncts(cx, scope, sorted.far, &join->asof.far_bound));
    TRY(join_conjuncts(cx, scope, sorted.near, &join->asof.near_bound));
    TRY(join_conjuncts(cx, scope, sorted.residual, &join->condition));
    TRY(join_conjuncts(cx, scope, sorted.right, &right_filter));
    return plan_filter(scope, right_filter, &join->inputs.items[1]);
}

status rule_split_asof(ctx *cx, arena *scope, plan **root) {
    plan *node = *root;
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(rule_split_asof(cx, scope, &node->inputs.items[i]));
    return node->kind == PLAN_ASOF && node->condition ? split_join_condition(cx, scope, node) : OK;
}
