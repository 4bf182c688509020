/* bind_aggregate_call.c: calls of aggregate and window functions, and the clauses that only they may have. */
#include "function/aggregate/aggregate.h"
#include "plan/bind_window.h"

static status refuse_clause(binder *b, const expr *call, const char *clause_name) {
    return fail(b->cx, ERR_INVALID_SQL_SYNTAX__FUNCTION_WITH_UNSUPPORTED_SYNTAX, call->at, "%s does not take %s.",
                call->function->name, clause_name);
}

static bool takes_null_treatment(const expr *call) {
    if (call->function->kind == FUNCTION_WINDOW) return window_methods_of(call)->takes_null_treatment;
    return call->function->kind == FUNCTION_AGGREGATE && aggregate_methods_of(call)->takes_null_treatment;
}

static status check_clauses(binder *b, const ast_expr *node, const expr *call) {
    const aggregate_methods *methods = call->function->kind == FUNCTION_AGGREGATE ? aggregate_methods_of(call) : NULL;
    if (node->distinct && !methods) return refuse_clause(b, call, "DISTINCT");
    if (node->filter && !methods) return refuse_clause(b, call, "FILTER");
    if (node->within_group.count && !(methods && methods->takes_within_group))
        return refuse_clause(b, call, "WITHIN GROUP");
    if (node->nulls == NULLS_IGNORED && !takes_null_treatment(call)) return refuse_clause(b, call, "IGNORE NULLS");
    bool is_window_function = call->function->kind == FUNCTION_WINDOW;
    if (is_window_function && !node->over)
        return fail(b->cx, ERR_WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE, call->at, "%s needs an OVER clause.",
                    call->function->name);
    if (node->over && call->function->kind == FUNCTION_GENERATOR)
        return fail(b->cx, ERR_UNSUPPORTED_GENERATOR__NESTED_IN_EXPRESSIONS, call->at,
                    "A generator cannot have an OVER clause.");
    if (node->over && !is_window_function && !methods)
        return fail(b->cx, ERR_UNSUPPORTED_EXPR_FOR_WINDOW, call->at,
                    "%s is neither an aggregate nor a window function.", call->function->name);
    return OK;
}

/* Spark names first_value and last_value after first and last once they say what to do with NULLs. */
static void drop_synonym(expr *call) {
    if (expr_calls(call, "first_value")) call->function = function_find(STR("first"));
    if (expr_calls(call, "last_value")) call->function = function_find(STR("last"));
}

static status bind_arguments(binder *b, const clause *in, const ast_expr *node, expr *call) {
    const ast_expr *only = node->args.count == 1 ? node->args.items[0] : NULL;
    bool counts_rows = only && only->kind == AST_STAR && expr_calls(call, "count") && !node->distinct;
    if (!counts_rows || only->args.count > 0) return bind_call_arguments(b, in, node, call);
    if (only->parts.count > 0)
        return fail(b->cx, ERR_INVALID_USAGE_OF_STAR_WITH_TABLE_IDENTIFIER_IN_COUNT, node->at,
                    "Write count(*), or list the table's columns.");
    expr *one;
    TRY(expr_literal(b->cx, b->scope, type_of(TYPE_INT), (datum){.integer = 1}, only->at, &one));
    return PUSH(b->scope, &call->args, one);
}

static status bind_filter(binder *b, const clause *in, const ast_expr *node, expr *call) {
    expr *condition;
    TRY(bind_expression(b, in, node, &condition));
    if (!expr_is_deterministic(condition))
        return fail(b->cx, ERR_INVALID_AGGREGATE_FILTER__NON_DETERMINISTIC, node->at, "FILTER must be deterministic.");
    if (condition->type.id != TYPE_BOOLEAN)
        return fail(b->cx, ERR_INVALID_AGGREGATE_FILTER__NOT_BOOLEAN, node->at, "FILTER must be BOOLEAN, not %s.",
                    type_name(b->cx, condition->type));
    if (find_function_kind(condition, FUNCTION_AGGREGATE))
        return fail(b->cx, ERR_INVALID_AGGREGATE_FILTER__CONTAINS_AGGREGATE, node->at,
                    "FILTER cannot hold an aggregate.");
    if (find_expr_kind(condition, EXPR_WINDOW))
        return fail(b->cx, ERR_INVALID_AGGREGATE_FILTER__CONTAINS_WINDOW_FUNCTION, node->at,
                    "FILTER cannot hold a window function.");
    call->filter = condition;
    return str_format(b->scope, &call->name, "%.*s FILTER (WHERE %.*s)", STR_ARGS(call->name),
                      STR_ARGS(condition->name));
}

static status check_operands(binder *b, const expr *call) {
    for (size_t i = 0; i < aggregate_operand_count(call); i++) {
        const expr *operand = *expr_child(call, i);
        if (find_function_kind(operand, FUNCTION_AGGREGATE))
            return fail(b->cx, ERR_NESTED_AGGREGATE_FUNCTION, operand->at,
                        "An aggregate cannot hold another. Compute the inner one in a subquery.");
        if (find_expr_kind(operand, EXPR_WINDOW))
            return fail(b->cx, ERR__LEGACY_ERROR_TEMP_1031, operand->at,
                        "An aggregate cannot hold a window function. Compute it in a subquery.");
        if (!expr_is_deterministic(operand))
            return fail(b->cx, ERR_AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION, operand->at,
                        "An aggregate's arguments must be deterministic. Compute this one in a subquery.");
    }
    return OK;
}

static void use_window_order(const expr *window, expr *call) {
    const function *stand_in = aggregate_methods_of(call)->when_ordered;
    if (!stand_in || window->order.count == 0 || window->order.items[0].descending) return;
    const expr *time = call->args.items[1], *key = window->order.items[0].key;
    bool is_widened = expr_calls(time, "cast") && (type_is_integral(key->type) || key->type.id == TYPE_DATE) &&
                      time->type.id == (key->type.id == TYPE_DATE ? TYPE_TIMESTAMP_NTZ : TYPE_BIGINT);
    if (expr_equal(is_widened ? time->args.items[0] : time, key)) call->function = stand_in;
}

status bind_aggregate_call(binder *b, const clause *in, const ast_expr *node, expr *call, expr **out) {
    TRY(check_clauses(b, node, call));
    call->distinct = node->distinct;
    bool is_aggregate = call->function->kind == FUNCTION_AGGREGATE;
    call->ignore_nulls = node->nulls == NULLS_IGNORED;
    if (is_aggregate && node->nulls == NULLS_UNSTATED) call->ignore_nulls = aggregate_methods_of(call)->ignores_nulls;
    if (node->nulls != NULLS_UNSTATED) drop_synonym(call);
    TRY(bind_arguments(b, in, node, call));
    TRY(bind_order_keys(b, in, node->within_group, &call->order));
    TRY(function_bind(b->cx, b->scope, call));
    if (node->filter) TRY(bind_filter(b, in, node->filter, call));
    *out = call;
    if (node->over) TRY(bind_over(b, in, node->over, call, out));
    if (node->over && is_aggregate) use_window_order(*out, call);
    if (expr_uses_any(*out, in->lambda_parameters))
        return fail_unsupported(b->cx, node->at, "an aggregate or window function of a lambda's parameter");
    return is_aggregate && !node->over ? check_operands(b, call) : OK;
}
