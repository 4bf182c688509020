/* radix.c: numbers and bytes written in other bases. */
#include "function/string/support.h"
#include "value/number.h"

enum { MAX_BASE = 36 };
static const char digit_letters[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

static status write_in_base(ctx *cx, uint64_t magnitude, bool negative, unsigned base, datum *out) {
    char buffer[65], *end = buffer + sizeof buffer, *start = end;
    do {
        *--start = digit_letters[magnitude % base];
        magnitude /= base;
    } while (magnitude > 0);
    if (negative) *--start = '-';
    return str_copy(&cx->scratch, (str){start, (size_t)(end - start)}, &out->bytes);
}

static status bin_row(const invocation *in, const datum *args, datum *out) {
    return write_in_base(in->cx, (uint64_t)args[0].integer, false, 2, out);
}

static status hex_row(const invocation *in, const datum *args, datum *out) {
    if (in->args[0].type.id == TYPE_BIGINT) return write_in_base(in->cx, (uint64_t)args[0].integer, false, 16, out);
    text digits = scratch_text(in);
    TRY(check_result_size(in, 2 * args[0].bytes.size));
    number_write_hexadecimal(&digits, args[0].bytes);
    return text_finish(&digits, &out->bytes);
}

static status unhex_row(const invocation *in, const datum *args, datum *out) {
    bool valid;
    TRY(number_parse_hexadecimal(&in->cx->scratch, args[0].bytes, &out->bytes, &valid));
    out->is_null = !valid;
    return OK;
}

static unsigned digit_value(char c) {
    if (ascii_is_digit(c)) return (unsigned)(c - '0');
    return ascii_is_letter(c) ? (unsigned)(ascii_lower(c) - 'a') + 10 : MAX_BASE;
}

/* Reads up to the first character that is no digit. False if that overflows 64 unsigned bits. */
static bool read_in_base(str digits, unsigned base, uint64_t *out) {
    *out = 0;
    for (size_t i = 0; i < digits.size && digit_value(digits.data[i]) < base; i++)
        if (__builtin_mul_overflow(*out, base, out) || __builtin_add_overflow(*out, digit_value(digits.data[i]), out))
            return false;
    return true;
}

static status conv_row(const invocation *in, const datum *args, datum *out) {
    str digits = args[0].bytes;
    int64_t from = args[1].integer, to = args[2].integer;
    bool is_signed = to < 0;
    if (is_signed) to = -to;
    while (digits.size && digits.data[0] == ' ')
        digits = str_slice(digits, 1, digits.size);
    out->is_null = digits.size == 0 || int64_min(from, to) < 2 || int64_max(from, to) > MAX_BASE;
    if (out->is_null) return OK;
    bool negative = digits.data[0] == '-';
    uint64_t number;
    if (!read_in_base(str_slice(digits, negative, digits.size), (unsigned)from, &number)) {
        if (in->call->ansi)
            return fail(in->cx, ERR_ARITHMETIC_OVERFLOW, in->call->at, "conv takes numbers of up to 64 bits.");
        number = UINT64_MAX;
    }
    bool has_top_bit = number > INT64_MAX;
    if (is_signed)
        return write_in_base(in->cx, has_top_bit ? 0 - number : number, negative || has_top_bit, (unsigned)to, out);
    if (negative) number = has_top_bit ? UINT64_MAX : 0 - number;
    return write_in_base(in->cx, number, false, (unsigned)to, out);
}

const function radix_functions[] = {
    {.name = "bin",
     .signature = "(value BIGINT) -> STRING",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .row = bin_row,
     .doc = "The binary digits, in two's complement.",
     .example = "bin(6)",
     .result = "110"},
    {.name = "hex",
     .signature = "(value BIGINT|BINARY|STRING) -> STRING",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .row = hex_row,
     .doc = "The hexadecimal digits of a number, or of each byte.",
     .example = "hex(255)",
     .result = "FF"},
    {.name = "unhex",
     .signature = "(digits STRING) -> BINARY",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .row = unhex_row,
     .doc = "The bytes that hexadecimal digits spell; NULL for any other text.",
     .example = "unhex('1ff')",
     .result = "[01 FF]"},
    {.name = "conv",
     .signature = "(number STRING, from_base INT, to_base INT) -> STRING",
     .flags = FN_STRICT,
     .row = conv_row,
     .doc = "Converts a 64-bit number between bases of 2 to 36. It is unsigned unless to_base is negative.",
     .example = "conv('ff', 16, 2)",
     .result = "11111111"},
    {0},
};
