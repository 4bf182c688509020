/* map.c: maps to and from arrays and text. */
#include "function/coercion.h"
#include "function/collection/element_set.h"
#include "function/collection/element_type.h"
#include "function/collection/lambda.h"

/* The call's variant is the child: 0 for the keys, 1 for the values. */
static status bind_child(binding *b) {
    return type_array(b->scope, type_child(bind_arg(b, 0)->type, (size_t)b->call->variant), &b->call->type);
}

static status get_child(const invocation *in, vector *out) {
    return list_with_children(in->cx, in->call->type, in->args, &in->args->children[in->call->variant], out);
}

static status bind_entries(binding *b) {
    type map = bind_arg(b, 0)->type;
    field_list fields = {0};
    TRY(PUSH(b->scope, &fields, (field){STR("key"), type_child(map, 0)}));
    TRY(PUSH(b->scope, &fields, (field){STR("value"), type_child(map, 1)}));
    return type_array(b->scope, type_struct(fields), &b->call->type);
}

static status get_entries(const invocation *in, vector *out) {
    const vector *children = in->args->children;
    vector entries;
    TRY(struct_of_fields(in->cx, type_child(in->call->type, 0), children, children->count, &entries));
    return list_with_children(in->cx, in->call->type, in->args, &entries, out);
}

static status bind_from_arrays(binding *b) {
    return bind_map_result(b, type_child(bind_arg(b, 0)->type, 0), type_child(bind_arg(b, 1)->type, 0));
}

static status from_arrays(const invocation *in, vector *out) {
    for (size_t row = 0; row < in->count; row++)
        if (!invocation_skips(in, row) && list_at(&in->args[0], row).count != list_at(&in->args[1], row).count)
            return fail(in->cx, ERR_INVALID_PARAMETER_VALUE__LENGTH, in->call->at,
                        "map_from_arrays needs as many values as keys.");
    vector shape, children[2];
    TRY(lists_zip(in, in->args, 2, &shape, children));
    TRY(list_with_children(in->cx, in->call->type, &shape, children, out));
    return map_check_keys(in, out);
}

static status bind_from_entries(binding *b) {
    type entry = type_child(bind_arg(b, 0)->type, 0);
    if (entry.id != TYPE_STRUCT || entry.field_count != 2)
        return bind_fail_arg_type(b, 0, "an array of structs of two fields");
    return bind_map_result(b, type_child(entry, 0), type_child(entry, 1));
}

static status from_entries(const invocation *in, vector *out) {
    vector shape = in->args[0];
    TRY(rows_with_nulls(in->cx, in->args, (const uint8_t **)&shape.nulls));
    TRY(list_with_children(in->cx, in->call->type, &shape, shape.children->children, out));
    return map_check_keys(in, out);
}

static status bind_concat(binding *b) {
    expr_list maps = b->call->args;
    if (maps.count == 0) return bind_map_result(b, type_of(TYPE_STRING), type_of(TYPE_STRING));
    for (size_t i = 0; i < maps.count; i++)
        if (maps.items[i]->type.id != TYPE_MAP)
            return fail(b->cx, ERR_DATATYPE_MISMATCH__MAP_CONCAT_DIFF_TYPES, b->call->at,
                        "map_concat takes only maps, but argument %zu is %s.", i + 1,
                        type_name(b->cx, maps.items[i]->type));
    TRY(common_type_of_exprs(b->cx, b->scope, maps, b->call, &b->call->type));
    for (size_t i = 0; i < maps.count; i++)
        TRY(bind_cast_arg(b, i, b->call->type));
    return OK;
}

static status concatenate(const invocation *in, vector *out) {
    if (in->call->args.count == 0) return vector_new(&in->cx->scratch, in->call->type, in->count, out);
    TRY(lists_concatenate(in, in->args, in->call->args.count, out));
    return map_check_keys(in, out);
}

static status add_default_separators(binding *b) {
    for (size_t i = 0; i < b->call->args.count; i++) {
        type_id given = bind_arg(b, i)->type.id;
        if (given != TYPE_STRING && given != TYPE_VOID) return bind_fail_arg_type(b, i, "STRING");
    }
    TRY(bind_default_string(b, 1, STR(",")));
    return bind_default_string(b, 2, STR(":"));
}

/* Becomes map_from_pairs(transform(split(text, first), entry -> split(entry, second, 2)), second). */
static status bind_str_to_map(binding *b) {
    ctx *cx = b->cx;
    span at = b->call->at;
    column_list parameters = {0};
    expr *entries, *entry, *two, *pair, *splitter, *pairs, *map;
    TRY(add_default_separators(b));
    TRY(expr_call(cx, b->scope, "split", at, &entries, bind_arg(b, 0), bind_arg(b, 1)));
    TRY(PUSH(b->scope, &parameters, new_column(cx, STR("entry"), type_of(TYPE_STRING))));
    TRY(expr_column(cx, b->scope, parameters.items[0], at, &entry));
    TRY(expr_literal(cx, b->scope, type_of(TYPE_INT), (datum){.integer = 2}, at, &two));
    TRY(expr_call(cx, b->scope, "split", at, &pair, entry, bind_arg(b, 2), two));
    TRY(expr_lambda(cx, b->scope, parameters, pair, &splitter));
    TRY(expr_call(cx, b->scope, "transform", at, &pairs, entries, splitter));
    TRY(expr_call(cx, b->scope, "map_from_pairs", at, &map, pairs, bind_arg(b, 2)));
    bind_as(b, map);
    return OK;
}

static status from_pairs(const invocation *in, vector *out) {
    vector entries, children[2];
    uint32_t *rows;
    TRY(with_nulls(in->cx, in->args, in->nulls, &entries));
    const vector *pairs = entries.children;
    TRY(ALLOCATE(&in->cx->scratch, rows, pairs->count));
    for (uint32_t part = 0; part < COUNT_OF(children); part++) {
        for (size_t at = 0; at < pairs->count; at++)
            rows[at] = part < list_at(pairs, at).count ? list_at(pairs, at).start + part : NO_ROW;
        TRY(vector_take_or_null(&in->cx->scratch, pairs->children, rows, pairs->count, &children[part]));
    }
    TRY(list_with_children(in->cx, in->call->type, &entries, children, out));
    return map_check_keys(in, out);
}

const function map_functions[] = {
    {.name = "map_keys",
     .signature = "(map MAP) -> an array",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = 0,
     .bind = bind_child,
     .batch = get_child,
     .doc = "The map's keys.",
     .example = "map_keys(map('bid', 99, 'ask', 101))",
     .result = "[bid, ask]"},
    {.name = "map_values",
     .signature = "(map MAP) -> an array",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = 1,
     .bind = bind_child,
     .batch = get_child,
     .doc = "The map's values.",
     .example = "map_values(map('bid', 99, 'ask', 101))",
     .result = "[99, 101]"},
    {.name = "map_entries",
     .signature = "(map MAP) -> an array of (key, value)",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .bind = bind_entries,
     .batch = get_entries,
     .doc = "The map's entries, as structs.",
     .example = "map_entries(map('bid', 99))",
     .result = "[{bid, 99}]"},
    {.name = "map_from_arrays",
     .signature = "(keys ARRAY, values ARRAY) -> a map",
     .flags = FN_STRICT,
     .bind = bind_from_arrays,
     .batch = from_arrays,
     .doc = "A map from two arrays of one length.",
     .example = "map_from_arrays(array('bid'), array(99))",
     .result = "{bid -> 99}"},
    {.name = "map_from_entries",
     .signature = "(entries ARRAY) -> a map",
     .bind = bind_from_entries,
     .batch = from_entries,
     .doc = "A map from an array of (key, value) structs; NULL if any of them is.",
     .example = "map_from_entries(array(('bid', 99)))",
     .result = "{bid -> 99}"},
    {.name = "map_concat",
     .signature = "(map ANY?...) -> a map",
     .flags = FN_STRICT,
     .bind = bind_concat,
     .batch = concatenate,
     .doc = "The entries of all the maps. A key that two of them have is an error.",
     .example = "map_concat(map('bid', 99), map('ask', 101))",
     .result = "{bid -> 99, ask -> 101}"},
    {.name = "str_to_map",
     .signature = "(text ANY, between_entries ANY?, after_key ANY?) -> MAP<STRING, STRING>",
     .bind = bind_str_to_map,
     .doc = "Splits text into entries, and those into keys and values, at regular expressions: ',' and ':' by default.",
     .example = "str_to_map('bid=99;ask', ';', '=')",
     .result = "{bid -> 99, ask -> NULL}"},
    /* The second argument only makes the result NULL when it is. */
    {.name = "map_from_pairs",
     .signature = "(pairs ARRAY, separator STRING) -> MAP<STRING, STRING>",
     .flags = FN_STRICT | FN_INTERNAL,
     .batch = from_pairs},
    {0},
};
