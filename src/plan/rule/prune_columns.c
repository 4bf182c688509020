/* prune_columns.c: drops every column that nothing above reads, so it is neither scanned nor computed. */
#include "base/position_index.h"
#include "plan/optimise.h"

/* The columns that are read above a node. */
typedef struct needs {
    arena *scope; /* lasts as long as the rule runs */
    LIST(column_id) ids;
    position_index index;
} needs;

static bool has_id(const needs *wanted, column_id id) {
    for (size_t i = first_position(&wanted->index, id); i < wanted->ids.count; i = next_position(&wanted->index, i))
        if (wanted->ids.items[i] == id) return true;
    return false;
}

static bool is_wanted(const needs *wanted, column candidate) {
    return has_id(wanted, candidate.id);
}

static status want(needs *wanted, column_id id) {
    if (has_id(wanted, id)) return OK;
    TRY(PUSH(wanted->scope, &wanted->ids, id));
    return position_index_add(wanted->scope, &wanted->index, id);
}

static status want_all(needs *wanted, column_list columns) {
    for (size_t i = 0; i < columns.count; i++)
        TRY(want(wanted, columns.items[i].id));
    return OK;
}

static status want_operands(void *wanted, expr **slot) {
    for (size_t i = 0; i < expr_child_count(*slot); i++)
        TRY(want_operands(wanted, expr_child(*slot, i)));
    return (*slot)->kind == EXPR_COLUMN ? want(wanted, (*slot)->column) : OK;
}

static void drop_unused_values(plan *node, const needs *wanted) {
    size_t kept = 0;
    for (size_t i = 0; i < node->exprs.count; i++)
        if (is_wanted(wanted, node->made.items[i % node->made.count])) node->exprs.items[kept++] = node->exprs.items[i];
    node->exprs.count = kept;
}

static void drop_unused_definitions(plan *node, const needs *wanted) {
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

static status prune(arena *scope, plan *node, const needs *wanted);

static status prune_to(arena *scope, arena *scratch, plan *node, column_list kept) {
    needs wanted = {scratch};
    TRY(want_all(&wanted, kept));
    return prune(scope, node, &wanted);
}

/* A union pairs columns by position, so each input keeps the same positions. */
static status prune_union_inputs(arena *scope, plan *node, const needs *wanted) {
    for (size_t input = 0; input < node->inputs.count; input++) {
        needs matching = {wanted->scope};
        for (size_t i = 0; i < node->made.count; i++)
            if (is_wanted(wanted, node->made.items[i]))
                TRY(want(&matching, plan_input(node, input)->columns.items[i].id));
        TRY(prune(scope, plan_input(node, input), &matching));
    }
    return OK;
}

/* Whether the node is a join that only adds a subquery's value to each row, and nothing reads that. */
static bool is_unused_subquery(const plan *node, const needs *wanted) {
    if (node->kind != PLAN_JOIN || (node->join != JOIN_MARK && !node->at_most_one)) return false;
    column_list added = node->at_most_one ? plan_input(node, 1)->columns : node->made;
    for (size_t i = 0; i < added.count; i++)
        if (is_wanted(wanted, added.items[i])) return false;
    return true;
}

static status prune(arena *scope, plan *node, const needs *wanted) {
    while (is_unused_subquery(node, wanted))
        *node = *plan_input(node, 0);
    if (node->kind == PLAN_UNION) TRY(prune_union_inputs(scope, node, wanted));
    drop_unused_definitions(node, wanted);
    column_list emitted = {0};
    for (size_t i = 0; i < node->columns.count; i++)
        if (is_wanted(wanted, node->columns.items[i])) TRY(PUSH(scope, &emitted, node->columns.items[i]));
    node->columns = emitted;
    if (node->kind == PLAN_UNION) return OK;

    needs below = {wanted->scope};
    if (node->kind != PLAN_PROJECT && node->kind != PLAN_AGGREGATE) TRY(want_all(&below, emitted));
    TRY(plan_visit_exprs(node, want_operands, &below));
    for (size_t i = 0; i < node->inputs.count; i++) {
        plan *input = plan_input(node, i);
        TRY(node->kind == PLAN_RECURSE ? prune_to(scope, wanted->scope, input, input->columns)
                                       : prune(scope, input, &below));
    }
    return OK;
}

status rule_prune_columns(ctx *cx, arena *scope, plan **root) {
    arena scratch = {.budget = cx->runtime->budget};
    status outcome = prune_to(scope, &scratch, *root, (*root)->columns);
    arena_free(&scratch);
    return outcome;
}
