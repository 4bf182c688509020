/* extract_keys.c: the equalities between a join's two sides become its hash keys. */
#include "plan/event_time.h"
#include "plan/optimise.h"

status take_join_key(arena *scope, plan *join, const expr *term, bool *taken) {
    expr *left, *right;
    *taken = false;
    if (!CALLS_ANY(term, "=", "<=>") || !compares_sides(join, term, &left, &right)) return OK;
    bool stops_clock = would_stop_clock(left, plan_input(join, 0)) || would_stop_clock(right, plan_input(join, 1));
    *taken = !stops_clock || !plan_is_stream(join);
    return *taken ? plan_add_key(scope, join, left, right, expr_calls(term, "<=>")) : OK;
}

static bool has_term(const expr *condition, const expr *term) {
    for (size_t i = 0; expr_calls(condition, "and") && i < condition->args.count; i++)
        if (has_term(condition->args.items[i], term)) return true;
    return expr_equal(condition, term);
}

/* An equality in every branch of an OR is a key too. The OR itself stays. */
static status take_common_keys(arena *scope, plan *join, const expr *either) {
    expr_list terms = {0};
    TRY(split_conjuncts(scope, either->args.items[0], &terms));
    for (size_t i = 0; i < terms.count; i++) {
        bool is_common = !expr_can_fail(terms.items[i]), taken;
        for (size_t branch = 1; branch < either->args.count && is_common; branch++)
            is_common = has_term(either->args.items[branch], terms.items[i]);
        if (is_common) TRY(take_join_key(scope, join, terms.items[i], &taken));
    }
    return OK;
}

status rule_extract_keys(ctx *cx, arena *scope, plan **root) {
    plan *node = *root;
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(rule_extract_keys(cx, scope, &node->inputs.items[i]));
    if (node->kind != PLAN_JOIN) return OK;
    expr_list terms = {0}, rest = {0};
    TRY(split_conjuncts(scope, node->condition, &terms));
    for (size_t i = 0; i < terms.count; i++) {
        bool taken;
        TRY(take_join_key(scope, node, terms.items[i], &taken));
        if (expr_calls(terms.items[i], "or")) TRY(take_common_keys(scope, node, terms.items[i]));
        if (!taken) TRY(PUSH(scope, &rest, terms.items[i]));
    }
    return join_conjuncts(cx, scope, rest, &node->condition);
}
