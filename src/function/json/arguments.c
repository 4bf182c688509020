#include "function/json/arguments.h"

#include "function/format_arguments.h"

status bind_require_type(binding *b, size_t index, type_id id) {
    type_id given = bind_arg(b, index)->type.id;
    if (given != id && given != TYPE_VOID) return bind_fail_arg_type(b, index, type_name(b->cx, type_of(id)));
    return bind_cast_arg(b, index, type_of(id));
}

status bind_path_arg(binding *b, size_t index, path_dialect dialect) {
    const expr *argument = bind_arg(b, index);
    if (argument->kind != EXPR_LITERAL || argument->value.is_null) return OK;
    json_path *path;
    bool is_valid;
    TRY(NEW(b->scope, path, 1));
    TRY(json_path_parse(b->scope, argument->value.bytes, dialect, path, &is_valid));
    if (is_valid) b->call->detail = path;
    return OK;
}

status path_of_call(const invocation *in, str written, path_dialect dialect, json_path *out, bool *is_valid) {
    if (!in->call->detail) return json_path_parse(&in->cx->scratch, written, dialect, out, is_valid);
    *out = *(const json_path *)in->call->detail;
    *is_valid = true;
    return OK;
}

status bind_require_document_type(binding *b, type t) {
    if (type_is_nested(t) || t.id == TYPE_VARIANT) return OK;
    return fail(b->cx, ERR_DATATYPE_MISMATCH__INVALID_JSON_SCHEMA, b->call->at,
                "%s works on a struct, an array, a map or a variant, not on %s.", b->call->function->name,
                type_name(b->cx, t));
}

status bind_json_options(binding *b, size_t index, pattern_use use) {
    option_source given = {b->cx, b->scope, b->call->at};
    json_options *options;
    TRY(bind_name_call(b, b->call->function->name, EXPR_LIST(bind_arg(b, 0))));
    TRY(bind_options_arg(b, index, &given.list));
    TRY(NEW(b->scope, options, 1));
    b->call->detail = options;
    str mode = json_option_value(&given, "mode", "");
    if (use == PATTERN_FOR_PARSING && str_is(mode, "DROPMALFORMED"))
        return fail(b->cx, ERR_PARSE_MODE_UNSUPPORTED, b->call->at, "The mode must be PERMISSIVE or FAILFAST.");
    options->fails_fast = str_is(mode, "FAILFAST");
    return json_options_read(&given, use, b->call->zone, options);
}

status json_index_for_call(const invocation *in, json_index *out) {
    size_t longest = JSON_RUN_BYTES;
    for (size_t row = 0; row < in->count; row++)
        longest = size_max(longest, vector_str(in->args, row).size);
    return json_index_create(&in->cx->scratch, in->cx->settings->isa, longest, out);
}

void json_list_rows_from(const invocation *in, size_t row, json_index *index) {
    str run = vector_str(in->args, row);
    while (++row < in->count) {
        str next = vector_str(in->args, row);
        if (next.size == 0) continue;
        if (next.data != run.data + run.size || run.size + next.size > JSON_RUN_BYTES) break;
        run.size += next.size;
    }
    json_index_list_run(index, run);
}
