/* slice.c: lengths, and the functions whose result is a part of their argument, which they do not copy. */
#include "function/string/string_kernels.h"
#include "function/string/support.h"

/* Whether each character of the first argument, which is flat, is one byte. */
static bool is_bytewise(const invocation *in) {
    return in->args[0].type.id == TYPE_BINARY ||
           KERNELS(in->cx, string_kernels)->all_ascii(in->args[0].data, in->count);
}

enum { IN_CHARACTERS = 0, IN_BYTES = 1, IN_BITS = 8 };

static status length(const invocation *in, vector *out) {
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    const str *values = in->args[0].data;
    int32_t *restrict results = out->data;
    size_t per_byte = in->call->variant == IN_BITS ? IN_BITS : 1, count = in->count;
    if (in->call->variant != IN_CHARACTERS || is_bytewise(in)) {
        for (size_t i = 0; i < count; i++)
            results[i] = (int32_t)(values[i].size * per_byte);
        return OK;
    }
    KERNELS(in->cx, string_kernels)->lengths(values, count, results);
    return OK;
}

static inline str cut_substring(str s, int64_t position, int64_t length, bool by_bytes) {
    int64_t start = position - (position > 0);
    if (position < 0) start += (int64_t)(by_bytes ? s.size : utf8_length(s));
    size_t skipped = (size_t)int64_max(start, 0), kept = (size_t)int64_max(length + int64_min(start, 0), 0);
    if (by_bytes) return str_slice(s, size_min(skipped, s.size), size_min(skipped + kept, s.size));
    size_t first = utf8_skip(s, 0, skipped);
    return str_slice(s, first, utf8_skip(s, first, kept));
}

str substring_of(str s, int64_t position, int64_t length, bool by_bytes) {
    return cut_substring(s, position, length, by_bytes);
}

static status bind_substring(binding *b) {
    TRY(bind_default_int(b, 2, INT32_MAX));
    return b->call->is_syntax ? bind_name_call(b, "substring", b->call->args) : OK;
}

static status substring(const invocation *in, vector *out) {
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    const str *values = in->args[0].data;
    const int32_t *positions = in->args[1].data, *lengths = in->args[2].data;
    str *restrict results = out->data;
    bool by_bytes = is_bytewise(in);
    for (size_t i = 0, count = in->count; i < count; i++)
        results[i] = cut_substring(values[i], positions[i], lengths[i], by_bytes);
    return OK;
}

enum { AT_START = 1, AT_END = 2, AT_BOTH_ENDS = AT_START | AT_END };

static status take_end(const invocation *in, vector *out) {
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    const str *values = in->args[0].data;
    const int32_t *lengths = in->args[1].data;
    str *restrict results = out->data;
    bool by_bytes = is_bytewise(in), at_start = in->call->variant == AT_START;
    for (size_t i = 0, count = in->count; i < count; i++)
        results[i] = cut_substring(values[i], at_start ? 1 : -(int64_t)lengths[i], lengths[i], by_bytes);
    return OK;
}

/* The characters to remove come first in the call, and are moved last. */
static status bind_trim(binding *b) {
    static const char *const keywords[] = {[AT_START] = "LEADING", [AT_END] = "TRAILING", [AT_BOTH_ENDS] = "BOTH"};
    if (b->call->args.count == 1) return OK;
    expr *characters = bind_arg(b, 0), *value = bind_arg(b, 1);
    b->call->args.items[0] = value;
    b->call->args.items[1] = characters;
    return str_format(b->scope, &b->call->name, "TRIM(%s %.*s FROM %.*s)", keywords[b->call->variant],
                      STR_ARGS(characters->name), STR_ARGS(value->name));
}

static bool is_among(str character, str characters) {
    if (characters.size == 1) return character.size == 1 && character.data[0] == characters.data[0];
    return characters.size && memmem(characters.data, characters.size, character.data, character.size);
}

static str trim_value(str s, str characters, int64_t ends) {
    size_t start = 0, end = s.size;
    while ((ends & AT_START) && start < end && is_among(str_slice(s, start, utf8_next(s, start)), characters))
        start = utf8_next(s, start);
    while ((ends & AT_END) && start < end && is_among(str_slice(s, utf8_previous(s, end), end), characters))
        end = utf8_previous(s, end);
    return str_slice(s, start, size_max(start, end));
}

static status trim(const invocation *in, vector *out) {
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    const str *values = in->args[0].data, *characters = in->call->args.count > 1 ? in->args[1].data : NULL;
    str *restrict results = out->data;
    for (size_t i = 0, count = in->count; i < count; i++)
        results[i] = trim_value(values[i], characters ? characters[i] : STR(" "), in->call->variant);
    return OK;
}

/* Unlike split_part, this counts delimiters that overlap. */
static status substring_index(const invocation *in, const datum *args, datum *out) {
    str s = args[0].bytes, delimiter = args[1].bytes;
    int64_t wanted = args[2].integer;
    if (wanted == 0 || delimiter.size == 0) return OK;
    out->bytes = s;
    size_t at = find_occurrence(in->cx, s, wanted > 0 ? 0 : s.size, delimiter, wanted);
    if (at != NOT_FOUND) out->bytes = wanted > 0 ? str_slice(s, 0, at) : str_slice(s, at + delimiter.size, s.size);
    return OK;
}

/* The part that begins at *start, which moves to the next part, or to NOT_FOUND after the last. */
static str take_part(const ctx *cx, str s, str delimiter, size_t *start) {
    size_t end = delimiter.size ? find_bytes(cx, s, *start, delimiter) : NOT_FOUND;
    str part = str_slice(s, *start, size_min(end, s.size));
    *start = end == NOT_FOUND ? NOT_FOUND : end + delimiter.size;
    return part;
}

static status split_part(const invocation *in, const datum *args, datum *out) {
    int64_t wanted = args[2].integer;
    if (wanted == 0)
        return fail(in->cx, ERR_INVALID_INDEX_OF_ZERO, in->call->at, "Parts count from 1, or from -1 at the end.");
    if (wanted < 0) {
        wanted++;
        for (size_t start = 0; start != NOT_FOUND; wanted++)
            take_part(in->cx, args[0].bytes, args[1].bytes, &start);
    }
    for (size_t start = 0; start != NOT_FOUND && wanted > 0; wanted--) {
        str part = take_part(in->cx, args[0].bytes, args[1].bytes, &start);
        if (wanted == 1) out->bytes = part;
    }
    return OK;
}

static status find_in_set(const invocation *in, const datum *args, datum *out) {
    for (size_t start = 0, position = 1; start != NOT_FOUND && !out->integer; position++)
        if (str_equal(take_part(in->cx, args[1].bytes, STR(","), &start), args[0].bytes))
            out->integer = (int64_t)position;
    return OK;
}

const function string_slice_functions[] = {
    {.name = "length",
     .signature = "(text STRING|BINARY) -> INT",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .batch = length,
     .doc = "The number of characters, or of bytes in a binary.",
     .example = "length('café')",
     .result = "4"},
    {.name = "len",
     .signature = "(text STRING|BINARY) -> INT",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .batch = length,
     .doc = "The same as length.",
     .example = "len('café')",
     .result = "4"},
    {.name = "char_length",
     .signature = "(text STRING|BINARY) -> INT",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .batch = length,
     .doc = "The same as length.",
     .example = "char_length('café')",
     .result = "4"},
    {.name = "character_length",
     .signature = "(text STRING|BINARY) -> INT",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .batch = length,
     .doc = "The same as length.",
     .example = "character_length('café')",
     .result = "4"},
    {.name = "octet_length",
     .signature = "(text STRING|BINARY) -> INT",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = IN_BYTES,
     .batch = length,
     .doc = "The number of bytes.",
     .example = "octet_length('café')",
     .result = "5"},
    {.name = "bit_length",
     .signature = "(text STRING|BINARY) -> INT",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = IN_BITS,
     .batch = length,
     .doc = "The number of bits.",
     .example = "bit_length('café')",
     .result = "40"},
    {.name = "substring",
     .signature = "(text STRING|BINARY, position INT, length INT?) -> text",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .bind = bind_substring,
     .batch = substring,
     .doc = "The part from a position, which counts from 1, or from the end when negative.",
     .example = "substring('hitherto', 4, 3)",
     .result = "her"},
    {.name = "substr",
     .signature = "(text STRING|BINARY, position INT, length INT?) -> text",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .bind = bind_substring,
     .batch = substring,
     .doc = "The same as substring.",
     .example = "substr('hitherto', -2)",
     .result = "to"},
    {.name = "left",
     .signature = "(text STRING|BINARY, length INT) -> text",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = AT_START,
     .batch = take_end,
     .doc = "The first characters.",
     .example = "left('hitherto', 3)",
     .result = "hit"},
    {.name = "right",
     .signature = "(text STRING, length INT) -> STRING",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = AT_END,
     .batch = take_end,
     .doc = "The last characters.",
     .example = "right('hitherto', 2)",
     .result = "to"},
    {.name = "trim",
     .signature = "(characters STRING, text STRING?) -> STRING",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = AT_BOTH_ENDS,
     .bind = bind_trim,
     .batch = trim,
     .doc = "Removes the characters from both ends of the text, or spaces from a lone argument.",
     .example = "trim(BOTH '*' FROM '*a*')",
     .result = "a"},
    {.name = "ltrim",
     .signature = "(characters STRING, text STRING?) -> STRING",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = AT_START,
     .bind = bind_trim,
     .batch = trim,
     .doc = "As trim, at the start only.",
     .example = "ltrim('0', '0070')",
     .result = "70"},
    {.name = "rtrim",
     .signature = "(characters STRING, text STRING?) -> STRING",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = AT_END,
     .bind = bind_trim,
     .batch = trim,
     .doc = "As trim, at the end only.",
     .example = "rtrim('0', '0070')",
     .result = "007"},
    {.name = "btrim",
     .signature = "(text STRING, characters STRING?) -> STRING",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = AT_BOTH_ENDS,
     .batch = trim,
     .doc = "Removes the characters, by default spaces, from both ends.",
     .example = "btrim('0070', '0')",
     .result = "7"},
    {.name = "substring_index",
     .signature = "(text STRING, delimiter STRING, count INT) -> STRING",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .row = substring_index,
     .doc = "What precedes the nth delimiter, or follows the nth from the end when the count is negative.",
     .example = "substring_index('a.b.c', '.', 2)",
     .result = "a.b"},
    {.name = "split_part",
     .signature = "(text STRING, delimiter STRING, n INT) -> STRING",
     .flags = FN_STRICT,
     .row = split_part,
     .doc = "The nth part between delimiters, from the end when negative; empty if there is none.",
     .example = "split_part('BTC-USD', '-', 2)",
     .result = "USD"},
    {.name = "find_in_set",
     .signature = "(text STRING, list STRING) -> INT",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .row = find_in_set,
     .doc = "The text's position in a comma-separated list, or 0.",
     .example = "find_in_set('b', 'a,b,c')",
     .result = "2"},
    {0},
};
