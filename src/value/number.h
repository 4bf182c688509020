/* number.h: numbers to and from text, spelt as Java spells them. Parsers read all of the text, and trim nothing. */
#pragma once

#include "column/type.h"

/* An optional sign, then digits. False for anything else, and beyond BIGINT. */
bool number_parse_integer(str spelling, int64_t *out);

/* Also takes Inf, Infinity and NaN in any case, a trailing D or F, and hexadecimal such as 0x1p3. */
bool number_parse_double(str spelling, double *out);
bool number_parse_float(str spelling, float *out);

/* t, true, y, yes or 1, and their opposites, in any case. */
bool number_parse_boolean(str spelling, bool *out);

/* A number such as -12.50e3, taken apart. Its value is its digits times ten to the minus `scale`. */
typedef struct decimal_spelling {
    bool negative;
    str digits;        /* from the first that is not 0; there may be a point among them */
    int64_t precision; /* how many digits those are; 0 for zero */
    int64_t scale;
} decimal_spelling;

bool number_scan_decimal(str spelling, decimal_spelling *out);

/* Rounds half up to the scale of `to`. False if the result has too many digits. */
bool number_fit_decimal(const decimal_spelling *number, type to, int128 *out);

/* Both of those steps. */
bool number_parse_decimal(str spelling, type to, int128 *out);

void number_write_integer(text *out, int64_t value);
void number_write_double(text *out, double value);
void number_write_float(text *out, float value);

/* The same into NUMBER_ROOM bytes. Gives the address after the text. */
enum { NUMBER_ROOM = 40 };
char *number_put_real(char *to, double value, bool single);

/* Two digits for each byte. In reading, an odd digit out is the first byte. */
void number_write_hexadecimal(text *out, str bytes);
MUST_USE status number_parse_hexadecimal(arena *scope, str digits, str *out, bool *valid);

static inline int64_t integral_max(type t) {
    return INT64_MAX >> (64 - (8 << (t.id - TYPE_TINYINT)));
}
static inline int64_t integral_min(type t) {
    return -integral_max(t) - 1;
}
static inline bool integral_fits(type t, int128 value) {
    return value >= integral_min(t) && value <= integral_max(t);
}

/* The low bits, as Java's narrowing keeps them. */
static inline int64_t integral_wrap(type t, int128 value) {
    int unused_bits = 64 - (8 << (t.id - TYPE_TINYINT));
    return (int64_t)((uint64_t)value << unused_bits) >> unused_bits;
}

/* Java's (long): toward zero, stopping at the ends of the range, and 0 for NaN. */
static inline int64_t double_to_bigint(double value) {
    if (value >= 0x1p63) return INT64_MAX;
    if (value <= -0x1p63) return INT64_MIN;
    return value == value ? (int64_t)value : 0;
}
