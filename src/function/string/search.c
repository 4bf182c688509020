/* search.c: finding and replacing one string within another. */
#include "function/string/string_kernels.h"
#include "function/string/support.h"

enum { ANYWHERE, AT_START, AT_END };

static void test_values(const invocation *in, const str *values, size_t count, str needle, uint8_t *results) {
    if (in->call->variant == ANYWHERE)
        KERNELS(in->cx, string_kernels)->contains(values, count, needle, results);
    else
        KERNELS(in->cx, string_kernels)->has_affix(values, count, needle, in->call->variant == AT_END, results);
}

static status contains(const invocation *in, vector *out) {
    const str *values;
    TRY(flat_strings(in, 0, &values));
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    uint8_t *results = out->data;
    size_t step = in->args[1].form == FORM_CONSTANT ? in->count : 1;
    for (size_t i = 0; i < in->count; i += step)
        test_values(in, values + i, step, vector_str(&in->args[1], i), results + i);
    return OK;
}

/* The position of an occurrence of `needle`, searching forward from a positive `start` or back from a negative. */
static int64_t position_of(const ctx *cx, str s, str needle, int64_t start, int64_t occurrence) {
    if (needle.size == 0) return 1;
    if (start == 0) return 0;
    int64_t skipped = start > 0 ? start - 1 : int64_max((int64_t)utf8_length(s) + start + 1, 0);
    size_t at = find_occurrence(cx, s, utf8_skip(s, 0, (size_t)skipped), needle, start > 0 ? occurrence : -occurrence);
    return at == NOT_FOUND ? 0 : (int64_t)utf8_length(str_slice(s, 0, at)) + 1;
}

static status bind_instr(binding *b) {
    return bind_default_int(b, 3, 1);
}

static status instr(const invocation *in, vector *out) {
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    const str *values = in->args[0].data, *needles = in->args[1].data;
    int32_t *results = out->data;
    if (in->call->args.count == 2 && KERNELS(in->cx, string_kernels)->all_ascii(values, in->count)) {
        KERNELS(in->cx, string_kernels)->positions(values, needles, in->count, results);
        return OK;
    }
    for (size_t i = 0; i < in->count; i++) {
        bool is_plain = in->call->args.count == 2 || invocation_skips(in, i);
        int32_t start = is_plain ? 1 : ((const int32_t *)in->args[2].data)[i];
        int32_t occurrence = is_plain ? 1 : ((const int32_t *)in->args[3].data)[i];
        if (occurrence < 1)
            return fail(in->cx, ERR_INVALID_PARAMETER_VALUE__OCCURRENCE, in->call->at,
                        "Occurrences count from 1, but instr was asked for number %d.", occurrence);
        results[i] = (int32_t)position_of(in->cx, values[i], needles[i], start, occurrence);
    }
    return OK;
}

static status bind_locate(binding *b) {
    bool starts_at_one = b->call->args.count == 2;
    TRY(bind_default_int(b, 2, 1));
    if (b->call->is_syntax) TRY(bind_name_call(b, "locate", b->call->args));
    return starts_at_one ? bind_as_call(b, "instr", EXPR_LIST(bind_arg(b, 1), bind_arg(b, 0))) : OK;
}

static status locate(const invocation *in, const datum *args, datum *out) {
    if (args[2].is_null) return OK;
    out->is_null = args[0].is_null || args[1].is_null;
    if (!out->is_null && args[2].integer > 0)
        out->integer = position_of(in->cx, args[1].bytes, args[0].bytes, args[2].integer, 1);
    return OK;
}

static status bind_replace(binding *b) {
    return bind_default_string(b, 2, STR(""));
}

static status replace(const invocation *in, const datum *args, datum *out) {
    str s = args[0].bytes, old = args[1].bytes, replacement = args[2].bytes;
    size_t first = old.size ? find_bytes(in->cx, s, 0, old) : NOT_FOUND, room = s.size, done = 0;
    out->bytes = s;
    if (first == NOT_FOUND) return OK;
    for (size_t at = first; replacement.size > old.size && at != NOT_FOUND;
         at = find_bytes(in->cx, s, at + old.size, old))
        room += replacement.size - old.size;
    char *next;
    TRY(allocate_result(in, room, out, &next));
    for (size_t at = first; at != NOT_FOUND; at = find_bytes(in->cx, s, done, old)) {
        next = put_bytes(put_bytes(next, str_slice(s, done, at)), replacement);
        done = at + old.size;
    }
    next = put_bytes(next, str_slice(s, done, s.size));
    out->bytes.size = (size_t)(next - out->bytes.data);
    return OK;
}

const function string_search_functions[] = {
    {.name = "contains",
     .signature = "(text STRING|BINARY, part STRING|BINARY) -> BOOLEAN",
     .flags = FN_STRICT | FN_ANY_FORM | FN_NEVER_FAILS,
     .variant = ANYWHERE,
     .batch = contains,
     .doc = "Whether the part occurs in the text.",
     .example = "contains('hitherto', 'her')",
     .result = "true"},
    {.name = "startswith",
     .signature = "(text STRING|BINARY, prefix STRING|BINARY) -> BOOLEAN",
     .flags = FN_STRICT | FN_ANY_FORM | FN_NEVER_FAILS,
     .variant = AT_START,
     .batch = contains,
     .doc = "Whether the text begins with the prefix.",
     .example = "startswith('hitherto', 'her')",
     .result = "false"},
    {.name = "endswith",
     .signature = "(text STRING|BINARY, suffix STRING|BINARY) -> BOOLEAN",
     .flags = FN_STRICT | FN_ANY_FORM | FN_NEVER_FAILS,
     .variant = AT_END,
     .batch = contains,
     .doc = "Whether the text ends with the suffix.",
     .example = "endswith('hitherto', 'to')",
     .result = "true"},
    {.name = "instr",
     .signature = "(text STRING, part STRING, start INT?, occurrence INT?) -> INT",
     .flags = FN_STRICT,
     .bind = bind_instr,
     .batch = instr,
     .doc = "The position of the part, counting from 1, or 0. A negative start searches backward.",
     .example = "instr('hitherto', 't', 1, 2)",
     .result = "7"},
    {.name = "locate",
     .signature = "(part STRING, text STRING, start INT?) -> INT",
     .flags = FN_NEVER_FAILS,
     .bind = bind_locate,
     .row = locate,
     .doc = "The first position of the part at or after the start, or 0.",
     .example = "locate('h', 'hitherto', 2)",
     .result = "4"},
    {.name = "position",
     .signature = "(part STRING, text STRING, start INT?) -> INT",
     .flags = FN_NEVER_FAILS,
     .bind = bind_locate,
     .row = locate,
     .doc = "The same as locate.",
     .example = "position('to' IN 'hitherto')",
     .result = "7"},
    {.name = "replace",
     .signature = "(text STRING, old STRING, new STRING?) -> STRING",
     .flags = FN_STRICT,
     .bind = bind_replace,
     .row = replace,
     .doc = "Replaces every occurrence, by default with nothing.",
     .example = "replace('1,000,000', ',')",
     .result = "1000000"},
    {0},
};
