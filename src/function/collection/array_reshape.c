/* array_reshape.c: functions that add, drop or move an array's elements without comparing them. */
#include "function/collection/element_type.h"
#include "function/collection/list.h"
#include "function/numeric/random.h"
#include "function/string/support.h"

#include <stdlib.h>

static int64_t int_argument(const picker *p, size_t index, size_t row) {
    return ((const int32_t *)p->in->args[index].data)[row];
}

/* The value is the last argument. */
static status bind_addition(binding *b) {
    TRY(bind_refuse_untyped_null(b, 0, ERR_DATATYPE_MISMATCH__UNEXPECTED_INPUT_TYPE));
    TRY(bind_collection_and_value(b, b->call->args.count - 1, WIDEN_TIGHTLY));
    b->call->type = bind_arg(b, 0)->type;
    return OK;
}

/* The call's variant is true to put the value first. */
static status add_at_end(const invocation *in, vector *out) {
    vector lists[2];
    size_t array_place = (size_t)in->call->variant;
    lists[array_place] = in->args[0];
    TRY(list_of_singles(in->cx, &in->args[1], &lists[!array_place]));
    invocation present = invocation_skipping(in, in->args[0].nulls);
    return lists_concatenate(&present, lists, 2, out);
}

static status bind_insert(binding *b) {
    TRY(bind_position_arg(b, 1));
    return bind_addition(b);
}

static status pick_with_insertion(picker *p, size_t row) {
    list_range range = list_at(&p->lists[0], row);
    int64_t position = int_argument(p, 1, row), size = range.count;
    if (position == 0) return fail_position_zero(p->in);
    TRY(check_array_size(p->in, llabs(position)));
    int64_t index = position > 0 ? position - 1 : size + position + 1;
    uint32_t before = (uint32_t)int64_max(0, int64_min(index, size));
    TRY(pick_range(p, (list_range){range.start, before}));
    TRY(pick_repeated(p, NO_ROW, (size_t)int64_max(0, index - size)));
    TRY(pick_range(p, list_at(&p->lists[1], row)));
    TRY(pick_repeated(p, NO_ROW, (size_t)int64_max(0, -index)));
    return pick_range(p, (list_range){range.start + before, range.count - before});
}

static status insert(const invocation *in, vector *out) {
    vector lists[2] = {in->args[0]}, *shared, either;
    TRY(list_of_singles(in->cx, &in->args[2], &lists[1]));
    TRY(lists_share_children(in->cx, lists, 2, &shared));
    TRY(with_nulls(in->cx, &in->args[0], in->args[1].nulls, &either));
    invocation present = invocation_skipping(in, either.nulls);
    return pick_lists(&present, shared, pick_with_insertion, NULL, out);
}

static status bind_repeat(binding *b) {
    return type_array(b->scope, bind_arg(b, 0)->type, &b->call->type);
}

static status pick_repeats(picker *p, size_t row) {
    int64_t times = int64_max(0, int_argument(p, 1, row));
    TRY(check_array_size(p->in, times));
    return pick_repeated(p, (uint32_t)row, (size_t)times);
}

static status repeat(const invocation *in, vector *out) {
    vector singles;
    TRY(list_of_singles(in->cx, &in->args[0], &singles));
    invocation present = invocation_skipping(in, in->args[1].nulls);
    return pick_lists(&present, &singles, pick_repeats, NULL, out);
}

static status slice(const invocation *in, vector *out) {
    list_range *ranges;
    TRY(NEW(&in->cx->scratch, ranges, in->count));
    for (size_t row = 0; row < in->count; row++) {
        if (invocation_skips(in, row)) continue;
        list_range whole = list_at(in->args, row);
        int64_t start = ((const int32_t *)in->args[1].data)[row], length = ((const int32_t *)in->args[2].data)[row];
        if (start == 0)
            return fail(in->cx, ERR_INVALID_PARAMETER_VALUE__START, in->call->at, "A slice cannot start at 0.");
        if (length < 0)
            return fail(in->cx, ERR_INVALID_PARAMETER_VALUE__LENGTH, in->call->at,
                        "A slice's length cannot be negative.");
        int64_t offset = start > 0 ? start - 1 : start + whole.count;
        if (offset < 0 || offset >= whole.count) continue;
        ranges[row] = (list_range){whole.start + (uint32_t)offset, (uint32_t)int64_min(length, whole.count - offset)};
    }
    return list_with_children(in->cx, in->call->type, &(vector){.count = in->count, .data = ranges}, in->args->children,
                              out);
}

static status pick_present(picker *p, size_t row) {
    list_range range = list_at(p->lists, row);
    TRY(pick_reserve(p, range.count));
    for (uint32_t at = range.start; at < range.start + range.count; at++)
        if (!vector_is_null(p->lists->children, at)) pick(p, at);
    return OK;
}

static status compact(const invocation *in, vector *out) {
    return pick_lists(in, in->args, pick_present, NULL, out);
}

static status pick_reversed(picker *p, size_t row) {
    list_range range = list_at(p->lists, row);
    TRY(pick_reserve(p, range.count));
    for (uint32_t i = range.count; i-- > 0;)
        pick(p, range.start + i);
    return OK;
}

static status reverse(const invocation *in, vector *out) {
    return pick_lists(in, in->args, pick_reversed, NULL, out);
}

static status pick_shuffled(picker *p, size_t row) {
    list_range range = list_at(p->lists, row);
    TRY(pick_range(p, range));
    uint32_t *rows = p->rows + p->count - range.count;
    for (uint32_t remaining = range.count; remaining > 1; remaining--) {
        uint32_t chosen = (uint32_t)(random_bits(p->state, 32) * remaining >> 32), last = rows[remaining - 1];
        rows[remaining - 1] = rows[chosen];
        rows[chosen] = last;
    }
    return OK;
}

static status bind_shuffle(binding *b) {
    return bind_random_seed(b, 1);
}

static status shuffle(const invocation *in, vector *out) {
    random_stream *stream;
    TRY(random_stream_of(in, &stream));
    return pick_lists(in, in->args, pick_shuffled, stream, out);
}

static status concatenate(const invocation *in, vector *out) {
    return lists_concatenate(in, in->args, in->call->args.count, out);
}

static status bind_flatten(binding *b) {
    b->call->type = type_child(bind_arg(b, 0)->type, 0);
    return b->call->type.id == TYPE_ARRAY ? OK : bind_fail_arg_type(b, 0, "an array of arrays");
}

static status pick_inner_elements(picker *p, size_t row) {
    list_range range = list_at(p->in->args, row);
    for (uint32_t at = range.start; at < range.start + range.count; at++)
        TRY(pick_range(p, list_at(p->lists, at)));
    return OK;
}

static status flatten(const invocation *in, vector *out) {
    const uint8_t *nulls;
    TRY(rows_with_nulls(in->cx, in->args, &nulls));
    invocation present = invocation_skipping(in, nulls);
    return pick_lists(&present, in->args->children, pick_inner_elements, NULL, out);
}

static status bind_zip(binding *b) {
    field_list fields = {0};
    for (size_t i = 0; i < b->call->args.count; i++) {
        field next = {.type = type_child(bind_arg(b, i)->type, 0)};
        if (!field_name_of(bind_arg(b, i), &next.name)) TRY(str_format(b->scope, &next.name, "%zu", i));
        TRY(PUSH(b->scope, &fields, next));
    }
    return type_array(b->scope, type_struct(fields), &b->call->type);
}

static status zip(const invocation *in, vector *out) {
    vector shape, *padded, structs;
    size_t count = in->call->args.count;
    TRY(NEW(&in->cx->scratch, padded, count));
    TRY(lists_zip(in, in->args, count, &shape, padded));
    TRY(struct_of_fields(in->cx, type_child(in->call->type, 0), padded, count ? padded->count : 0, &structs));
    return list_with_children(in->cx, in->call->type, &shape, &structs, out);
}

static status join(const invocation *in, const datum *args, datum *out) {
    const datum *for_null = in->call->args.count > 2 ? &args[2] : NULL;
    text joined = {.scope = &in->cx->scratch};
    bool is_first = true;
    for (size_t i = 0; i < args[0].count; i++) {
        const datum *element = args[0].items[i].is_null ? for_null : &args[0].items[i];
        if (!element) continue;
        TRY(check_result_size(in, joined.size + args[1].bytes.size + element->bytes.size));
        if (!is_first) text_append(&joined, args[1].bytes);
        text_append(&joined, element->bytes);
        is_first = false;
    }
    return text_finish(&joined, &out->bytes);
}

const function array_reshape_functions[] = {
    {.name = "array_append",
     .signature = "(array ARRAY, value ANY) -> array",
     .variant = false,
     .bind = bind_addition,
     .batch = add_at_end,
     .doc = "The array with the value after its last element.",
     .example = "array_append(array(5), NULL)",
     .result = "[5, NULL]"},
    {.name = "array_prepend",
     .signature = "(array ARRAY, value ANY) -> array",
     .variant = true,
     .bind = bind_addition,
     .batch = add_at_end,
     .doc = "The array with the value before its first element.",
     .example = "array_prepend(array(5), 4)",
     .result = "[4, 5]"},
    {.name = "array_insert",
     .signature = "(array ARRAY, position ANY, value ANY) -> array",
     .bind = bind_insert,
     .batch = insert,
     .doc = "The array with the value added at a position: 1 is the first and -1 the last. A gap is padded with NULL.",
     .example = "array_insert(array(5), 3, 7)",
     .result = "[5, NULL, 7]"},
    {.name = "array_repeat",
     .signature = "(value ANY, count INT!) -> an array",
     .bind = bind_repeat,
     .batch = repeat,
     .doc = "An array that has the value `count` times.",
     .example = "array_repeat('x', 2)",
     .result = "[x, x]"},
    {.name = "slice",
     .signature = "(array ARRAY, start INT, length INT) -> array",
     .flags = FN_STRICT,
     .batch = slice,
     .doc = "Up to `length` elements from a position: 1 is the first and -1 the last.",
     .example = "slice(array(5, 6, 7), -2, 5)",
     .result = "[6, 7]"},
    {.name = "array_compact",
     .signature = "(array ARRAY) -> array",
     .flags = FN_STRICT,
     .batch = compact,
     .doc = "The array without its NULLs.",
     .example = "array_compact(array(5, NULL, 7))",
     .result = "[5, 7]"},
    {.name = "array_reverse",
     .signature = "(array ARRAY) -> array",
     .flags = FN_STRICT | FN_INTERNAL,
     .batch = reverse},
    {.name = "array_concat", .signature = "(array T...) -> T", .flags = FN_STRICT | FN_INTERNAL, .batch = concatenate},
    {.name = "shuffle",
     .signature = "(array ARRAY) -> array",
     .flags = FN_STRICT | FN_NONDETERMINISTIC,
     .bind = bind_shuffle,
     .batch = shuffle,
     .doc = "The elements in random order.",
     .example = "sort_array(shuffle(array(5, 6, 7)))",
     .result = "[5, 6, 7]"},
    {.name = "flatten",
     .signature = "(arrays ARRAY) -> an array",
     .bind = bind_flatten,
     .batch = flatten,
     .doc = "The elements of an array of arrays, in one array; NULL if any of the arrays is.",
     .example = "flatten(array(array(5), array(), array(6, 7)))",
     .result = "[5, 6, 7]"},
    {.name = "arrays_zip",
     .signature = "(array ARRAY?...) -> an array of structs",
     .flags = FN_STRICT,
     .bind = bind_zip,
     .batch = zip,
     .doc = "A struct for each position, of the arrays' elements there. Shorter arrays are padded with NULL.",
     .example = "arrays_zip(array(5, 6), array('x'))",
     .result = "[{5, x}, {6, NULL}]"},
    {.name = "array_join",
     .signature = "(array ARRAY<STRING>, separator STRING!, for_null STRING!?) -> STRING",
     .flags = FN_STRICT,
     .row = join,
     .doc = "The elements with a separator between them. NULLs are left out, unless there is a text for them.",
     .example = "array_join(array('a', NULL, 'c'), '-', '?')",
     .result = "a-?-c"},
    {0},
};
