#include "plan/plan.h"

#include "function/function.h"

static status copy_items(arena *scope, void *items_address, size_t count, size_t *capacity, size_t item_size) {
    void *items, *copy = NULL;
    memcpy(&items, items_address, sizeof items);
    if (count) {
        TRY(allocated(copy = arena_allocate(scope, count, item_size)));
        memcpy(copy, items, count * item_size);
    }
    memcpy(items_address, &copy, sizeof copy);
    *capacity = count;
    return OK;
}
#define UNSHARE(scope, list) copy_items(scope, &(list).items, (list).count, &(list).capacity, sizeof *(list).items)

status plan_add_input(arena *scope, plan *node, plan *input) {
    node->size += input->size;
    node->height = size_max(node->height, input->height + 1);
    return PUSH(scope, &node->inputs, input);
}

void plan_measure(plan *node) {
    node->size = node->height = 1;
    for (size_t i = 0; i < node->inputs.count; i++) {
        node->size += plan_input(node, i)->size;
        node->height = size_max(node->height, plan_input(node, i)->height + 1);
    }
}

/* It emits nothing yet. */
static status new_node(arena *scope, plan_kind kind, plan *input, plan **out) {
    plan *node;
    TRY(NEW(scope, node, 1));
    node->kind = kind;
    node->limit = NO_LIMIT;
    node->size = node->height = 1;
    if (input) TRY(plan_add_input(scope, node, input));
    *out = node;
    return OK;
}

status plan_new(arena *scope, plan_kind kind, plan *input, plan *right, plan **out) {
    TRY(new_node(scope, kind, input, out));
    if (!input) return OK;
    column_list *columns = &(*out)->columns;
    columns->capacity = input->columns.count + (right ? right->columns.count : 0);
    TRY(ALLOCATE(scope, columns->items, columns->capacity)); /* at once, since a run of joins repeats wide lists */
    TRY(columns_append(scope, columns, input->columns));
    if (!right) return OK;
    TRY(plan_add_input(scope, *out, right));
    return columns_append(scope, columns, right->columns);
}

status plan_values(ctx *cx, arena *scope, field_list fields, plan **out) {
    TRY(new_node(scope, PLAN_VALUES, NULL, out));
    plan *values = *out;
    values->limit = 0;
    for (size_t i = 0; i < fields.count; i++)
        TRY(PUSH(scope, &values->made, new_column(cx, fields.items[i].name, fields.items[i].type)));
    return columns_append(scope, &values->columns, values->made);
}

status plan_empty_row(arena *scope, plan **out) {
    TRY(new_node(scope, PLAN_VALUES, NULL, out));
    (*out)->limit = 1;
    return OK;
}

bool plan_is_empty_row(const plan *node) {
    return node->kind == PLAN_VALUES && node->limit == 1 && node->made.count == 0;
}

status plan_define_as(arena *scope, plan *node, expr *value, column defined) {
    TRY(PUSH(scope, &node->exprs, value));
    TRY(PUSH(scope, &node->made, defined));
    return PUSH(scope, &node->columns, defined);
}

status plan_define(ctx *cx, arena *scope, plan *node, expr *value, column *out) {
    *out = new_column(cx, value->name, value->type);
    return plan_define_as(scope, node, value, *out);
}

status plan_filter(arena *scope, expr *condition, plan **node) {
    if (!condition) return OK;
    TRY(plan_new(scope, PLAN_FILTER, *node, NULL, node));
    (*node)->condition = condition;
    return OK;
}

status plan_project(ctx *cx, arena *scope, expr_list exprs, plan **node) {
    TRY(new_node(scope, PLAN_PROJECT, *node, node));
    column defined;
    for (size_t i = 0; i < exprs.count; i++)
        TRY(plan_define(cx, scope, *node, exprs.items[i], &defined));
    return OK;
}

status column_references(ctx *cx, arena *scope, column_list columns, expr_list *out) {
    for (size_t i = 0; i < columns.count; i++) {
        expr *reference;
        TRY(expr_column(cx, scope, columns.items[i], NOWHERE, &reference));
        TRY(PUSH(scope, out, reference));
    }
    return OK;
}

status plan_pass(ctx *cx, arena *scope, plan *node, column_list columns) {
    TRY(column_references(cx, scope, columns, &node->exprs));
    TRY(columns_append(scope, &node->made, columns));
    return columns_append(scope, &node->columns, columns);
}

status plan_keep(ctx *cx, arena *scope, column_list kept, plan **node) {
    TRY(new_node(scope, PLAN_PROJECT, *node, node));
    return plan_pass(cx, scope, *node, kept);
}

status plan_extend(ctx *cx, arena *scope, expr *value, plan **node, column *out) {
    TRY(plan_keep(cx, scope, (*node)->columns, node));
    return plan_define(cx, scope, *node, value, out);
}

status plan_aggregate(arena *scope, plan **node) {
    return new_node(scope, PLAN_AGGREGATE, *node, node);
}

status plan_group_by(ctx *cx, arena *scope, plan *aggregate, expr *key, column *out) {
    *out = new_column(cx, key->name, key->type);
    TRY(PUSH(scope, &aggregate->keys, key));
    TRY(PUSH(scope, &aggregate->key_columns, *out));
    return PUSH(scope, &aggregate->columns, *out);
}

status plan_distinct(ctx *cx, arena *scope, plan **node) {
    TRY(plan_new(scope, PLAN_AGGREGATE, *node, NULL, node));
    plan *distinct = *node;
    distinct->is_implied = true;
    TRY(column_references(cx, scope, distinct->columns, &distinct->keys));
    return columns_append(scope, &distinct->key_columns, distinct->columns);
}

status plan_stored(ctx *cx, arena *scope, uint64_t source, column_list fields, plan **out) {
    TRY(plan_new(scope, PLAN_STORED, NULL, NULL, out));
    plan *leaf = *out;
    leaf->source = source;
    for (size_t i = 0; i < fields.count; i++) {
        TRY(PUSH(scope, &leaf->made, new_column(cx, fields.items[i].name, fields.items[i].type)));
        TRY(PUSH(scope, &leaf->scan.fields, i));
    }
    return columns_append(scope, &leaf->columns, leaf->made);
}

status plan_join(arena *scope, join_kind kind, plan **left, plan *right) {
    size_t left_width = (*left)->columns.count;
    TRY(plan_new(scope, PLAN_JOIN, *left, right, left));
    (*left)->join = kind;
    if (kind >= JOIN_SEMI) (*left)->columns.count = left_width;
    return OK;
}

status plan_add_key(arena *scope, plan *join, expr *left, expr *right, bool null_safe) {
    TRY(PUSH(scope, &join->keys, left));
    TRY(PUSH(scope, &join->right_keys, right));
    return PUSH(scope, &join->null_safe, null_safe);
}

status plan_copy(arena *scope, const plan *original, plan **out) {
    plan *copy;
    TRY(ALLOCATE(scope, copy, 1));
    *copy = *original;
    TRY(UNSHARE(scope, copy->inputs));
    TRY(UNSHARE(scope, copy->columns));
    TRY(UNSHARE(scope, copy->made));
    TRY(UNSHARE(scope, copy->key_columns));
    TRY(UNSHARE(scope, copy->exprs));
    TRY(UNSHARE(scope, copy->keys));
    TRY(UNSHARE(scope, copy->right_keys));
    TRY(UNSHARE(scope, copy->null_safe));
    TRY(UNSHARE(scope, copy->order));
    TRY(UNSHARE(scope, copy->scan.fields));
    for (size_t i = 0; i < copy->inputs.count; i++)
        TRY(plan_copy(scope, plan_input(copy, i), &copy->inputs.items[i]));
    *out = copy;
    return OK;
}

status plan_visit_exprs(plan *node, expr_visitor visit, void *state) {
    expr_list *lists[] = {&node->exprs, &node->keys, &node->right_keys};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            TRY(visit(state, &lists[list]->items[i]));
    for (size_t i = 0; i < node->order.count; i++)
        TRY(visit(state, &node->order.items[i].key));
    asof_match *asof = &node->asof;
    expr **slots[] = {&node->condition, &asof->left_time,  &asof->right_time, &asof->left_filter,
                      &asof->far_bound, &asof->near_bound, &asof->window_end};
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        if (*slots[i]) TRY(visit(state, slots[i]));
    return OK;
}

typedef struct substitution {
    arena *scope;
    column_list from;
    expr_list to;
} substitution;

static status substitute_in_slot(void *state, expr **slot) {
    const substitution *pairs = state;
    return expr_substitute(pairs->scope, *slot, pairs->from, pairs->to, slot);
}

status plan_substitute(arena *scope, plan *node, column_list from, expr_list to) {
    return plan_visit_exprs(node, substitute_in_slot, &(substitution){scope, from, to});
}

status split_conjuncts(arena *scope, expr *condition, expr_list *out) {
    if (!condition) return OK;
    if (!expr_calls(condition, "and")) return PUSH(scope, out, condition);
    for (size_t i = 0; i < condition->args.count; i++)
        TRY(split_conjuncts(scope, condition->args.items[i], out));
    return OK;
}

status join_conjuncts(ctx *cx, arena *scope, expr_list terms, expr **out) {
    *out = terms.count ? terms.items[0] : NULL;
    return terms.count > 1 ? expr_call_list(cx, scope, "and", terms.items[0]->at, terms, out) : OK;
}
