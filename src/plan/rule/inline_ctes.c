/* inline_ctes.c: a shared CTE that is read only once streams into its reader like any subquery. */
#include "plan/optimise.h"

typedef LIST(shared_plan *) shared_list;

/* A read within a recursion happens at every level, so it counts as many. */
static status count_reads(arena *scope, const plan *node, bool is_repeated, shared_list *found) {
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(count_reads(scope, plan_input(node, i), is_repeated || (node->kind == PLAN_RECURSE && i == 1), found));
    if (!node->shared) return OK;
    if (node->shared->reads == 0) TRY(PUSH(scope, found, node->shared));
    node->shared->reads += is_repeated ? 2 : 1;
    return OK;
}

static status inline_single_reads(ctx *cx, arena *scope, plan *node) {
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(inline_single_reads(cx, scope, plan_input(node, i)));
    if (!node->shared || node->shared->reads > 1) return OK;
    plan *body = node->shared->root;
    TRY(inline_single_reads(cx, scope, body));
    *node = (plan){.kind = PLAN_PROJECT, .columns = node->columns, .made = node->made, .limit = NO_LIMIT};
    TRY(column_references(cx, scope, body->columns, &node->exprs));
    return plan_add_input(scope, node, body);
}

status rule_inline_ctes(ctx *cx, arena *scope, plan **root) {
    shared_list found = {0};
    TRY(count_reads(scope, *root, false, &found));
    for (size_t i = 0; i < found.count; i++)
        TRY(count_reads(scope, found.items[i]->root, false, &found));
    for (size_t i = 0; i < found.count; i++)
        if (found.items[i]->reads > 1) TRY(inline_single_reads(cx, scope, found.items[i]->root));
    return inline_single_reads(cx, scope, *root);
}
