/* binding.c: what functions' `bind` steps have in common. */
#include "function/cast.h"
#include "function/evaluate.h"

status expr_call_list(ctx *cx, arena *scope, const char *name, span at, expr_list args, expr **out) {
    expr *call;
    TRY(expr_new(cx, scope, EXPR_CALL, type_of(TYPE_VOID), at, &call));
    call->function = function_find(str_of(name));
    if (!call->function) return fail(cx, ERR_UNRESOLVED_ROUTINE, at, "There is no function `%s`.", name);
    for (size_t i = 0; i < args.count; i++)
        TRY(PUSH(scope, &call->args, args.items[i]));
    TRY(function_bind(cx, scope, call));
    *out = call;
    return OK;
}

void bind_as(binding *b, const expr *replacement) {
    str name = b->call->name;
    *b->call = *replacement;
    b->call->name = name;
    b->call->is_aliased = false;
}

status bind_cast_arg(binding *b, size_t index, type to) {
    return cast_implicit(b->cx, b->scope, bind_arg(b, index), to, &b->call->args.items[index]);
}

status bind_constant_arg(binding *b, size_t index, datum *out) {
    const expr *argument = bind_arg(b, index);
    if (expr_is_constant(argument)) return evaluate_constant(b->cx, b->scope, argument, out);
    return fail(b->cx, ERR_DATATYPE_MISMATCH__NON_FOLDABLE_INPUT, argument->at,
                "Argument %zu of %s must be a constant.", index + 1, b->call->function->name);
}

status bind_fail_arg_type(binding *b, size_t index, const char *wanted) {
    const expr *argument = bind_arg(b, index);
    return fail(b->cx, ERR_DATATYPE_MISMATCH__UNEXPECTED_INPUT_TYPE, b->call->at,
                "Argument %zu of %s must be %s, but %.*s is %s.", index + 1, b->call->function->name, wanted,
                STR_ARGS(argument->name), type_name(b->cx, argument->type));
}

status bind_name_call(binding *b, const char *shown_name, expr_list shown_args) {
    text name = {.scope = b->scope};
    text_format(&name, "%s(%s", shown_name, b->call->distinct ? "DISTINCT " : "");
    for (size_t i = 0; i < shown_args.count; i++) {
        if (i > 0) text_append_word(&name, ", ");
        text_append(&name, shown_args.items[i]->name);
    }
    text_append_char(&name, ')');
    return text_finish(&name, &b->call->name);
}

status bind_name_in_capitals(binding *b) {
    text capitals = {.scope = b->scope};
    str name;
    text_append_upper(&capitals, str_of(b->call->function->name));
    TRY(text_finish(&capitals, &name));
    return bind_name_call(b, name.data, b->call->args);
}

status bind_default_arg(binding *b, size_t index, type_id id, datum value) {
    if (b->call->args.count != index) return OK;
    expr *literal;
    TRY(expr_literal(b->cx, b->scope, type_of(id), value, b->call->at, &literal));
    TRY(PUSH(b->scope, &b->call->args, literal));
    return bind_name_call(b, b->call->function->name, b->call->args);
}

status bind_default_int(binding *b, size_t index, int32_t value) {
    return bind_default_arg(b, index, TYPE_INT, (datum){.integer = value});
}

status bind_default_string(binding *b, size_t index, str value) {
    return bind_default_arg(b, index, TYPE_STRING, (datum){.bytes = value});
}

status bind_known_arg(binding *b, size_t index, datum *out) {
    const expr *argument = bind_arg(b, index);
    bool is_known = expr_never_changes(argument);
    if (is_known) TRY(evaluate_constant_quietly(b->cx, b->scope, argument, out, &is_known));
    if (!is_known) *out = NULL_DATUM;
    return OK;
}

status bind_as_literal(binding *b, type t, datum value) {
    expr *literal;
    TRY(expr_literal(b->cx, b->scope, t, value, b->call->at, &literal));
    bind_as(b, literal);
    return OK;
}
