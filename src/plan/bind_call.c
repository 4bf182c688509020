/* bind_call.c: finds a call's function, and binds its arguments, lambdas among them. */
#include "function/collection/lambda.h"
#include "function/misc/unsupported.h"
#include "function/temporal/windows.h"
#include "plan/binder.h"

static status bind_operand(binder *b, const clause *in, ast_expr *node, expr **out) {
    expr_list bound = {0};
    TRY(bind_operands(b, in, (ast_expr_list){.items = &node, .count = 1}, &bound));
    if (bound.count != 1) return fail(b->cx, ERR_INVALID_USAGE_OF_STAR_OR_REGEX, node->at, "* cannot be used here.");
    *out = bound.items[0];
    return OK;
}

static status bind_lambda_body(binder *b, const clause *in, const ast_expr *node, column_list parameters, expr **out) {
    if (parameters.count != node->parts.count)
        return fail(b->cx, ERR_INVALID_LAMBDA_FUNCTION_CALL__NUM_ARGS_MISMATCH, node->at,
                    "This lambda must take %zu arguments.", parameters.count);
    for (size_t i = 0; i < parameters.count; i++) {
        parameters.items[i].name = node->parts.items[i];
        for (size_t earlier = 0; earlier < i; earlier++)
            if (names_match(b, node->parts.items[i], node->parts.items[earlier]))
                return fail(b->cx, ERR_INVALID_LAMBDA_FUNCTION_CALL__DUPLICATE_ARG_NAMES, node->at,
                            "A lambda's arguments need different names.");
    }
    clause inner = *in;
    inner.lambda_parameters = (column_list){0};
    TRY(columns_append(b->scope, &inner.lambda_parameters, in->lambda_parameters));
    TRY(columns_append(b->scope, &inner.lambda_parameters, parameters));
    return bind_operand(b, &inner, node->args.items[0], out);
}

/* Where a function wants a lambda, any other expression stands for one that ignores its parameters. */
static status bind_lambda(binder *b, const clause *in, const ast_expr *node, expr *call, size_t index) {
    field_list types = {0};
    TRY(call->function->lambda_types(&(binding){b->cx, b->scope, call}, index, &types));
    if (types.count == 0 && node->kind != AST_LAMBDA) return OK;
    if (types.count == 0)
        return fail(b->cx, ERR_INVALID_LAMBDA_FUNCTION_CALL__PARAMETER_DOES_NOT_ACCEPT_LAMBDA_FUNCTION, node->at,
                    "Argument %zu of %s cannot be a lambda.", index + 1, call->function->name);
    column_list parameters = {0};
    for (size_t i = 0; i < types.count; i++)
        TRY(PUSH(b->scope, &parameters, new_column(b->cx, types.items[i].name, types.items[i].type)));
    expr *body = call->args.items[index];
    if (node->kind == AST_LAMBDA) TRY(bind_lambda_body(b, in, node, parameters, &body));
    return expr_lambda(b->cx, b->scope, parameters, body, &call->args.items[index]);
}

/* Lambdas come last, since their parameters' types follow from the other arguments. Until then, each has a
 * placeholder that tells only how many parameters were written. */
static status bind_higher_order_arguments(binder *b, const clause *in, const ast_expr *node, expr *call) {
    for (size_t i = 0; i < node->args.count; i++) {
        ast_expr *written = node->args.items[i];
        expr *argument;
        if (written->kind == AST_LAMBDA) {
            TRY(expr_new(b->cx, b->scope, EXPR_LAMBDA, type_of(TYPE_VOID), written->at, &argument));
            argument->parameters.count = written->parts.count;
        } else {
            TRY(bind_operand(b, in, written, &argument));
        }
        TRY(PUSH(b->scope, &call->args, argument));
    }
    for (size_t i = 0; i < node->args.count; i++)
        TRY(bind_lambda(b, in, node->args.items[i], call, i));
    return OK;
}

status bind_call_arguments(binder *b, const clause *in, const ast_expr *node, expr *call) {
    if (call->function->lambda_types) return bind_higher_order_arguments(b, in, node, call);
    TRY(bind_operands(b, in, node->args, &call->args));
    str *names;
    bool any_named = call->args.count == 0 && call->function->kind == FUNCTION_GENERATOR &&
                     !strstr(call->function->signature, "..."); /* Spark then reports the parameter by its name */
    TRY(NEW(b->scope, names, size_max(call->args.count, node->args.count)));
    for (size_t i = 0; i < node->args.count; i++) {
        names[i] = node->args.items[i]->argument_name;
        any_named |= names[i].size > 0;
    }
    return any_named ? function_place_arguments(b->cx, b->scope, call, names) : OK;
}

status bind_call(binder *b, const clause *in, const ast_expr *node, expr **out) {
    const function *called = function_find(node->name);
    if (!called || ((called->flags & FN_INTERNAL) && !node->is_syntax && !b->sees_internal_functions))
        return fail_unknown_function(b->cx, node->at, node->name);
    expr *call;
    TRY(expr_new(b->cx, b->scope, EXPR_CALL, type_of(TYPE_VOID), node->at, &call));
    call->function = called;
    call->is_syntax = node->is_syntax;
    bool has_clauses =
        node->over || node->distinct || node->filter || node->within_group.count || node->nulls != NULLS_UNSTATED;
    if (has_clauses || called->kind == FUNCTION_AGGREGATE || called->kind == FUNCTION_WINDOW)
        return bind_aggregate_call(b, in, node, call, out);
    TRY(bind_call_arguments(b, in, node, call));
    *out = call;
    TRY(function_bind(b->cx, b->scope, call));
    return is_time_window_call(call) ? bind_time_window_call(b, in, call, out) : OK;
}
