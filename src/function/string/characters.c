/* characters.c: functions that go through a string a character at a time. */
#include "function/string/string_kernels.h"
#include "function/string/support.h"

#include <utf8proc.h>

static status ascii(const invocation *in, const datum *args, datum *out) {
    (void)in;
    if (args[0].bytes.size) out->integer = utf8_take(args[0].bytes, &(size_t){0});
    return OK;
}

static status chr(const invocation *in, const datum *args, datum *out) {
    text character = scratch_text(in);
    if (args[0].integer >= 0) utf8_append(&character, (int32_t)(args[0].integer & 0xFF));
    return finish_result(in, &character, out);
}

static status bind_reverse(binding *b) {
    return b->call->type.id == TYPE_ARRAY ? bind_as_call(b, "array_reverse", b->call->args) : OK;
}

static void reverse_bytes(str s, char *to) {
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= s.size; at += sizeof word) {
        memcpy(&word, s.data + at, sizeof word);
        word = __builtin_bswap64(word);
        memcpy(to + s.size - at - sizeof word, &word, sizeof word);
    }
    for (; at < s.size; at++)
        to[s.size - at - 1] = s.data[at];
}

static status reverse(const invocation *in, const datum *args, datum *out) {
    str s = args[0].bytes;
    char *bytes;
    TRY(allocate_result(in, s.size, out, &bytes));
    if (in->call->type.id == TYPE_BINARY || KERNELS(in->cx, string_kernels)->all_ascii(&s, 1)) {
        reverse_bytes(s, bytes);
        return OK;
    }
    for (size_t at = 0, end; at < s.size; at = end) {
        end = utf8_next(s, at);
        put_bytes(bytes + s.size - end, str_slice(s, at, end));
    }
    return OK;
}

/* For constant arguments in ASCII: what each byte becomes. */
typedef struct byte_translation {
    char becomes[UINT8_MAX + 1];
    bool is_kept[UINT8_MAX + 1];
} byte_translation;

static status bind_translate(binding *b) {
    datum from, to;
    TRY(bind_known_arg(b, 1, &from));
    TRY(bind_known_arg(b, 2, &to));
    if (from.is_null || to.is_null || !KERNELS(b->cx, string_kernels)->all_ascii((str[]){from.bytes, to.bytes}, 2))
        return OK;
    byte_translation *table;
    TRY(ALLOCATE(b->scope, table, 1));
    for (size_t byte = 0; byte <= UINT8_MAX; byte++) {
        size_t found = find_bytes(b->cx, from.bytes, 0, (str){&(char){(char)byte}, 1});
        table->is_kept[byte] = found == NOT_FOUND || found < to.bytes.size;
        table->becomes[byte] = (char)(found < to.bytes.size ? to.bytes.data[found] : (char)byte);
    }
    b->call->detail = table;
    return OK;
}

static status translate_bytes(const invocation *in, const byte_translation *table, str s, datum *out) {
    char *bytes;
    size_t size = 0;
    TRY(allocate_result(in, s.size, out, &bytes));
    for (size_t at = 0; at < s.size; at++) {
        uint8_t byte = (uint8_t)s.data[at];
        bytes[size] = table->becomes[byte];
        size += table->is_kept[byte];
    }
    out->bytes.size = size;
    return OK;
}

static status translate(const invocation *in, const datum *args, datum *out) {
    if (in->call->detail) return translate_bytes(in, in->call->detail, args[0].bytes, out);
    str s = args[0].bytes, from = args[1].bytes, to = args[2].bytes;
    text translated = scratch_text(in);
    for (size_t at = 0; at < s.size; at = utf8_next(s, at)) {
        str character = str_slice(s, at, utf8_next(s, at));
        size_t found = find_bytes(in->cx, from, 0, character);
        if (found != NOT_FOUND)
            character = substring_of(to, (int64_t)utf8_length(str_slice(from, 0, found)) + 1, 1, false);
        text_append(&translated, character);
    }
    return finish_result(in, &translated, out);
}

enum { MASK_UPPER = 1, MASK_LOWER, MASK_DIGIT, MASK_OTHER };

static status bind_mask(binding *b) {
    TRY(bind_default_arg(b, MASK_OTHER, TYPE_STRING, NULL_DATUM));
    for (size_t i = 0; i <= MASK_OTHER; i++) {
        type_id given = bind_arg(b, i)->type.id;
        if (given != TYPE_STRING && given != TYPE_VOID) return bind_fail_arg_type(b, i, "STRING");
        TRY(bind_cast_arg(b, i, type_of(TYPE_STRING)));
    }
    for (size_t i = MASK_UPPER; i <= MASK_OTHER; i++) {
        datum character;
        TRY(bind_constant_arg(b, i, &character));
        if (!character.is_null && utf8_length(character.bytes) != 1)
            return fail(b->cx, ERR_DATATYPE_MISMATCH__INPUT_SIZE_NOT_ONE, bind_arg(b, i)->at,
                        "A mask must be one character, or NULL.");
    }
    return OK;
}

static size_t mask_class(int32_t character) {
    switch (utf8proc_category(character)) {
    case UTF8PROC_CATEGORY_LU: return MASK_UPPER;
    case UTF8PROC_CATEGORY_LL: return MASK_LOWER;
    case UTF8PROC_CATEGORY_ND: return MASK_DIGIT;
    default: return MASK_OTHER;
    }
}

static status mask(const invocation *in, const datum *args, datum *out) {
    *out = args[0];
    if (args[0].is_null) return OK;
    text masked = scratch_text(in);
    for (size_t at = 0, start = 0; at < args[0].bytes.size; start = at) {
        const datum *replacement = &args[mask_class(utf8_take(args[0].bytes, &at))];
        text_append(&masked, replacement->is_null ? str_slice(args[0].bytes, start, at) : replacement->bytes);
    }
    return finish_result(in, &masked, out);
}

static status quote(const invocation *in, const datum *args, datum *out) {
    str s = args[0].bytes;
    text quoted = scratch_text(in);
    text_append_char(&quoted, '\'');
    for (size_t i = 0; i < s.size; i++) {
        if (s.data[i] == '\'') text_append_char(&quoted, '\\');
        text_append_char(&quoted, s.data[i]);
    }
    text_append_char(&quoted, '\'');
    return finish_result(in, &quoted, out);
}

static status luhn_check(const invocation *in, const datum *args, datum *out) {
    (void)in;
    str s = args[0].bytes;
    int64_t sum = 0;
    for (size_t i = 0; i < s.size; i++) {
        if (!ascii_is_digit(s.data[i])) return OK;
        int weighted = (s.data[i] - '0') * ((s.size - i) % 2 ? 1 : 2);
        sum += weighted / 10 + weighted % 10;
    }
    out->integer = s.size > 0 && sum % 10 == 0;
    return OK;
}

const function string_character_functions[] = {
    {.name = "ascii",
     .signature = "(text STRING) -> INT",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .row = ascii,
     .doc = "The Unicode number of the first character, or 0 for an empty string.",
     .example = "ascii('A')",
     .result = "65"},
    {.name = "chr",
     .signature = "(code BIGINT) -> STRING",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .row = chr,
     .doc = "The character numbered code % 256; empty for a negative code.",
     .example = "chr(66)",
     .result = "B"},
    {.name = "char",
     .signature = "(code BIGINT) -> STRING",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .row = chr,
     .doc = "The same as chr.",
     .example = "char(67)",
     .result = "C"},
    {.name = "reverse",
     .signature = "(value STRING|BINARY|ARRAY) -> value",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .bind = bind_reverse,
     .row = reverse,
     .doc = "The characters, bytes or elements in the opposite order.",
     .example = "reverse('draw')",
     .result = "ward"},
    {.name = "translate",
     .signature = "(text STRING, from STRING, to STRING) -> STRING",
     .flags = FN_STRICT,
     .bind = bind_translate,
     .row = translate,
     .doc = "Replaces each character of `from` with its counterpart in `to`, or drops it if it has none.",
     .example = "translate('1.234,5', ',.', '.')",
     .result = "1234.5"},
    {.name = "mask",
     .signature = "(str ANY, upperChar ANY?=X, lowerChar ANY?=x, digitChar ANY?=n, otherChar ANY?) -> STRING",
     .bind = bind_mask,
     .row = mask,
     .doc = "Hides capitals, small letters and digits, by default as X, x and n. A NULL mask hides nothing.",
     .example = "mask('Ab-12')",
     .result = "Xx-nn"},
    {.name = "quote",
     .signature = "(text STRING) -> STRING",
     .flags = FN_STRICT,
     .row = quote,
     .doc = "The text in single quotes, with a backslash before each one inside it.",
     .example = "quote('IBM')",
     .result = "'IBM'"},
    {.name = "luhn_check",
     .signature = "(digits STRING) -> BOOLEAN",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .row = luhn_check,
     .doc = "Whether the last digit is the Luhn check digit of the others.",
     .example = "luhn_check('18')",
     .result = "true"},
    {0},
};
