/* plain_number.h: reads numbers as they are usually spelt, a word at a time, and leaves the rest to value/number.h.
 * The text must lie in a text_block, as these read past its end. */
#pragma once

#include "format/bytes.h"
#include "value/decimal.h"

enum { WORD_DIGITS = 8, MOST_PLAIN_BYTES = 19 };

/* The high bit of each byte that is above 9, or that follows one far above it. */
static inline uint64_t non_digits(uint64_t word) {
    return (word | (word + 0x7676767676767676)) & 0x8080808080808080;
}

/* Each digit of the eight bytes becomes its value, and anything else becomes more than 9. */
static inline uint64_t load_digits(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word ^ 0x3030303030303030;
}

static inline uint64_t value_of_digits(uint64_t word) {
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
    return (word * 10000 + (word >> 32)) & 0xFFFFFFFF;
}

/* Appends the digits at *cursor to *number, eight at a time and without a branch on each. */
static inline void take_digits(const char **cursor, uint64_t *number) {
    static const uint64_t small_powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    for (unsigned count = WORD_DIGITS; count == WORD_DIGITS; *cursor += count) {
        uint64_t word = load_digits(*cursor), others = non_digits(word);
        count = others ? (unsigned)__builtin_ctzll(others) / 8 : WORD_DIGITS;
        *number = *number * small_powers[count] + value_of_digits(count ? word << (64 - 8 * count) : 0);
    }
}

typedef struct plain_number {
    int64_t magnitude;
    int scale;
    bool negative;
} plain_number;

/* For 1 to 8 bytes: one load, with the decimal mark squeezed out. */
static inline bool read_short(const char *first, size_t size, char decimal_mark, plain_number *out) {
    uint64_t word = load_digits(first) << (64 - 8 * size), others = non_digits(word);
    if (decimal_mark && others) {
        unsigned shift = (unsigned)__builtin_ctzll(others) - 7;
        uint64_t before = (UINT64_C(1) << shift) - 1;
        if ((uint8_t)(word >> shift) != (decimal_mark ^ '0')) return false;
        word = (word & before) << 8 | (word & ~before << 8);
        others = non_digits(word);
        out->scale = WORD_DIGITS - 1 - (int)shift / 8;
    }
    out->magnitude = (int64_t)value_of_digits(word);
    return !others;
}

static inline bool read_long(const char *cursor, const char *end, char decimal_mark, plain_number *out) {
    uint64_t digits = 0;
    take_digits(&cursor, &digits);
    if (decimal_mark && cursor < end && *cursor == decimal_mark) {
        out->scale = (int)(end - ++cursor);
        take_digits(&cursor, &digits);
    }
    out->magnitude = (int64_t)digits;
    return cursor == end && digits <= INT64_MAX;
}

/* Digits with perhaps a minus and, unless `decimal_mark` is 0, a fraction. No leading zeros. */
static inline __attribute__((always_inline)) bool read_plain(str cell, char decimal_mark, plain_number *out) {
    if (cell.size == 0) return false;
    *out = (plain_number){.negative = cell.data[0] == '-'};
    const char *first = cell.data + out->negative;
    size_t size = cell.size - out->negative;
    bool is_padded = (first[0] == '0') & ascii_is_digit(first[1]);
    if ((size == 0) | (size > MOST_PLAIN_BYTES) | is_padded | !ascii_is_digit(first[0])) return false;
    if (size <= WORD_DIGITS) return read_short(first, size, decimal_mark, out);
    plain_number longer = *out; /* a copy, so that `out` can stay in registers */
    bool is_plain = read_long(first, first + size, decimal_mark, &longer);
    *out = longer;
    return is_plain;
}

static inline int64_t plain_integer(plain_number number) {
    return number.negative ? -number.magnitude : number.magnitude;
}

/* False if it has too many digits. Otherwise both operands are exact, so the quotient is rounded correctly. */
static inline bool plain_double(plain_number number, double *out) {
    if (number.magnitude >= INT64_C(1) << 53) return false;
    double magnitude = (double)number.magnitude / (double)(int64_t)decimal_power_of_ten(number.scale);
    *out = number.negative ? -magnitude : magnitude;
    return true;
}
