/* listagg.c: joins strings, optionally in an order of their own. */
#include "base/pacing.h"
#include "function/aggregate/ordered_rows.h"
#include "function/aggregate/parameters.h"
#include "function/string/support.h"

static bool is_ordered(const expr *call) {
    return call->order.count > 0;
}

typedef struct joined_strings {
    text bytes;
    bool has_any;
} joined_strings;

/* Strings that need no sorting are joined as they come. */
typedef struct joining {
    joined_strings joined;
    ordered_rows rows;
} joining;

static str delimiter_of(const expr *call) {
    return *(const str *)call->detail;
}

static inline status append_string(arena *scope, str delimiter, joined_strings *joined, str next) {
    if (!joined->has_any) delimiter.size = 0;
    joined->has_any = true;
    joined->bytes.scope = scope;
    char *room = text_extend(&joined->bytes, delimiter.size + next.size);
    if (room) put_bytes(put_bytes(room, delimiter), next);
    return allocated(room);
}

static inline status join_string(const aggregation *in, arena *scope, joined_strings *joined, str next) {
    str delimiter = delimiter_of(in->call);
    size_t size = joined->bytes.size + delimiter.size + next.size;
    return size > MAX_VALUE_BYTES ? fail_long_string(in->cx, in->call) : append_string(scope, delimiter, joined, next);
}

static status hold_row(const aggregation *in, const aggregate_rows *rows, size_t row, datum *operands, joining *state) {
    for (size_t i = 0; i < aggregate_operand_count(in->call); i++)
        TRY(vector_get(&in->cx->scratch, &rows->operands[i], row, &operands[i]));
    return ordered_rows_add(in, &state->rows, &(aggregate_row){operands, rows->position + row});
}

static status add_strings(const aggregation *in, void *states, const aggregate_rows *rows) {
    datum *operands;
    TRY(ALLOCATE(&in->cx->scratch, operands, aggregate_operand_count(in->call)));
    for (size_t row = 0; row < rows->count; row++) {
        if (is_skipped(rows, row) || vector_is_null(rows->operands, row)) continue;
        joining *state = (joining *)states + group_of(rows, row);
        TRY(is_ordered(in->call) ? hold_row(in, rows, row, operands, state)
                                 : join_string(in, in->scope, &state->joined, vector_str(rows->operands, row)));
    }
    return OK;
}

static status finish_joining(const aggregation *in, void *state, datum *out) {
    joining *all = state;
    joined_strings joined = all->joined;
    TRY(ordered_rows_sort(in, &all->rows));
    for (size_t i = 0; i < all->rows.count; i++) {
        TRY(check_interrupt_at(in->cx, i));
        TRY(join_string(in, &in->cx->scratch, &joined, ordered_operand(&all->rows, i, 0)->bytes));
    }
    *out = (datum){.bytes = {joined.bytes.data, joined.bytes.size}, .is_null = !joined.has_any};
    return OK;
}

/* The archived form is a list of rows in either case. What is joined already makes one row. */
static void archive_joining(archive *a, const expr *call, void *state) {
    joining *all = state;
    if (is_ordered(call)) {
        archive_ordered_rows(a, call, &all->rows);
        return;
    }
    held_value whole = {.value.bytes = {all->joined.bytes.data, all->joined.bytes.size}};
    ordered_rows parts = {.made.items = &(ordered_row){&whole}, .count = all->joined.has_any};
    archive_ordered_rows(a, call, &parts);
    for (size_t i = 0; a->loads_into && i < parts.count && a->outcome == OK; i++)
        a->outcome =
            append_string(a->loads_into, delimiter_of(call), &all->joined, ordered_operand(&parts, i, 0)->bytes);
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

static const aggregate_methods listagg_methods = {.state_size = sizeof(joining),
                                                  .archive = archive_joining,
                                                  .update = add_strings,
                                                  .finish = finish_joining,
                                                  .needs_whole_partition = is_ordered,
                                                  .takes_within_group = true};

#define LISTAGG(name)                                                                                                  \
    AGGREGATE(name, listagg_methods), .signature = "(expr STRING|BINARY, delimiter STRING|BINARY?) -> expr",           \
                                      .flags = FN_ANY_FORM, .bind = bind_listagg

const function listagg_functions[] = {
    {LISTAGG("listagg"), .doc = "The values that are not NULL, joined in input order or that of WITHIN GROUP.",
     .example = "listagg(id, '-') WITHIN GROUP (ORDER BY id DESC) FROM range(3)", .result = "2-1-0"},
    {LISTAGG("string_agg"), .doc = "The same as listagg.", .example = "string_agg(id, ',') FROM range(3)",
     .result = "0,1,2"},
    {0},
};
