/* temporal_format.h: dates, times, timestamps and intervals as text. */
#pragma once

#include "value/format.h"
#include "value/temporal.h"

void format_temporal(text *out, type t, const datum *value, text_style style, const time_zone *zone);

/* With leading zeros up to `width`. */
void format_padded(text *out, uint64_t number, size_t width);

static inline size_t padded_size(uint64_t number, size_t width) {

    size_t digits = 1;
    for (; number >= 10; number /= 10)
        digits++;
    return size_max(digits, width);
}

/* The last `count` digits of the number. Gives the address after them. */
static inline char *put_digits(char *to, uint64_t number, size_t count) {
    size_t left = count;
    for (; left >= 2; left -= 2, number /= 100) {
        uint32_t pair = (uint32_t)(number % 100);
        to[left - 2] = (char)('0' + pair / 10);
        to[left - 1] = (char)('0' + pair % 10);
    }
    if (left) *to = (char)('0' + number % 10);
    return to + count;
}

/* The parts of 2024-01-31 23:59:59.5, which together need DATETIME_ROOM bytes. Each gives the address after it.
 * A fraction has no trailing zeros, unless it takes them to reach `fewest_digits`. */
enum { DATETIME_ROOM = 48 };
char *put_date(char *to, int64_t days);
char *put_whole_seconds(char *to, moment wall);
char *put_fraction(char *to, uint64_t nanos, size_t fewest_digits);
