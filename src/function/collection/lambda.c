#include "function/collection/lambda.h"

#include "function/cast.h"

status expr_lambda(ctx *cx, arena *scope, column_list parameters, expr *body, expr **out) {
    expr *lambda;
    TRY(expr_new(cx, scope, EXPR_LAMBDA, body->type, body->at, &lambda));
    TRY(PUSH(scope, &lambda->args, body));
    lambda->parameters = parameters;
    text name = {.scope = scope};
    text_format(&name, "lambdafunction(%.*s", STR_ARGS(body->name));
    for (size_t i = 0; i < parameters.count; i++)
        text_append_word(&name, ", " LAMBDA_PARAMETER_NAME);
    text_append_char(&name, ')');
    *out = lambda;
    return text_finish(&name, &lambda->name);
}

status bind_cast_lambda(binding *b, size_t index, type to) {
    expr *lambda = bind_arg(b, index), *body;
    TRY(cast_implicit(b->cx, b->scope, lambda->args.items[0], to, &body));
    return expr_lambda(b->cx, b->scope, lambda->parameters, body, &b->call->args.items[index]);
}

status add_element_types(binding *b, size_t index, type_id collection, field_list *out) {
    type given = bind_arg(b, index)->type;
    if (given.id != collection) return bind_fail_arg_type(b, index, collection == TYPE_MAP ? "MAP" : "ARRAY");
    for (size_t i = 0; i < given.field_count; i++)
        TRY(PUSH(b->scope, out, (field){.type = type_child(given, i)}));
    return OK;
}

/* `columns` are the lambda's parameters, then the columns of the call's rows that it reads. */
static status apply_to_part(const invocation *in, const expr *lambda, column_list columns, const vector *arguments,
                            size_t start, const frame *owners, vector *out) {
    arena *scope = &in->cx->scratch;
    batch rows;
    TRY(batch_new(scope, columns.count, owners->count, &rows));
    for (size_t i = 0; i < lambda->parameters.count; i++)
        TRY(vector_slice(scope, &arguments[i], start, rows.count, &rows.columns[i]));
    for (size_t i = lambda->parameters.count; i < columns.count; i++) {
        expr *reference;
        TRY(expr_column(in->cx, scope, columns.items[i], lambda->at, &reference));
        TRY(evaluate(in->cx, reference, owners, &rows.columns[i]));
    }
    frame input = frame_of(&rows, columns);
    return evaluate(in->cx, lambda->args.items[0], &input, out);
}

status lambda_apply(const invocation *in, const expr *lambda, const vector *arguments, const uint32_t *owners,
                    size_t count, vector *out) {
    arena *scope = &in->cx->scratch;
    if (count == 0) return vector_new(scope, lambda->type, 0, out);
    column_list columns = {0};
    TRY(columns_append(scope, &columns, lambda->parameters));
    TRY(expr_collect_columns(scope, lambda, &columns));
    size_t part_count = divide_up(count, MAX_BATCH_ROWS);
    vector *parts;
    TRY(ALLOCATE(scope, parts, part_count));
    for (size_t i = 0; i < part_count; i++) {
        size_t start = i * MAX_BATCH_ROWS;
        frame owning = {.count = size_min(MAX_BATCH_ROWS, count - start)};
        TRY(check_interrupt(in->cx));
        if (owners) TRY(frame_narrow(in->cx, in->input, owners + start, owning.count, &owning));
        TRY(apply_to_part(in, lambda, columns, arguments, start, &owning, &parts[i]));
    }
    return vectors_concatenate(in->cx, parts, part_count, out);
}

status evaluate_packed_list(const invocation *in, size_t index, vector *out) {
    TRY(evaluate_flat(in->cx, in->call->args.items[index], in->input, out));
    return list_pack(in->cx, out, out);
}

status lambda_apply_to_list(const invocation *in, const expr *lambda, const vector *arguments, const vector *packed,
                            vector *out) {
    const list_range *ranges = packed->data;
    size_t count = packed->count ? ranges[packed->count - 1].start + ranges[packed->count - 1].count : 0;
    if (expr_uses_only(lambda, (column_list){0})) return lambda_apply(in, lambda, arguments, NULL, count, out);
    uint32_t *owners;
    TRY(ALLOCATE(&in->cx->scratch, owners, count));
    for (uint32_t row = 0; row < packed->count; row++) {
        uint32_t *restrict owned = owners + ranges[row].start;
        for (uint32_t i = 0, size = ranges[row].count; i < size; i++)
            owned[i] = row;
    }
    return lambda_apply(in, lambda, arguments, owners, count, out);
}
