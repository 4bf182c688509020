#include "value/binary_digits.h"

static const char *digits_of(int64_t bits) {
    return bits == BASE64 ? "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
                          : "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
}

/* Negative for anything but a digit. */
static int digit_value(char c, int bits) {
    if (bits == HEX) return ascii_hex_value(c);
    if (ascii_is_letter(c)) return ascii_lower(c) - 'a' + (bits == BASE64 && c >= 'a' ? 26 : 0);
    const char *digits = digits_of(bits), *found = c ? strchr(digits + 26, c) : NULL;
    return found ? (int)(found - digits) : -1;
}

size_t binary_digits_size(size_t bytes, unsigned bits, size_t line) {
    size_t padded = bits == BASE64 ? 4 * divide_up(bytes, 3) : 8 * divide_up(bytes, 5);
    return padded + (line && padded > line ? 2 * ((padded - 1) / line) : 0);
}

static char *write_line(char *next, str s, unsigned bits) {
    unsigned pending = 0, held = 0;
    const char *digits = digits_of(bits);
    const uint8_t *bytes = (const uint8_t *)s.data;
    for (; bits == BASE64 && s.size >= 3; s.size -= 3, bytes += 3) {
        unsigned group = (unsigned)(bytes[0] << 16 | bytes[1] << 8 | bytes[2]);
        for (int shift = 3 * BASE64; shift >= 0; shift -= BASE64)
            *next++ = digits[group >> shift & 63];
    }
    char *end = next + binary_digits_size(s.size, bits, 0);
    for (size_t at = 0, done = 0; done < 8 * s.size; done += bits) {
        if (held < bits) {
            pending = pending << 8 | (at < s.size ? bytes[at++] : 0);
            held += 8;
        }
        held -= bits;
        *next++ = digits[pending >> held & ((1U << bits) - 1)];
    }
    while (next < end)
        *next++ = '=';
    return end;
}

void binary_digits_write(char *next, str s, unsigned bits, size_t line) {
    for (size_t step = line * bits / 8; step > 0 && s.size > step; s = str_slice(s, step, s.size)) {
        next = write_line(next, str_slice(s, 0, step), bits);
        *next++ = '\r';
        *next++ = '\n';
    }
    write_line(next, s, bits);
}

size_t binary_digits_read(char *to, str s, int bits, digit_counts *counts) {
    unsigned pending = 0;
    int held = bits == HEX && s.size % 2 ? HEX : 0;
    char *next = to;
    *counts = (digit_counts){0};
    for (size_t at = 0; at < s.size; at++) {
        char c = s.data[at];
        int value = digit_value(c, bits);
        bool is_space = c == ' ' || (c >= '\t' && c <= '\r');
        counts->padding += c == '=';
        counts->spaces += is_space;
        counts->others += value < 0 && c != '=' && !is_space;
        counts->after_padding += counts->padding > 0 && c != '=' && (value >= 0 || is_space);
        if (value < 0 || counts->padding > 0) continue;
        counts->digits++;
        pending = pending << bits | (unsigned)value;
        held += bits;
        if (held < 8) continue;
        held -= 8;
        *next++ = (char)(pending >> held);
    }
    return (size_t)(next - to);
}
