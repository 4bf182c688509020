/* concat.c: functions that put strings together. */
#include "function/string/concat.h"

#include "function/string/string_kernels.h"
#include "function/string/support.h"

status concatenate_rows(const invocation *in, const vector *parts, size_t width, vector *out, str *all) {
    size_t count = in->count, total = 0;
    TRY(vector_new(&in->cx->scratch, in->call->type, count, out));
    str *restrict results = out->data;
    for (size_t part = 0; part < width; part++) {
        const str *values = parts[part].data;
        for (size_t i = 0; i < count; i++)
            results[i].size += values[i].size;
    }
    for (size_t i = 0; i < count; i++) {
        if (results[i].size > MAX_VALUE_BYTES) return check_result_size(in, results[i].size);
        total += results[i].size;
    }
    char *next;
    TRY(ALLOCATE(&in->cx->scratch, next, total));
    *all = (str){next, total};
    for (size_t i = 0; i < count; i++) {
        size_t size = results[i].size;
        results[i] = (str){next, 0};
        next += size;
    }
    for (size_t part = 0; part < width; part++)
        KERNELS(in->cx, string_kernels)->append(parts[part].data, count, results);
    return OK;
}

static status concat(const invocation *in, vector *out) {
    str all;
    return concatenate_rows(in, in->args, in->call->args.count, out, &all);
}

/* (a || b) || c copies each part once. */
static status merge_nested_concats(binding *b) {
    expr_list parts = {0};
    for (size_t i = 0; i < b->call->args.count; i++) {
        expr *part = bind_arg(b, i);
        bool is_concat = part->kind == EXPR_CALL && part->function->batch == concat && !part->is_aliased;
        expr_list inner = is_concat ? part->args : EXPR_LIST(part);
        for (size_t j = 0; j < inner.count; j++)
            TRY(PUSH(b->scope, &parts, inner.items[j]));
    }
    b->call->args = parts;
    return OK;
}

static status bind_concat(binding *b) {
    TRY(bind_name_call(b, "concat", b->call->args));
    for (size_t i = 0; i < b->call->args.count; i++)
        if (bind_arg(b, i)->type.id == TYPE_ARRAY) return bind_as_call(b, "array_concat", b->call->args);
    TRY(bind_strings_or_binaries(b, 0, &b->call->type));
    return merge_nested_concats(b);
}

static status bind_concat_ws(binding *b) {
    type strings;
    TRY(type_array(b->scope, type_of(TYPE_STRING), &strings));
    for (size_t i = 1; i < b->call->args.count; i++)
        if (bind_arg(b, i)->type.id == TYPE_ARRAY) TRY(bind_cast_arg(b, i, strings));
    return OK;
}

static status concat_ws_row(const invocation *in, const datum *args, datum *out) {
    *out = args[0];
    if (args[0].is_null) return OK;
    text joined = scratch_text(in);
    str separator = {0};
    for (size_t i = 1; i < in->call->args.count; i++) {
        bool is_array = !args[i].is_null && in->args[i].type.id == TYPE_ARRAY;
        const datum *parts = is_array ? args[i].items : &args[i];
        for (size_t j = 0; j < (is_array ? args[i].count : 1); j++) {
            if (parts[j].is_null) continue;
            TRY(check_result_size(in, joined.size + separator.size + parts[j].bytes.size));
            text_append(&joined, separator);
            text_append(&joined, parts[j].bytes);
            separator = args[0].bytes;
        }
    }
    return finish_result(in, &joined, out);
}

/* The same flat strings, but empty in the rows that `absent` marks. */
static status empty_where(const invocation *in, const vector *strings, const uint8_t *absent, vector *out) {
    *out = *strings;
    if (!memchr(absent, 1, in->count)) return OK;
    TRY(vector_new(&in->cx->scratch, strings->type, in->count, out));
    const str *values = strings->data;
    str *restrict results = out->data;
    for (size_t i = 0; i < in->count; i++)
        results[i] = (str){values[i].data, values[i].size & ((size_t)absent[i] - 1)};
    return OK;
}

/* With no arrays, it is a concat of the values and of separators. Each is empty where it is to be left out. */
static status concat_ws(const invocation *in, vector *out) {
    arena *scratch = &in->cx->scratch;
    size_t count = in->call->args.count, width = 0;
    for (size_t i = 0; i < count; i++)
        if (in->args[i].type.id == TYPE_ARRAY) return evaluate_rows(in, concat_ws_row, out);
    vector *parts;
    uint8_t *all_absent, *is_unseparated;
    TRY(ALLOCATE(scratch, parts, 2 * count));
    TRY(ALLOCATE(scratch, all_absent, in->count));
    TRY(ALLOCATE(scratch, is_unseparated, in->count));
    memset(all_absent, 1, in->count);
    for (size_t i = 1; i < count; i++) {
        vector value = in->args[i];
        TRY(vector_allow_nulls(scratch, &value));
        for (size_t row = 0; row < in->count; row++) {
            is_unseparated[row] = all_absent[row] | value.nulls[row];
            all_absent[row] &= value.nulls[row];
        }
        if (i > 1) TRY(empty_where(in, in->args, is_unseparated, &parts[width++]));
        TRY(empty_where(in, &value, value.nulls, &parts[width++]));
    }
    TRY(concatenate_rows(in, parts, width, out, &(str){0}));
    return result_add_nulls(scratch, in->args[0].nulls, out);
}

static status bind_elt(binding *b) {
    return bind_strings_or_binaries(b, 1, &b->call->type);
}

static status elt(const invocation *in, const datum *args, datum *out) {
    *out = NULL_DATUM;
    if (args[0].is_null) return OK;
    size_t choices = in->call->args.count - 1;
    if (args[0].integer < 1 || args[0].integer > (int64_t)choices)
        return fail(in->cx, ERR_INVALID_ARRAY_INDEX, in->call->at, "elt was asked for choice %d of %zu.",
                    (int)args[0].integer, choices);
    *out = args[args[0].integer];
    return OK;
}

/* Fills `size` bytes with copies of `pattern`, the last perhaps cut short. */
static char *fill_with(char *to, size_t size, str pattern) {
    size_t filled = size_min(size, pattern.size);
    put_bytes(to, str_slice(pattern, 0, filled));
    for (; filled < size; filled *= 2)
        memcpy(to + filled, to, size_min(filled, size - filled));
    return to + size;
}

static status repeat(const invocation *in, const datum *args, datum *out) {
    char *bytes;
    TRY(allocate_result(in, args[0].bytes.size * (size_t)int64_max(args[1].integer, 0), out, &bytes));
    fill_with(bytes, out->bytes.size, args[0].bytes);
    return OK;
}

static status space(const invocation *in, const datum *args, datum *out) {
    return repeat(in, (datum[]){{.bytes = STR(" ")}, args[0]}, out);
}

enum { PAD_LEFT, PAD_RIGHT };

static status bind_pad(binding *b) {
    type_id id = bind_arg(b, 0)->type.id;
    TRY(bind_default_arg(b, 2, id, (datum){.bytes = id == TYPE_BINARY ? STR("\0") : STR(" ")}));
    b->call->type = type_of(bind_arg(b, 2)->type.id == id ? id : TYPE_STRING);
    TRY(bind_cast_arg(b, 0, b->call->type));
    return bind_cast_arg(b, 2, b->call->type);
}

static status pad(const invocation *in, const datum *args, datum *out) {
    bool by_bytes = in->call->type.id == TYPE_BINARY;
    str value = args[0].bytes, padding = args[2].bytes;
    int64_t missing = args[1].integer - (int64_t)(by_bytes ? value.size : utf8_length(value));
    if (missing <= 0 || padding.size == 0) {
        out->bytes = substring_of(value, 1, args[1].integer, by_bytes);
        return OK;
    }
    int64_t period = (int64_t)(by_bytes ? padding.size : utf8_length(padding));
    size_t added =
        (size_t)(missing / period) * padding.size + substring_of(padding, 1, missing % period, by_bytes).size;
    char *bytes;
    TRY(allocate_result(in, value.size + added, out, &bytes));
    if (in->call->variant == PAD_LEFT)
        put_bytes(fill_with(bytes, added, padding), value);
    else
        fill_with(put_bytes(bytes, value), added, padding);
    return OK;
}

/* Where all is ASCII and the padding is one byte, the result is a concat of the value and part of a run of that byte.
 */
static status pad_batch(const invocation *in, vector *out) {
    enum { LONGEST_RUN = 256 };
    vector parts[2], *values = &parts[in->call->variant == PAD_LEFT], *runs = &parts[in->call->variant != PAD_LEFT];
    if (in->args[1].form != FORM_CONSTANT || in->args[2].form != FORM_CONSTANT) return evaluate_rows(in, pad, out);
    size_t length = (size_t)int64_max(vector_scalar(&in->args[1], 0).integer, 0);
    str padding = vector_str(&in->args[2], 0);
    const str *given;
    TRY(flat_strings(in, 0, &given));
    if (length > LONGEST_RUN || padding.size != 1 || !KERNELS(in->cx, string_kernels)->all_ascii(given, in->count))
        return evaluate_rows(in, pad, out);
    char run[LONGEST_RUN];
    memset(run, padding.data[0], length);
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, values));
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, runs));
    for (size_t i = 0; i < in->count; i++) {
        size_t kept = size_min(given[i].size, length);
        ((str *)values->data)[i] = (str){given[i].data, kept};
        ((str *)runs->data)[i] = (str){run, length - kept};
    }
    return concatenate_rows(in, parts, COUNT_OF(parts), out, &(str){0});
}

static status bind_overlay(binding *b) {
    if (bind_arg(b, 1)->type.id != b->call->type.id) return bind_fail_arg_type(b, 1, type_name(b->cx, b->call->type));
    return bind_default_int(b, 3, -1);
}

static status overlay(const invocation *in, const datum *args, datum *out) {
    bool by_bytes = in->call->type.id == TYPE_BINARY;
    str inserted = args[1].bytes;
    int64_t position = args[2].integer, length = args[3].integer;
    if (length < 0) length = (int64_t)(by_bytes ? inserted.size : utf8_length(inserted));
    str before = substring_of(args[0].bytes, 1, position - 1, by_bytes);
    str after = substring_of(args[0].bytes, position + length, INT32_MAX, by_bytes);
    char *bytes;
    TRY(allocate_result(in, before.size + inserted.size + after.size, out, &bytes));
    put_bytes(put_bytes(put_bytes(bytes, before), inserted), after);
    return OK;
}

const function string_concat_functions[] = {
    {.name = "concat",
     .signature = "(value STRING|BINARY|ARRAY?...) -> STRING, BINARY or ARRAY",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .bind = bind_concat,
     .batch = concat,
     .doc = "Joins strings, binaries or arrays end to end.",
     .example = "concat('as', '-', 'of')",
     .result = "as-of"},
    {.name = "||",
     .signature = "(a STRING|BINARY|ARRAY, b STRING|BINARY|ARRAY) -> STRING, BINARY or ARRAY",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .bind = bind_concat,
     .batch = concat,
     .doc = "The same as concat.",
     .example = "'as' || 'of'",
     .result = "asof"},
    {.name = "concat_ws",
     .signature = "(separator STRING, value STRING|ARRAY?...) -> STRING",
     .bind = bind_concat_ws,
     .batch = concat_ws,
     .doc = "Joins strings and arrays of them with a separator, skipping NULLs.",
     .example = "concat_ws('/', 'a', NULL, 'b')",
     .result = "a/b"},
    {.name = "elt",
     .signature = "(n INT, choice STRING|BINARY...) -> STRING or BINARY",
     .flags = FN_NULL_UNLESS_ANSI,
     .bind = bind_elt,
     .row = elt,
     .doc = "The nth choice, counting from 1.",
     .example = "elt(2, 'bid', 'ask')",
     .result = "ask"},
    {.name = "repeat",
     .signature = "(text STRING, times INT) -> STRING",
     .flags = FN_STRICT,
     .row = repeat,
     .doc = "The text, that many times over.",
     .example = "repeat('ab', 3)",
     .result = "ababab"},
    {.name = "space",
     .signature = "(count INT) -> STRING",
     .flags = FN_STRICT,
     .row = space,
     .doc = "That many spaces.",
     .example = "concat('a', space(2), 'b')",
     .result = "a  b"},
    {.name = "lpad",
     .signature = "(text STRING|BINARY, length INT, padding STRING|BINARY?) -> STRING or BINARY",
     .flags = FN_STRICT | FN_ANY_FORM,
     .variant = PAD_LEFT,
     .bind = bind_pad,
     .batch = pad_batch,
     .doc = "Pads on the left to a length, or cuts to it. The default padding is a space, or a zero byte.",
     .example = "lpad('7', 3, '0')",
     .result = "007"},
    {.name = "rpad",
     .signature = "(text STRING|BINARY, length INT, padding STRING|BINARY?) -> STRING or BINARY",
     .flags = FN_STRICT | FN_ANY_FORM,
     .variant = PAD_RIGHT,
     .bind = bind_pad,
     .batch = pad_batch,
     .doc = "Pads on the right to a length, or cuts to it. The default padding is a space, or a zero byte.",
     .example = "rpad('7', 3, '.')",
     .result = "7.."},
    {.name = "overlay",
     .signature = "(text STRING|BINARY, replacement STRING|BINARY, position INT, length INT?) -> text",
     .flags = FN_STRICT,
     .bind = bind_overlay,
     .row = overlay,
     .doc = "Writes over part of a string: by default, a part as long as the replacement.",
     .example = "overlay('trade' PLACING 'c' FROM 4)",
     .result = "trace"},
    {0},
};
