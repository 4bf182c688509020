/* bind_window.c: window expressions, and the plan nodes that compute them. */
#include "plan/bind_window.h"

#include "function/aggregate/parameters.h"

static status find_definition(binder *b, const clause *in, const ast_window *use, const ast_window **out) {
    *out = NULL;
    for (size_t i = 0; in->windows && i < in->windows->count; i++) {
        const ast_window *defined = in->windows->items[i];
        if (!names_match(b, use->reference, defined->name)) continue;
        if (*out)
            return fail(b->cx, ERR_INVALID_SQL_SYNTAX__REPETITIVE_WINDOW_DEFINITION, defined->at,
                        "The window `%.*s` is defined twice.", STR_ARGS(defined->name));
        *out = defined;
    }
    if (*out) return OK;
    status code =
        use->name.size ? ERR_INVALID_SQL_SYNTAX__UNRESOLVED_WINDOW_REFERENCE : ERR_MISSING_WINDOW_SPECIFICATION;
    return fail(b->cx, code, use->at, "No WINDOW clause defines `%.*s`.", STR_ARGS(use->reference));
}

static status resolve_window(binder *b, const clause *in, const ast_window **over) {
    enum { MOST_REFERENCES = 2 };
    for (int followed = 0; (*over)->reference.size; followed++) {
        if (followed == MOST_REFERENCES)
            return fail(b->cx, ERR_INVALID_SQL_SYNTAX__INVALID_WINDOW_REFERENCE, (*over)->at,
                        "A window can only be named after one that is written out.");
        TRY(find_definition(b, in, *over, over));
    }
    return OK;
}

static status bind_partition(binder *b, const clause *in, const ast_window *over, expr *window, text *name) {
    for (size_t i = 0; i < over->partition.count; i++) {
        expr *key;
        TRY(bind_expression(b, in, over->partition.items[i], &key));
        if (!type_is_orderable(key->type))
            return fail(b->cx, ERR_EXPRESSION_TYPE_IS_NOT_ORDERABLE, key->at,
                        "A window cannot be partitioned by values of type %s.", type_name(b->cx, key->type));
        TRY(PUSH(b->scope, &window->args, key));
        text_format(name, "%s%.*s", i == 0 ? "PARTITION BY " : ", ", STR_ARGS(key->name));
    }
    if (over->partition.count > 0) text_append_char(name, ' ');
    return OK;
}

status bind_over(binder *b, const clause *in, const ast_window *over, expr *call, expr **out) {
    if (call->distinct)
        return fail(b->cx, ERR_DISTINCT_WINDOW_FUNCTION_UNSUPPORTED, call->at, "DISTINCT cannot be used with OVER.");
    TRY(resolve_window(b, in, &over));
    expr *window, *no_bound;
    TRY(expr_new(b->cx, b->scope, EXPR_WINDOW, call->type, call->at, &window));
    TRY(expr_literal(b->cx, b->scope, type_of(TYPE_VOID), NULL_DATUM, over->at, &no_bound));
    call->kind = EXPR_WINDOW;
    for (size_t i = 0; i < WINDOW_ARGUMENT_COUNT; i++)
        TRY(PUSH(b->scope, &window->args, i == WINDOW_CALL ? call : no_bound));

    text name = {.scope = b->scope};
    text_format(&name, "%.*s OVER (", STR_ARGS(call->name));
    TRY(bind_partition(b, in, over, window, &name));
    TRY(bind_order_keys(b, in, over->order, &window->order));
    write_order_by(&name, window->order);
    if (window->order.count > 0) text_append_char(&name, ' ');
    TRY(bind_frame(b, in, over, window, &name));
    text_append_char(&name, ')');
    *out = window;
    return text_finish(&name, &window->name);
}

typedef struct lifter {
    binder *b;
    plan *base, **top; /* the window nodes made so far lie between these */
    expr_list windows; /* those computed so far, and their results */
    column_list results;
    position_index index;
} lifter;

static expr_list partition_keys(const expr *window) {
    return (expr_list){window->args.items + WINDOW_ARGUMENT_COUNT, window->args.count - WINDOW_ARGUMENT_COUNT};
}

static bool can_compute(const plan *node, const expr *window) {
    expr_list keys = partition_keys(window);
    if (keys.count != node->keys.count || window->order.count != node->order.count) return false;
    for (size_t i = 0; i < keys.count; i++)
        if (!expr_equal(keys.items[i], node->keys.items[i])) return false;
    for (size_t i = 0; i < node->order.count; i++) {
        sort_key wanted = window->order.items[i], given = node->order.items[i];
        if (wanted.descending != given.descending || wanted.nulls_first != given.nulls_first) return false;
        if (!expr_equal(wanted.key, given.key)) return false;
    }
    return expr_uses_only(window, plan_input(node, 0)->columns);
}

static status find_node(const lifter *lifting, const expr *window, plan **out) {
    for (*out = *lifting->top; *out != lifting->base; *out = plan_input(*out, 0))
        if (can_compute(*out, window)) return OK;
    TRY(plan_new(lifting->b->scope, PLAN_WINDOW, *lifting->top, NULL, out));
    (*out)->keys = partition_keys(window);
    (*out)->order = window->order;
    *lifting->top = *out;
    return check_plan_size(lifting->b, *out, window->at);
}

static status define_window(const lifter *lifting, const expr *window, column *out) {
    binder *b = lifting->b;
    plan *node;
    expr *call;
    TRY(find_node(lifting, window, &node));
    TRY(expr_clone(b->scope, window, &call));
    call->args.count = WINDOW_ARGUMENT_COUNT;
    call->order = (sort_key_list){0};
    TRY(plan_define(b->cx, b->scope, node, call, out));
    for (plan *above = *lifting->top; above != node; above = plan_input(above, 0))
        TRY(PUSH(b->scope, &above->columns, *out));
    return OK;
}

static status find_or_define(lifter *lifting, expr *window, column *out) {
    arena *scope = lifting->b->scope;
    for (size_t i = first_position(&lifting->index, expr_hash(window)); i < lifting->windows.count;
         i = next_position(&lifting->index, i)) {
        *out = lifting->results.items[i];
        if (expr_equal(lifting->windows.items[i], window)) return OK;
    }
    TRY(define_window(lifting, window, out));
    TRY(PUSH(scope, &lifting->windows, window));
    TRY(PUSH(scope, &lifting->results, *out));
    return index_exprs(scope, lifting->windows, &lifting->index);
}

static status lift_window(void *state, expr *e, expr **replacement) {
    lifter *lifting = state;
    binder *b = lifting->b;
    if (e->kind != EXPR_WINDOW || e->function) return OK;
    expr *window;
    TRY(expr_clone(b->scope, e, &window));
    for (size_t i = 0; i < expr_child_count(window); i++)
        TRY(expr_rewrite(b->scope, *expr_child(window, i), lift_window, state, expr_child(window, i)));
    column result;
    TRY(find_or_define(lifting, window, &result));
    TRY(expr_column(b->cx, b->scope, (column){result.id, e->name, result.type}, e->at, replacement));
    (*replacement)->is_aliased = e->is_aliased;
    return OK;
}

status lift_windows(binder *b, slot_list slots, plan **node) {
    lifter lifting = {b, *node, node};
    for (size_t i = 0; i < slots.count; i++)
        TRY(expr_rewrite(b->scope, *slots.items[i], lift_window, &lifting, slots.items[i]));
    return OK;
}
