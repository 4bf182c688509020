#include "function/string/digits.h"

#include <math.h>

static void drop_trailing_zeros(number_digits *number) {
    while (number->count > 0 && number->digits[number->count - 1] == '0')
        number->count--;
    if (number->count == 0) number->point = 0;
}

number_digits digits_of_number(type t, const datum *value) {
    decimal_number exact = {value->integer, 0};
    if (t.id == TYPE_DECIMAL) exact = (decimal_number){value->decimal, t.scale};
    if (type_is_floating(t)) exact = decimal_of_double(value->real);
    char buffer[MAX_DECIMAL_DIGITS + 4], *end = buffer + sizeof buffer;
    const char *start = decimal_write_whole(end, exact.unscaled) + (exact.unscaled < 0);
    number_digits number = {.count = end - start};
    number.negative = type_is_floating(t) ? signbit(value->real) : exact.unscaled < 0;
    number.point = number.count - exact.scale;
    memcpy(number.digits, start, (size_t)number.count);
    drop_trailing_zeros(&number);
    return number;
}

static char digit_at(const number_digits *number, int64_t index) {
    if (index < 0 || index >= number->count) return '0';
    return number->digits[index];
}

void digits_round(number_digits *number, int64_t count, rounding mode) {
    if (count >= number->count) return;
    bool goes_up = digit_at(number, count) >= '5';
    bool is_tie = digit_at(number, count) == '5' && count + 1 == number->count;
    if (is_tie && mode == ROUND_HALF_EVEN) goes_up = (digit_at(number, count - 1) - '0') % 2;
    number->count = int64_max(count, 0);
    while (goes_up && number->count > 0 && number->digits[number->count - 1] == '9')
        number->count--;
    if (goes_up && number->count == 0) {
        number->digits[number->count++] = '0';
        number->point++;
    }
    if (goes_up) number->digits[number->count - 1]++;
    drop_trailing_zeros(number);
}

void digits_write_whole(text *out, const number_digits *number, int64_t fewest, int64_t group) {
    int64_t count = int64_max(number->point, fewest);
    char *next = count > 0 ? text_extend(out, (size_t)(count + (group > 0 ? (count - 1) / group : 0))) : NULL;
    for (int64_t left = count; next && left > 0; left--) {
        *next++ = digit_at(number, number->point - left);
        if (group > 0 && left > 1 && (left - 1) % group == 0) *next++ = ',';
    }
}

void digits_write_fraction(text *out, const number_digits *number, int64_t count) {
    char *next = text_extend(out, (size_t)count);
    for (int64_t i = 0; next && i < count; i++)
        next[i] = digit_at(number, number->point + i);
}
