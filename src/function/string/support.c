#include "function/string/support.h"

status bind_strings_or_binaries(binding *b, size_t first, type *out) {
    size_t count = b->call->args.count;
    bool all_binary = first < count;
    for (size_t i = first; i < count; i++)
        all_binary &= bind_arg(b, i)->type.id == TYPE_BINARY;
    *out = type_of(all_binary ? TYPE_BINARY : TYPE_STRING);
    for (size_t i = first; i < count; i++)
        TRY(bind_cast_arg(b, i, *out));
    return OK;
}

status bind_prepare(binding *b, size_t index, prepare_fn prepare) {
    datum argument;
    TRY(bind_known_arg(b, index, &argument));
    if (argument.is_null) return OK;
    const void *prepared = NULL;
    bool was_quiet = b->cx->quiet;
    b->cx->quiet = true;
    status outcome = prepare(b->cx, b->scope, b->call, argument.bytes, &prepared);
    b->cx->quiet = was_quiet;
    if (outcome == OK) b->call->detail = prepared;
    return status_is_about_data(outcome) ? OK : outcome;
}

status evaluate_rows_with(const invocation *in, void *state, row_function row, vector *out) {
    expr call = *in->call;
    call.detail = state;
    invocation with_state = *in;
    with_state.call = &call;
    return evaluate_rows(&with_state, row, out);
}

status flat_strings(const invocation *in, size_t index, const str **out) {
    vector flat;
    TRY(vector_flatten(&in->cx->scratch, &in->args[index], &flat));
    *out = flat.data;
    return OK;
}

status fail_long_string(ctx *cx, const expr *call) {
    return fail(cx, ERR_LIMIT_EXCEEDED, call->at, "The result of %s would be longer than %d bytes.",
                call->function->name, MAX_VALUE_BYTES);
}

status allocate_result(const invocation *in, size_t size, datum *out, char **bytes) {
    TRY(check_result_size(in, size));
    TRY(ALLOCATE(&in->cx->scratch, *bytes, size));
    out->bytes = (str){*bytes, size};
    return OK;
}

status finish_result(const invocation *in, text *built, datum *out) {
    TRY(check_result_size(in, built->size));
    return text_finish(built, &out->bytes);
}
