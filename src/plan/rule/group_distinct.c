/* group_distinct.c: count(DISTINCT x) over all rows becomes a count of the groups of x, which every thread can work on.
 * An aggregate with other calls too is first split into one for each such x, all reading the same shared rows. */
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

static bool starts_grouping(const expr *call) {
    return can_read_groups(call, call);
}

/* The first call of the aggregate that call `index` goes to. Those that cannot read groups stay together. */
static size_t leader_of(expr_list calls, size_t index) {
    const expr *call = calls.items[index];
    for (size_t i = 0; i < index; i++) {
        const expr *other = calls.items[i];
        if (starts_grouping(other) ? can_read_groups(call, other) : !starts_grouping(call)) return i;
    }
    return index;
}

static bool is_worth_splitting(const ctx *cx, const plan *node) {
    enum { MOST_CALLS = 64 };
    size_t rows = plan_rows_read(node);
    return node->exprs.count <= MOST_CALLS && rows > cx->settings->morsel_rows && rows != SIZE_MAX;
}

static status share_input(ctx *cx, arena *scope, const plan *node, shared_plan **out) {
    column_list used = {0};
    for (size_t i = 0; i < node->exprs.count; i++)
        TRY(expr_collect_columns(scope, node->exprs.items[i], &used));
    TRY(NEW(scope, *out, 1));
    (*out)->source = next_serial(cx);
    (*out)->is_optimised = true;
    (*out)->root = plan_input(node, 0);
    return plan_keep(cx, scope, used, &(*out)->root);
}

/* The shared rows keep their column ids, which go no further than the aggregate. */
static status make_part(ctx *cx, arena *scope, const plan *whole, shared_plan *rows, size_t leader, plan **out) {
    plan *reader;
    column_list used = rows->root->columns;
    TRY(plan_stored(cx, scope, rows->source, used, &reader));
    reader->shared = rows;
    for (size_t i = 0; i < used.count; i++)
        reader->columns.items[i] = reader->made.items[i] = used.items[i];
    *out = reader;
    TRY(plan_aggregate(scope, out));
    (*out)->at = whole->at;
    for (size_t i = leader; i < whole->exprs.count; i++)
        if (leader_of(whole->exprs, i) == leader)
            TRY(plan_define_as(scope, *out, whole->exprs.items[i], whole->made.items[i]));
    return starts_grouping(whole->exprs.items[leader]) ? group_first(cx, scope, *out) : OK;
}

static status split_calls(ctx *cx, arena *scope, plan **root) {
    const plan *whole = *root;
    shared_plan *rows;
    plan *joined, *part;
    TRY(share_input(cx, scope, whole, &rows));
    TRY(make_part(cx, scope, whole, rows, 0, &joined));
    for (size_t i = 1; i < whole->exprs.count; i++) {
        if (leader_of(whole->exprs, i) != i) continue;
        TRY(make_part(cx, scope, whole, rows, i, &part));
        TRY(plan_join(scope, JOIN_INNER, &joined, part));
    }
    *root = joined;
    return plan_keep(cx, scope, whole->columns, root);
}

status rule_group_distinct(ctx *cx, arena *scope, plan **root) {
    plan *node = *root;
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(rule_group_distinct(cx, scope, &node->inputs.items[i]));
    if (node->kind != PLAN_AGGREGATE || node->keys.count > 0) return OK;
    bool any_can = false, all_can_together = true;
    for (size_t i = 0; i < node->exprs.count; i++) {
        any_can |= starts_grouping(node->exprs.items[i]);
        all_can_together &= can_read_groups(node->exprs.items[i], node->exprs.items[0]);
    }
    if (!any_can || plan_is_stream(node)) return OK;
    if (all_can_together) return group_first(cx, scope, node);
    return is_worth_splitting(cx, node) ? split_calls(cx, scope, root) : OK;
}
