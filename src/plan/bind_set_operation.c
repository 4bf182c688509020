/* bind_set_operation.c: UNION, INTERSECT and EXCEPT. The last two are semi and anti joins on every column. */
#include "function/cast.h"
#include "plan/binder.h"

/* The result so far of a run of operations, which is read from the left in a loop, however long it is. */
typedef struct chain {
    relation result;
    bool is_open_union; /* its plan is a union that can take more inputs */
    bool owes_distinct;
} chain;

status require_comparable_rows(binder *b, column_list columns, span at) {
    for (size_t i = 0; i < columns.count; i++) {
        type t = columns.items[i].type;
        bool has_map = type_contains(t, TYPE_MAP);
        if (!has_map && !type_contains(t, TYPE_VARIANT)) continue;
        return fail(b->cx,
                    has_map ? ERR_UNSUPPORTED_FEATURE__SET_OPERATION_ON_MAP_TYPE
                            : ERR_UNSUPPORTED_FEATURE__SET_OPERATION_ON_VARIANT_TYPE,
                    at, "DISTINCT and set operations cannot compare `%.*s`, which is %s.",
                    STR_ARGS(columns.items[i].name), type_name(b->cx, t));
    }
    return OK;
}

static status widen(binder *b, span at, expr_list left, expr_list right, bool *left_changed) {
    if (left.count != right.count)
        return fail(b->cx, ERR_NUM_COLUMNS_MISMATCH, at, "One side has %zu columns, and the other %zu.", left.count,
                    right.count);
    for (size_t i = 0; i < left.count; i++) {
        type first = left.items[i]->type, second = right.items[i]->type, shared;
        bool found;
        TRY(common_column_type(b, first, second, &shared, &found));
        if (!found)
            return fail(b->cx, ERR_INCOMPATIBLE_COLUMN_TYPE, at, "Column %zu is %s on one side, and %s on the other.",
                        i + 1, type_name(b->cx, first), type_name(b->cx, second));
        *left_changed |= !type_equal(first, shared);
        TRY(cast_implicit(b->cx, b->scope, left.items[i], shared, &left.items[i]));
        TRY(cast_implicit(b->cx, b->scope, right.items[i], shared, &right.items[i]));
    }
    return OK;
}

static status close_union(binder *b, chain *run) {
    if (run->owes_distinct) TRY(plan_distinct(b->cx, b->scope, &run->result.plan));
    run->is_open_union = run->owes_distinct = false;
    return OK;
}

/* The columns keep the first input's names and qualifiers. */
static void adopt_columns(relation *r) {
    for (size_t i = 0; i < r->names.count; i++) {
        r->names.items[i].column.id = r->plan->columns.items[i].id;
        r->names.items[i].column.type = r->plan->columns.items[i].type;
    }
}

static status open_union_over(binder *b, chain *run) {
    plan *all;
    TRY(plan_new(b->scope, PLAN_UNION, run->result.plan, NULL, &all));
    for (size_t i = 0; i < all->columns.count; i++)
        all->columns.items[i].id = next_serial(b->cx);
    run->result.plan = all;
    run->is_open_union = true;
    return columns_append(b->scope, &all->made, all->columns);
}

/* With ALL, equal rows are numbered on each side, so that the nth pairs with the nth. */
static status plan_matching(binder *b, const ast_query *operation, plan **left, plan *right) {
    column number;
    if (operation->keeps_duplicates) {
        TRY(number_rows(b, (*left)->columns, (sort_key_list){0}, left, &number));
        TRY(number_rows(b, right->columns, (sort_key_list){0}, &right, &number));
    }
    expr_list left_keys = {0}, right_keys = {0};
    TRY(column_references(b->cx, b->scope, (*left)->columns, &left_keys));
    TRY(column_references(b->cx, b->scope, right->columns, &right_keys));
    TRY(plan_join(b->scope, operation->set_operator == SET_INTERSECT ? JOIN_SEMI : JOIN_ANTI, left, right));
    (*left)->is_implied = true;
    for (size_t i = 0; i < left_keys.count; i++)
        TRY(plan_add_key(b->scope, *left, left_keys.items[i], right_keys.items[i], true));
    return operation->keeps_duplicates ? OK : plan_distinct(b->cx, b->scope, left);
}

static status extend_chain(binder *b, const ast_query *operation, chain *run, relation *right) {
    expr_list left_values = {0}, right_values = {0};
    bool is_union = operation->set_operator == SET_UNION, left_changed = false;
    TRY(relation_exprs(b, &run->result, &left_values));
    TRY(relation_exprs(b, right, &right_values));
    TRY(widen(b, operation->at, left_values, right_values, &left_changed));
    TRY(plan_project(b->cx, b->scope, right_values, &right->plan));
    if (!is_union || !operation->keeps_duplicates) TRY(require_comparable_rows(b, right->plan->columns, operation->at));
    if (!run->is_open_union || !is_union || left_changed || (run->owes_distinct && operation->keeps_duplicates)) {
        TRY(close_union(b, run));
        TRY(plan_project(b->cx, b->scope, left_values, &run->result.plan));
        if (is_union) TRY(open_union_over(b, run));
        adopt_columns(&run->result);
    }
    run->owes_distinct = is_union && !operation->keeps_duplicates;
    TRY(is_union ? plan_add_input(b->scope, run->result.plan, right->plan)
                 : plan_matching(b, operation, &run->result.plan, right->plan));
    return check_plan_size(b, run->result.plan, operation->at);
}

static status start_chain(binder *b, const relation *first, chain *out) {
    *out = (chain){.result.plan = first->plan};
    for (size_t i = 0; i < first->names.count; i++)
        if (!first->names.items[i].hidden) TRY(PUSH(b->scope, &out->result.names, first->names.items[i]));
    return OK;
}

status combine_relations(binder *b, const ast_query *operation, relation *left, relation *right) {
    chain run;
    TRY(start_chain(b, left, &run));
    TRY(extend_chain(b, operation, &run, right));
    TRY(close_union(b, &run));
    *left = run.result;
    return OK;
}

status bind_set_operation(binder *b, const ast_query *query, relation *out) {
    LIST(const ast_query *) operations = {0};
    for (; query->kind == QUERY_SET_OPERATION; query = query->input)
        TRY(PUSH(b->scope, &operations, query));
    chain run;
    TRY(bind_query(b, query, out));
    TRY(start_chain(b, out, &run));
    for (size_t i = operations.count; i-- > 0;) {
        relation right;
        TRY(bind_query(b, operations.items[i]->right, &right));
        TRY(extend_chain(b, operations.items[i], &run, &right));
    }
    TRY(close_union(b, &run));
    *out = run.result;
    return OK;
}
