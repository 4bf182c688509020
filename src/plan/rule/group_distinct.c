/* group_distinct.c: count(DISTINCT x) over all rows becomes a count of the groups of x, which every thread can work on.
 */
#include "function/function.h"
#include "plan/event_time.h"
#include "plan/optimise.h"

/* Groups come in no fixed order, so the result must not depend on one. */
static bool can_read_groups(const expr *call, const expr *first) {
    if (!call->distinct || call->filter || call->args.count != first->args.count) return false;
    for (size_t i = 0; i < call->args.count; i++)
        if (!expr_equal(call->args.items[i], first->args.items[i])) return false;
    return expr_calls(call, "count") || (expr_calls(call, "sum") && call->type.id == TYPE_DECIMAL);
}

static status group_first(ctx *cx, arena *scope, plan *node) {
    plan **input = &node->inputs.items[0];
    expr_list values = {0};
    TRY(plan_project(cx, scope, node->exprs.items[0]->args, input));
    TRY(plan_distinct(cx, scope, input));
    TRY(column_references(cx, scope, (*input)->columns, &values));
    for (size_t i = 0; i < node->exprs.count; i++) {
        TRY(expr_clone(scope, node->exprs.items[i], &node->exprs.items[i]));
        node->exprs.items[i]->args = values;
        node->exprs.items[i]->distinct = false;
    }
    return OK;
}

status rule_group_distinct(ctx *cx, arena *scope, plan **root) {
    plan *node = *root;
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(rule_group_distinct(cx, scope, &node->inputs.items[i]));
    bool applies = node->kind == PLAN_AGGREGATE && node->keys.count == 0 && node->exprs.count > 0;
    for (size_t i = 0; applies && i < node->exprs.count; i++)
        applies = can_read_groups(node->exprs.items[i], node->exprs.items[0]);
    return applies && !plan_is_stream(node) ? group_first(cx, scope, node) : OK;
}
