/* prune_columns.c: drops every column that nothing above reads, so it is neither scanned nor computed. */
#include "plan/optimise.h"

typedef struct needs {
    arena *scope;
    column_list columns;
} needs;

static status note_columns(void *state, expr **slot) {
    needs *found = state;
    return expr_collect_columns(found->scope, *slot, &found->columns);
}

static bool is_wanted(column_list wanted, column candidate) {
    return column_position(wanted, candidate.id) != NOT_FOUND;
}

static void drop_unused_values(plan *node, column_list wanted) {
    size_t kept = 0;
    for (size_t i = 0; i < node->exprs.count; i++)
        if (is_wanted(wanted, node->made.items[i % node->made.count])) node->exprs.items[kept++] = node->exprs.items[i];
    node->exprs.count = kept;
}

static void drop_unused_definitions(plan *node, column_list wanted) {
    if (node->kind == PLAN_GENERATE || node->kind == PLAN_PROCESS || node->kind == PLAN_RECURSE) return;
    bool has_fields = node->kind == PLAN_SCAN || node->kind == PLAN_STORED;
    drop_unused_values(node, wanted);
    size_t kept = 0;
    for (size_t i = 0; i < node->made.count; i++) {
        if (!is_wanted(wanted, node->made.items[i])) continue;
        if (has_fields) node->scan.fields.items[kept] = node->scan.fields.items[i];
        node->made.items[kept++] = node->made.items[i];
    }
    node->made.count = kept;
    if (has_fields) node->scan.fields.count = kept;
}

static status prune(arena *scope, plan *node, column_list wanted);

/* A union pairs columns by position, so each input keeps the same positions. */
static status prune_union_inputs(arena *scope, plan *node, column_list wanted) {
    for (size_t input = 0; input < node->inputs.count; input++) {
        column_list matching = {0};
        for (size_t i = 0; i < node->made.count; i++)
            if (is_wanted(wanted, node->made.items[i]))
                TRY(PUSH(scope, &matching, plan_input(node, input)->columns.items[i]));
        TRY(prune(scope, plan_input(node, input), matching));
    }
    return OK;
}

/* Whether the node is a join that only adds a subquery's value to each row, and nothing reads that. */
static bool is_unused_subquery(const plan *node, column_list wanted) {
    if (node->kind != PLAN_JOIN || (node->join != JOIN_MARK && !node->at_most_one)) return false;
    column_list added = node->at_most_one ? plan_input(node, 1)->columns : node->made;
    for (size_t i = 0; i < added.count; i++)
        if (is_wanted(wanted, added.items[i])) return false;
    return true;
}

static status prune(arena *scope, plan *node, column_list wanted) {
    while (is_unused_subquery(node, wanted))
        *node = *plan_input(node, 0);
    if (node->kind == PLAN_UNION) TRY(prune_union_inputs(scope, node, wanted));
    drop_unused_definitions(node, wanted);
    column_list emitted = {0};
    for (size_t i = 0; i < node->columns.count; i++)
        if (is_wanted(wanted, node->columns.items[i])) TRY(PUSH(scope, &emitted, node->columns.items[i]));
    node->columns = emitted;
    if (node->kind == PLAN_UNION) return OK;

    needs below = {.scope = scope};
    if (node->kind != PLAN_PROJECT && node->kind != PLAN_AGGREGATE) TRY(columns_append(scope, &below.columns, emitted));
    TRY(plan_visit_exprs(node, note_columns, &below));
    for (size_t i = 0; i < node->inputs.count; i++) {
        plan *input = plan_input(node, i);
        TRY(prune(scope, input, node->kind == PLAN_RECURSE ? input->columns : below.columns));
    }
    return OK;
}

status rule_prune_columns(ctx *cx, arena *scope, plan **root) {
    (void)cx;
    return prune(scope, *root, (*root)->columns);
}
