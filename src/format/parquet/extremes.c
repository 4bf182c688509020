#include "format/parquet/extremes.h"

#include <math.h>

enum { LONGEST_LIMIT_BYTES = 256 }; /* longer strings would swell the footer, which every reader reads whole */

static inline void add_integers(extremes *known, const void *numbers, size_t count, size_t width) {
    int64_t least = known->least.integer, most = known->most.integer;
    for (size_t i = 0; i < count; i++) {
        int64_t number = width == sizeof number ? ((const int64_t *)numbers)[i] : ((const int32_t *)numbers)[i];
        least = int64_min(least, number);
        most = int64_max(most, number);
    }
    known->least.integer = least;
    known->most.integer = most;
}

static inline void add_reals(extremes *known, const void *numbers, size_t count, size_t width) {
    double least = known->least.real, most = known->most.real;
    bool has_nan = false;
    for (size_t i = 0; i < count; i++) {
        double number = width == sizeof number ? ((const double *)numbers)[i] : ((const float *)numbers)[i];
        least = number < least ? number : least;
        most = number > most ? number : most;
        has_nan |= isnan(number);
    }
    known->least.real = least;
    known->most.real = most;
    known->has_nan |= has_nan;
}

static void add_strings(extremes *known, const str *strings, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (str_compare(strings[i], known->least.bytes) < 0) known->least.bytes = strings[i];
        if (str_compare(strings[i], known->most.bytes) > 0) known->most.bytes = strings[i];
    }
}

static bool is_real(physical_type physical) {
    return physical == PHYSICAL_FLOAT || physical == PHYSICAL_DOUBLE;
}

void extremes_add(extremes *known, const vector *stored) {
    if (stored->count == 0 || known->physical == PHYSICAL_BOOLEAN || known->physical == PHYSICAL_FIXED_BYTES) return;
    if (!known->has_values) {
        known->least = is_real(known->physical) ? (datum){.real = INFINITY} : vector_scalar(stored, 0);
        known->most = is_real(known->physical) ? (datum){.real = -INFINITY} : known->least;
        known->has_values = true;
    }
    switch (known->physical) {
    case PHYSICAL_INT32: add_integers(known, stored->data, stored->count, sizeof(int32_t)); break;
    case PHYSICAL_INT64: add_integers(known, stored->data, stored->count, sizeof(int64_t)); break;
    case PHYSICAL_FLOAT: add_reals(known, stored->data, stored->count, sizeof(float)); break;
    case PHYSICAL_DOUBLE: add_reals(known, stored->data, stored->count, sizeof(double)); break;
    default: add_strings(known, stored->data, stored->count); break;
    }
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
