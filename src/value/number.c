#include "value/number.h"

#include "value/decimal.h"
#include "value/digits.h"
#include "value/float_text.h"

#include <math.h>

static inline bool take_sign(str *spelling) {
    if (spelling->size == 0) return false;
    char first = spelling->data[0];
    if (first == '-' || first == '+') *spelling = str_slice(*spelling, 1, spelling->size);
    return first == '-';
}

/* Appends digits to `*number`, wrapping if there are too many, and gives where they end. */
static inline const char *take_digits(const char *cursor, const char *end, uint64_t *number) {
    uint64_t total = *number;
    for (; cursor < end && ascii_is_digit(*cursor); cursor++)
        total = total * 10 + (uint64_t)(*cursor - '0');
    *number = total;
    return cursor;
}

bool number_parse_integer(str spelling, int64_t *out) {
    enum { BIGINT_DIGITS = 19 };
    bool negative = take_sign(&spelling);
    while (spelling.size > BIGINT_DIGITS && spelling.data[0] == '0')
        spelling = str_slice(spelling, 1, spelling.size);
    if (spelling.size == 0 || spelling.size > BIGINT_DIGITS) return false;
    const char *end = spelling.data + spelling.size;
    uint64_t magnitude = 0;
    if (take_digits(spelling.data, end, &magnitude) != end || magnitude > (uint64_t)INT64_MAX + negative) return false;
    *out = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

/* Four to eight characters, of which one may be a point, without a branch on how many there are. */
static inline bool read_word_of_digits(str spelling, uint64_t *digits, size_t *scale) {
    const uint64_t ones = 0x0101010101010101;
    uint32_t head, tail;
    memcpy(&head, spelling.data, sizeof head);
    memcpy(&tail, spelling.data + spelling.size - sizeof tail, sizeof tail);
    /* The last character goes in the top byte, and zeros lead. */
    size_t unused_bits = 8 * (sizeof(uint64_t) - spelling.size);
    uint64_t word = (uint64_t)(head ^ 0x30303030) << unused_bits | (uint64_t)(tail ^ 0x30303030) << 32;
    uint64_t point = (word >> 4) & ones, up_to_point = (point << 8) - (point != 0);
    word ^= point * ('.' ^ '0');
    if ((point & (point - 1)) || (word & point * UINT8_MAX) || ((word | (word + 6 * ones)) & 0xF0 * ones)) return false;
    *scale = (size_t)__builtin_clzll(point | (uint64_t)(point == 0) << 63) / 8;
    word = (word & ~up_to_point) | ((word << 8) & up_to_point);
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
    *digits = (word * 10000 + (word >> 32)) & UINT32_MAX;
    return true;
}

/* Up to 15 digits and a power of ten are both exact as doubles, so one division rounds correctly. */
static inline bool read_short_double(str spelling, double *out) {
    static const double powers[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    if (spelling.size > COUNT_OF(powers)) return false;
    const char *end = spelling.data + spelling.size;
    uint64_t digits = 0;
    size_t scale;
    if (spelling.size >= sizeof(uint32_t) && spelling.size <= sizeof digits) {
        if (!read_word_of_digits(spelling, &digits, &scale)) return false;
        *out = (double)(int64_t)digits / powers[scale];
        return true;
    }
    const char *cursor = take_digits(spelling.data, end, &digits);
    if (cursor == spelling.data) return false;
    if (cursor < end && *cursor == '.') cursor++;
    if (take_digits(cursor, end, &digits) != end) return false;
    *out = (double)(int64_t)digits / powers[end - cursor];
    return true;
}

static bool read_unsigned_real(str spelling, bool is_signed, bool single, double *out) {
    if (!ascii_is_digit(spelling.data[0]) && spelling.data[0] != '.') {
        bool is_nan = is_signed ? str_equal(spelling, STR("NaN")) : str_is(spelling, "nan");
        *out = is_nan ? NAN : INFINITY;
        return is_nan || str_is(spelling, "inf") || str_is(spelling, "infinity");
    }
    const char *start = spelling.data, *end = start + spelling.size;
    if (ascii_lower(end[-1]) == 'd' || ascii_lower(end[-1]) == 'f') end--;
    if (spelling.size < 3 || start[0] != '0' || ascii_lower(start[1]) != 'x')
        return float_read(start, end, single, false, out);
    bool has_exponent = memchr(start, 'p', spelling.size) || memchr(start, 'P', spelling.size);
    return has_exponent && start[2] != '-' && float_read(start + 2, end, single, true, out);
}

static inline bool parse_real(str spelling, bool single, double *out) {
    str magnitude = spelling;
    bool negative = take_sign(&magnitude);
    if (magnitude.size == 0) return false;
    bool is_short = !single && read_short_double(magnitude, out);
    if (!is_short && !read_unsigned_real(magnitude, magnitude.size < spelling.size, single, out)) return false;
    if (negative) *out = -*out;
    return true;
}

bool number_parse_double(str spelling, double *out) {
    return parse_real(spelling, false, out);
}

bool number_parse_float(str spelling, float *out) {
    double value;
    if (!parse_real(spelling, true, &value)) return false;
    *out = (float)value;
    return true;
}

bool number_parse_boolean(str spelling, bool *out) {
    static const char *const words[] = {"false", "true", "f", "t", "no", "yes", "n", "y", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!str_is(spelling, words[i])) continue;
        *out = i % 2;
        return true;
    }
    return false;
}

bool number_scan_decimal(str spelling, decimal_spelling *out) {
    *out = (decimal_spelling){.negative = take_sign(&spelling)};
    size_t at = 0, first = 0;
    bool seen_point = false;
    for (; at < spelling.size; at++) {
        char c = spelling.data[at];
        if (ascii_is_digit(c)) {
            out->precision += out->precision > 0 || c != '0';
            out->scale += seen_point;
        } else if (c == '.' && !seen_point) {
            seen_point = true;
        } else {
            break;
        }
        first += out->precision == 0;
    }
    if (at == (size_t)seen_point) return false;
    out->digits = str_slice(spelling, first, at);
    if (at == spelling.size) return true;
    int64_t exponent;
    if (ascii_lower(spelling.data[at]) != 'e') return false;
    if (!number_parse_integer(str_slice(spelling, at + 1, spelling.size), &exponent)) return false;
    if (exponent != (int32_t)exponent) return false;
    out->scale -= exponent;
    return true;
}

bool number_fit_decimal(const decimal_spelling *number, type to, int128 *out) {
    int64_t wanted = number->precision - number->scale + to.scale;
    *out = 0;
    if (number->precision == 0 || wanted < 0) return true;
    if (wanted > to.precision) return false;
    int128 unscaled = 0;
    for (size_t at = 0; at < number->digits.size; at++) {
        char c = number->digits.data[at];
        if (c == '.') continue;
        if (wanted == 0) {
            unscaled += c >= '5';
            break;
        }
        unscaled = unscaled * 10 + (c - '0');
        wanted--;
    }
    unscaled *= decimal_power_of_ten((int)wanted);
    *out = number->negative ? -unscaled : unscaled;
    return decimal_fits(unscaled, to.precision);
}

bool number_parse_decimal(str spelling, type to, int128 *out) {
    decimal_spelling number;
    return number_scan_decimal(spelling, &number) && number_fit_decimal(&number, to, out);
}

/* Prices and the like need no search for their shortest digits: no two decimals of up to 15 are the same double. */
static inline char *put_short_double(char *to, double magnitude) {
    enum { SCALE = 100000 };
    if (!(magnitude >= 1e-3 && magnitude < 1e7)) return NULL;
    uint64_t digits = (uint64_t)(int64_t)(magnitude * SCALE + 0.5);
    if ((double)(int64_t)digits / SCALE != magnitude) return NULL;
    to = put_short_unsigned(to, (uint32_t)(digits / SCALE));
    *to = '.';
    uint64_t fraction = spread_digits((uint32_t)(digits % SCALE) * (EIGHT_DIGIT_LIMIT / SCALE));
    return put_spread(to + 1, fraction, divide_up(bit_width(fraction | 1), 8));
}

static char *put_any_real(char *to, double magnitude, bool single) {
    if (!isfinite(magnitude)) return stpcpy(to, isnan(magnitude) ? "NaN" : "Infinity");
    float_digits shortest = float_shortest_digits(magnitude, single);
    size_t count = (size_t)shortest.count;
    bool is_plain = shortest.exponent >= -3 && shortest.exponent < 7;
    if (is_plain && shortest.exponent < 0)
        return mempcpy(mempcpy(to, "0.00", (size_t)(1 - shortest.exponent)), shortest.digits, count);
    size_t whole = is_plain ? (size_t)shortest.exponent + 1 : 1;
    while (count <= whole)
        shortest.digits[count++] = '0';
    to = mempcpy(to, shortest.digits, whole);
    *to = '.';
    to = mempcpy(to + 1, shortest.digits + whole, count - whole);
    if (is_plain) return to;
    *to = 'E';
    return put_integer(to + 1, shortest.exponent);
}

char *number_put_real(char *to, double value, bool single) {
    *to = '-';
    to += signbit(value) && !isnan(value);
    char *end = single ? NULL : put_short_double(to, fabs(value));
    return end ? end : put_any_real(to, fabs(value), single);
}

void number_write_integer(text *out, int64_t value) {
    char *to = text_extend(out, NUMBER_ROOM);
    if (to) out->size = (size_t)(put_integer(to, value) - out->data);
}

static void write_real(text *out, double value, bool single) {
    char *to = text_extend(out, NUMBER_ROOM);
    if (to) out->size = (size_t)(number_put_real(to, value, single) - out->data);
}

void number_write_double(text *out, double value) {
    write_real(out, value, false);
}

void number_write_float(text *out, float value) {
    write_real(out, value, true);
}

void number_write_hexadecimal(text *out, str bytes) {
    static const char digits[] = "0123456789ABCDEF";
    char *next = text_extend(out, 2 * bytes.size);
    for (size_t i = 0; next && i < bytes.size; i++) {
        *next++ = digits[(uint8_t)bytes.data[i] >> 4];
        *next++ = digits[bytes.data[i] & 15];
    }
}

status number_parse_hexadecimal(arena *scope, str digits, str *out, bool *valid) {
    uint8_t *bytes;
    TRY(NEW(scope, bytes, divide_up(digits.size, 2)));
    *out = (str){(const char *)bytes, divide_up(digits.size, 2)};
    *valid = true;
    for (size_t i = 0; i < digits.size && *valid; i++) {
        int digit = ascii_hex_value(digits.data[i]);
        size_t at = (i + digits.size % 2) / 2;
        bytes[at] = (uint8_t)(bytes[at] << 4 | digit);
        *valid = digit >= 0;
    }
    return OK;
}
