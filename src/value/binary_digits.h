/* binary_digits.h: bytes as digits of base 64, base 32 or hexadecimal, and back. */
#pragma once

#include "base/text.h"

/* The number of bits that one digit holds. */
enum { HEX = 4, BASE32 = 5, BASE64 = 6 };

/* For base 32 and 64, with padding, in lines of `line` digits, a whole number of groups, unless that is 0. */
size_t binary_digits_size(size_t bytes, unsigned bits, size_t line);
void binary_digits_write(char *next, str s, unsigned bits, size_t line);

typedef struct digit_counts {
    size_t digits, padding, after_padding, spaces, others;
} digit_counts;

/* Decodes the digits that precede any padding, and counts what else there is. Gives how many bytes it wrote, which is
 * at most s.size. */
size_t binary_digits_read(char *to, str s, int bits, digit_counts *counts);
