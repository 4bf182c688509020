/* digits.h: decimal digits, eight at a time and without a branch on each. These write whole words, so they may spoil
 * eight bytes past the address that they give. */
#pragma once

#include "base/text.h"

enum { EIGHT_DIGIT_LIMIT = 100000000 };

#define ASCII_ZEROS UINT64_C(0x3030303030303030)

/* A byte for each digit of a number below EIGHT_DIGIT_LIMIT, the first digit lowest. Each step halves every lane. */
static inline uint64_t spread_digits(uint32_t number) {
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x7F0000007F;
    uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = pairs * 103 >> 10 & 0x000F000F000F000F;
    return tens | (pairs - tens * 10) << 8;
}

/* The first `count` of those. */
static inline char *put_spread(char *to, uint64_t digits, size_t count) {
    digits |= ASCII_ZEROS;
    memcpy(to, &digits, sizeof digits);
    return to + count;
}

static inline char *put_short_unsigned(char *to, uint32_t number) {
    uint64_t digits = spread_digits(number);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    return put_spread(to, digits >> 8 * zeros, sizeof digits - zeros);
}

static inline char *put_unsigned(char *to, uint64_t number) {
    if (number < EIGHT_DIGIT_LIMIT) return put_short_unsigned(to, (uint32_t)number);
    uint64_t high = number / EIGHT_DIGIT_LIMIT;
    if (high < EIGHT_DIGIT_LIMIT) {
        to = put_short_unsigned(to, (uint32_t)high);
    } else {
        to = put_short_unsigned(to, (uint32_t)(high / EIGHT_DIGIT_LIMIT));
        to = put_spread(to, spread_digits((uint32_t)(high % EIGHT_DIGIT_LIMIT)), sizeof number);
    }
    return put_spread(to, spread_digits((uint32_t)(number % EIGHT_DIGIT_LIMIT)), sizeof number);
}

static inline char *put_integer(char *to, int64_t number) {
    *to = '-';
    return put_unsigned(to + (number < 0), number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}
