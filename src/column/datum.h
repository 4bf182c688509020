/* datum.h: one value outside a vector, for literals and for code that works a row at a time.
 * Its type is known from context. Strings point into wherever they came from. */
#pragma once

#include "column/vector.h"

typedef struct datum {
    union {
        int64_t integer; /* BOOLEAN, the integers, dates, times and the two ANSI intervals */
        double real;     /* FLOAT too */
        int128 decimal;  /* unscaled, at any precision */
        str bytes;       /* STRING, BINARY, VARIANT */
        calendar_interval interval;
        struct {
            struct datum *items; /* elements or fields; a map's keys are followed by its values */
            size_t count;        /* of elements, fields or map entries */
        };
    };
    bool is_null;
} datum;

typedef LIST(datum) datum_list;

#define NULL_DATUM ((datum){.is_null = true})

/* For a vector of any form whose type is not nested. */
datum vector_scalar(const vector *v, size_t row);

/* For any vector. The items of nested values are put in `scope`. */
MUST_USE status vector_get(arena *scope, const vector *v, size_t row, datum *out);

/* Fills one row of a flat vector whose type is not nested. A NULL needs vector_allow_nulls first. */
void vector_set_scalar(vector *v, size_t row, const datum *value);

MUST_USE status vector_from_datums(arena *scope, type t, const datum *values, size_t count, vector *out);
MUST_USE status vector_constant(arena *scope, type t, const datum *value, size_t count, vector *out);

MUST_USE status datum_copy(arena *scope, type t, const datum *value, datum *out); /* strings and items too */

/* SQL's order: NULL first, NaN last and equal to itself, -0.0 equal to 0.0, a prefix before the longer array. */
int datum_compare(type t, const datum *a, const datum *b);

/* Maps doubles to integers in that same order. */
static inline int64_t double_order_code(double real) {
    double unsigned_zero = real + 0.0; /* turns -0.0 into 0.0 */
    int64_t bits;
    memcpy(&bits, &unsigned_zero, sizeof bits);
    int64_t is_nan = -(int64_t)((bits & INT64_MAX) > 0x7FF0000000000000);
    return ((bits ^ (bits >> 63 & INT64_MAX)) & ~is_nan) | (INT64_MAX & is_nan);
}

/* Whether values of the type fit 64-bit codes that keep their order and equality. */
bool type_has_order_code(type t);
int64_t datum_order_code(type t, const datum *value);
MUST_USE status vector_order_codes(arena *scope, const vector *flat, const int64_t **out); /* may be flat->data */

/* Appends bytes that compare, by memcmp, as datum_compare does. No key is a prefix of another. */
void datum_write_key(text *out, type t, const datum *value);
MUST_USE status vector_row_key(arena *scope, const vector *v, size_t row, str *out); /* those bytes for one row */
