#include "format/parquet/extremes.h"

#include "format/parquet/unpack_kernels.h"

#include <endian.h>
#include <math.h>

enum { LONGEST_LIMIT_BYTES = 256 }; /* longer strings would swell the footer, which every reader reads whole */

/* The inverse of the kernel's codes for reals. */
static double real_of_code(int64_t code, physical_type physical) {
    union {
        int64_t bits;
        double wide;
        float narrow;
    } real = {code < 0 ? code ^ (physical == PHYSICAL_FLOAT ? INT32_MAX : INT64_MAX) : code};
    return physical == PHYSICAL_FLOAT ? real.narrow : real.wide;
}

/* The first eight bytes as a number, which orders most strings. */
static inline uint64_t leading_word(str s) {
    uint64_t word = 0;
    if (s.size) memcpy(&word, s.data, sizeof word);
    return s.size < sizeof word ? be64toh(word) & ~(UINT64_MAX >> 8 * s.size) : be64toh(word);
}

static void find_string_range(const str *strings, size_t count, extremes *out) {
    out->least.bytes = out->most.bytes = strings[0];
    uint64_t low = leading_word(strings[0]), high = low;
    for (size_t i = 1; i < count; i++) {
        uint64_t word = leading_word(strings[i]);
        if (word <= low && str_compare(strings[i], out->least.bytes) < 0) {
            out->least.bytes = strings[i];
            low = word;
        }
        if (word >= high && str_compare(strings[i], out->most.bytes) > 0) {
            out->most.bytes = strings[i];
            high = word;
        }
    }
}

static bool is_real(physical_type physical) {
    return physical == PHYSICAL_FLOAT || physical == PHYSICAL_DOUBLE;
}

void extremes_add(const ctx *cx, extremes *known, const vector *stored) {
    physical_type physical = known->physical;
    if (stored->count == 0 || physical == PHYSICAL_BOOLEAN || physical == PHYSICAL_FIXED_BYTES) return;
    extremes more = {.physical = physical, .has_values = true};
    if (physical == PHYSICAL_BYTES)
        find_string_range(stored->data, stored->count, &more);
    else
        KERNELS(cx, unpack_kernels)
            ->find_range(stored->data, stored->count, type_width(stored->type), is_real(physical), &more.least.integer,
                         &more.most.integer);
    if (is_real(physical)) {
        more.least.real = real_of_code(more.least.integer, physical);
        more.most.real = real_of_code(more.most.integer, physical);
        more.has_nan = isnan(more.least.real) || isnan(more.most.real);
    }
    extremes_merge(known, &more);
}

void extremes_merge(extremes *known, const extremes *more) {
    if (!known->has_values) *known = *more;
    if (!more->has_values) return;
    type t = type_of(is_real(known->physical) ? TYPE_DOUBLE : TYPE_BIGINT);
    if (known->physical == PHYSICAL_BYTES) t = type_of(TYPE_BINARY);
    if (datum_compare(t, &more->least, &known->least) < 0) known->least = more->least;
    if (datum_compare(t, &more->most, &known->most) > 0) known->most = more->most;
    known->has_nan |= more->has_nan;
}

/* The format wants a limit of zero to have the sign that bounds both zeros. */
static status write_limit(arena *scope, physical_type physical, datum limit, double zero, str *out) {
    if (physical == PHYSICAL_BYTES) return str_copy(scope, limit.bytes, out);
    if (is_real(physical) && limit.real == 0) limit.real = zero;
    if (physical == PHYSICAL_FLOAT)
        return str_copy(scope, (str){(char *)&(float){(float)limit.real}, sizeof(float)}, out);
    return str_copy(scope, (str){(char *)&limit, physical == PHYSICAL_INT32 ? sizeof(int32_t) : sizeof(int64_t)}, out);
}

/* With a NaN there are no limits: some readers would take them to cover it. */
status extremes_describe(arena *scope, const extremes *known, chunk_statistics *out) {
    if (!known->has_values || known->has_nan) return OK;
    if (known->physical == PHYSICAL_BYTES &&
        size_max(known->least.bytes.size, known->most.bytes.size) > LONGEST_LIMIT_BYTES)
        return OK;
    out->present |= thrift_bit(MIN_ID) | thrift_bit(MAX_ID) | (is_real(known->physical) ? thrift_bit(NAN_COUNT_ID) : 0);
    TRY(write_limit(scope, known->physical, known->least, -0.0, &out->min));
    return write_limit(scope, known->physical, known->most, 0.0, &out->max);
}
