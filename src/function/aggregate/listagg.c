/* listagg.c: joins strings, optionally in an order of their own. */
#include "base/pacing.h"
#include "function/aggregate/ordered_rows.h"
#include "function/aggregate/parameters.h"

static status add_string(const aggregation *in, void *state, const aggregate_row *row) {
    return row->operands[0].is_null ? OK : ordered_rows_add(in, state, row);
}

/* The call's detail is the delimiter. */
static status join_strings(const aggregation *in, void *state, datum *out) {
    ordered_rows *rows = state;
    const str *delimiter = in->call->detail;
    out->is_null = rows->count == 0;
    TRY(ordered_rows_sort(in, rows));
    text joined = {.scope = &in->cx->scratch};
    for (size_t i = 0; i < rows->count; i++) {
        TRY(check_interrupt_at(in->cx, i));
        if (i > 0) text_append(&joined, *delimiter);
        text_append(&joined, rows->items[i].operands->bytes);
        if (joined.size > MAX_VALUE_BYTES)
            return fail(in->cx, ERR_LIMIT_EXCEEDED, in->call->at, "A string cannot be longer than %d bytes.",
                        MAX_VALUE_BYTES);
    }
    return text_finish(&joined, &out->bytes);
}

static bool is_ordered(const expr *call) {
    return call->order.count > 0;
}

static status check_distinct_order(binding *b) {
    const expr *call = b->call, *value = bind_arg(b, 0);
    if (!call->distinct || !is_ordered(call)) return OK;
    const expr *key = call->order.items[0].key;
    bool is_cast_of_key = expr_calls(value, "cast") && expr_equal(value->args.items[0], key);
    if (call->order.count > 1 || !(is_cast_of_key || expr_equal(value, key)))
        return fail(b->cx, ERR_INVALID_WITHIN_GROUP_EXPRESSION__MISMATCH_WITH_DISTINCT_INPUT, key->at,
                    "With DISTINCT, %s can only be ordered by the value that it joins.", call->function->name);
    if (is_cast_of_key && (type_is_floating(key->type) || key->type.id == TYPE_TIMESTAMP))
        return fail(b->cx, ERR_INVALID_WITHIN_GROUP_EXPRESSION__MISMATCH_WITH_DISTINCT_INPUT_UNSAFE_CAST, key->at,
                    "Values of type %s and their strings are not distinct in the same way.",
                    type_name(b->cx, key->type));
    return OK;
}

static status bind_delimiter(binding *b) {
    datum value;
    str *delimiter;
    TRY(bind_constant_arg(b, 1, &value));
    if (!value.is_null && bind_arg(b, 1)->type.id != b->call->type.id)
        return fail(b->cx, ERR_DATATYPE_MISMATCH__DATA_DIFF_TYPES, b->call->at,
                    "The values and the delimiter must both be STRING, or both BINARY.");
    TRY(NEW(b->scope, delimiter, 1));
    if (!value.is_null) *delimiter = value.bytes;
    b->call->detail = delimiter;
    return OK;
}

static status bind_listagg(binding *b) {
    expr *call = b->call;
    TRY(bind_default_arg(b, 1, TYPE_VOID, NULL_DATUM));
    TRY(bind_delimiter(b));
    TRY(check_distinct_order(b));
    if (!is_ordered(call)) return OK;
    TRY(bind_name_call(b, "listagg", call->args));
    text name = {.scope = b->scope};
    text_format(&name, "%.*s WITHIN GROUP (", STR_ARGS(call->name));
    write_order_by(&name, call->order);
    text_append_char(&name, ')');
    return text_finish(&name, &call->name);
}

static const aggregate_methods listagg_methods = {.state_size = sizeof(ordered_rows),
                                                  .archive = archive_ordered_rows,
                                                  .add = add_string,
                                                  .finish = join_strings,
                                                  .needs_whole_partition = is_ordered,
                                                  .takes_within_group = true};

#define LISTAGG(name)                                                                                                  \
    AGGREGATE(name, listagg_methods), .signature = "(expr STRING|BINARY, delimiter STRING|BINARY?) -> expr",           \
                                      .bind = bind_listagg

const function listagg_functions[] = {
    {LISTAGG("listagg"), .doc = "The values that are not NULL, joined in input order or that of WITHIN GROUP.",
     .example = "listagg(id, '-') WITHIN GROUP (ORDER BY id DESC) FROM range(3)", .result = "2-1-0"},
    {LISTAGG("string_agg"), .doc = "The same as listagg.", .example = "string_agg(id, ',') FROM range(3)",
     .result = "0,1,2"},
    {0},
};
