/* bind_aggregate.c: plans a grouping, and holds what stands above it to reading only keys and aggregates.
 * Grouping sets repeat each row once for each set, with NULL for the keys that the set leaves out. */
#include "function/cast.h"
#include "plan/binder.h"

typedef struct reader {
    binder *b;
    grouping *groups;
    clause_kind place;
} reader;

static bool leaves_out(const grouping *groups, size_t set, size_t key) {
    return groups->sets.items[set] >> (groups->keys.count - 1 - key) & 1;
}

/* A row for each set: whether it has each key, then its bits, then its number, which tells equal sets apart. */
static status plan_sets(binder *b, const grouping *groups, plan **out) {
    size_t key_count = groups->keys.count;
    field_list fields = {0};
    for (size_t i = 0; i < key_count + 2; i++)
        TRY(PUSH(b->scope, &fields, (field){STR("set"), type_of(i < key_count ? TYPE_BOOLEAN : TYPE_BIGINT)}));
    TRY(plan_values(b->cx, b->scope, fields, out));
    expr *has_key[2], *bits, *number;
    TRY(literal_integer(b, TYPE_BOOLEAN, false, &has_key[false]));
    TRY(literal_integer(b, TYPE_BOOLEAN, true, &has_key[true]));
    for (size_t set = 0; set < groups->sets.count; set++, (*out)->limit++) {
        for (size_t key = 0; key < key_count; key++)
            TRY(PUSH(b->scope, &(*out)->exprs, has_key[!leaves_out(groups, set, key)]));
        TRY(literal_integer(b, TYPE_BIGINT, (int64_t)groups->sets.items[set], &bits));
        TRY(literal_integer(b, TYPE_BIGINT, (int64_t)set, &number));
        TRY(PUSH(b->scope, &(*out)->exprs, bits));
        TRY(PUSH(b->scope, &(*out)->exprs, number));
    }
    return OK;
}

status plan_groups(binder *b, grouping *groups, plan **node) {
    expr_list of_set = {0};
    size_t key_count = groups->keys.count;
    bool has_sets = groups->sets.count > 1 || (groups->sets.count == 1 && key_count > 0);
    if (has_sets) {
        plan *sets;
        TRY(plan_sets(b, groups, &sets));
        TRY(column_references(b->cx, b->scope, sets->columns, &of_set));
        TRY(plan_join(b->scope, JOIN_INNER, node, sets));
    }
    TRY(plan_aggregate(b->scope, node));
    groups->node = *node;
    TRY(index_exprs(b->scope, groups->keys, &groups->key_index));
    column added;
    for (size_t i = 0; i < key_count; i++) {
        expr *key = groups->keys.items[i];
        if (has_sets) TRY(expr_call(b->cx, b->scope, "case", key->at, &key, of_set.items[i], key));
        TRY(plan_group_by(b->cx, b->scope, groups->node, key, &added));
    }
    if (!has_sets) return OK;
    TRY(plan_group_by(b->cx, b->scope, groups->node, of_set.items[key_count], &groups->set_bits));
    return plan_group_by(b->cx, b->scope, groups->node, of_set.items[key_count + 1], &added);
}

static status read_set_bits(binder *b, const grouping *groups, span at, expr **out) {
    if (groups->set_bits.id) return expr_column(b->cx, b->scope, groups->set_bits, at, out);
    return literal_integer(b, TYPE_BIGINT, 0, out);
}

static status read_grouping_id(binder *b, const grouping *groups, const expr *call, expr **out) {
    bool names_all_keys = call->args.count == groups->keys.count;
    for (size_t i = 0; i < call->args.count && names_all_keys; i++)
        names_all_keys = expr_equal(call->args.items[i], groups->keys.items[i]);
    if (call->args.count == 0 || names_all_keys) return read_set_bits(b, groups, call->at, out);
    return fail(b->cx, ERR_GROUPING_ID_COLUMN_MISMATCH, call->at, "grouping_id takes all the keys in order, or none.");
}

static status read_grouping(binder *b, const grouping *groups, const expr *call, expr **out) {
    size_t key = position_among(groups->keys, &groups->key_index, call->args.items[0]);
    if (key == NOT_FOUND)
        return fail(b->cx, ERR_GROUPING_COLUMN_MISMATCH, call->at, "The argument of grouping must be a key.");
    expr *bits, *position;
    TRY(read_set_bits(b, groups, call->at, &bits));
    TRY(literal_integer(b, TYPE_INT, (int64_t)(groups->keys.count - 1 - key), &position));
    return expr_call(b->cx, b->scope, "bit_get", call->at, out, bits, position);
}

static status fail_ungrouped(const reader *job, const expr *e) {
    status code = job->groups->keys.count ? ERR_MISSING_AGGREGATION : ERR_MISSING_GROUP_BY;
    if (job->place != CLAUSE_SELECT) code = ERR_UNRESOLVED_COLUMN__WITH_SUGGESTION;
    return fail(job->b->cx, code, e->at, "`%.*s` is neither in GROUP BY nor inside an aggregate.", STR_ARGS(e->name));
}

static bool is_correlated_scalar(const expr *e) {
    const subquery *inner = e->detail;
    return e->kind == EXPR_SUBQUERY && inner->kind == AST_SUBQUERY && inner->parameters.count > 0;
}

static status find_in_groups(const reader *job, expr *e, expr **out) {
    binder *b = job->b;
    plan *node = job->groups->node;
    if (job->groups->sets.count && expr_calls(e, "grouping")) return read_grouping(b, job->groups, e, out);
    if (job->groups->sets.count && expr_calls(e, "grouping_id")) return read_grouping_id(b, job->groups, e, out);
    if (e->kind == EXPR_CALL && e->function->kind == FUNCTION_AGGREGATE) {
        TRY(index_exprs(b->scope, node->exprs, &job->groups->call_index));
        size_t position = position_among(node->exprs, &job->groups->call_index, e);
        column result = position == NOT_FOUND ? (column){0} : node->made.items[position];
        if (position == NOT_FOUND) TRY(plan_define(b->cx, b->scope, node, e, &result));
        return expr_column(b->cx, b->scope, result, e->at, out);
    }
    size_t key = position_among(job->groups->keys, &job->groups->key_index, e);
    if (key != NOT_FOUND) return expr_column(b->cx, b->scope, node->key_columns.items[key], e->at, out);
    if (job->place == CLAUSE_SELECT && is_correlated_scalar(e))
        return fail(b->cx, ERR_SCALAR_SUBQUERY_IS_IN_GROUP_BY_OR_AGGREGATE_FUNCTION, e->at,
                    "A correlated scalar subquery must be in GROUP BY or inside an aggregate.");
    bool is_input = e->kind == EXPR_COLUMN && column_position(plan_input(node, 0)->columns, e->column) != NOT_FOUND;
    return is_input ? fail_ungrouped(job, e) : OK;
}

static status read_from_groups(void *state, expr *e, expr **replacement) {
    const reader *job = state;
    if (e->kind == EXPR_LITERAL && !(e->is_aliased && job->groups->sets.count)) return OK;
    TRY(find_in_groups(job, e, replacement));
    if (!*replacement) return OK;
    (*replacement)->name = e->name;
    (*replacement)->is_aliased = e->is_aliased;
    return OK;
}

status read_groups(binder *b, grouping *groups, clause_kind place, expr **slot) {
    return expr_rewrite(b->scope, *slot, read_from_groups, &(reader){b, groups, place}, slot);
}

static bool is_grouping_call(const expr *e, const void *unused) {
    (void)unused;
    return expr_calls(e, "grouping") || expr_calls(e, "grouping_id");
}

status refuse_grouping_calls(binder *b, const expr *e) {
    const expr *found = expr_find(e, is_grouping_call, NULL);
    if (!found) return OK;
    return fail(b->cx, ERR_UNSUPPORTED_GROUPING_EXPRESSION, found->at,
                "grouping and grouping_id can only stand above ROLLUP, CUBE or GROUPING SETS.");
}

static status lift_below(void *state, expr **slot) {
    const reader *job = state;
    TRY(refuse_grouping_calls(job->b, *slot));
    return lift_subqueries(job->b, slot, &job->groups->node->inputs.items[0]);
}

status finish_groups(binder *b, grouping *groups) {
    TRY(plan_visit_exprs(groups->node, lift_below, &(reader){b, groups}));
    plan_measure(groups->node);
    return OK;
}
