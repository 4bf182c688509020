/* type.h: SQL types. They are small and passed by value; only nested ones point into an arena. */
#pragma once

#include "base/context.h"

/* The comments say what one row holds in a vector. */
typedef enum type_id {
    TYPE_VOID,    /* int8_t; the type of an untyped NULL */
    TYPE_BOOLEAN, /* int8_t, 0 or 1 */
    TYPE_TINYINT,
    TYPE_SMALLINT,
    TYPE_INT,
    TYPE_BIGINT,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_DECIMAL,       /* unscaled: int64_t up to 18 digits, int128 beyond */
    TYPE_STRING,        /* str */
    TYPE_BINARY,        /* str */
    TYPE_DATE,          /* int32_t days since 1970 */
    TYPE_TIME,          /* int64_t nanoseconds since midnight */
    TYPE_TIMESTAMP,     /* int64_t since 1970 UTC: microseconds at precision 6, nanoseconds at 7 to 9 */
    TYPE_TIMESTAMP_NTZ, /* the same, on the wall clock */
    TYPE_YEAR_MONTH,    /* int32_t months */
    TYPE_DAY_TIME,      /* int64_t microseconds */
    TYPE_INTERVAL,      /* calendar_interval */
    TYPE_VARIANT,       /* str: the metadata bytes, then the value bytes */
    TYPE_ARRAY,         /* list_range into the one child */
    TYPE_MAP,           /* list_range into both children, the keys and the values */
    TYPE_STRUCT,        /* nothing but a child for each field */
} type_id;

typedef enum storage {
    STORE_INT8,
    STORE_INT16,
    STORE_INT32,
    STORE_INT64,
    STORE_INT128,
    STORE_FLOAT,
    STORE_DOUBLE,
    STORE_BYTES,
    STORE_INTERVAL,
    STORE_LIST,
    STORE_STRUCT,
} storage;

typedef enum interval_unit { UNIT_YEAR, UNIT_MONTH, UNIT_DAY, UNIT_HOUR, UNIT_MINUTE, UNIT_SECOND } interval_unit;

enum { MAX_DECIMAL_DIGITS = 38, MAX_SHORT_DECIMAL_DIGITS = 18, MICROSECOND_DIGITS = 6, NANOSECOND_DIGITS = 9 };

typedef struct type {
    type_id id : 8;
    uint8_t precision; /* DECIMAL: digits. TIME and timestamps: fraction digits. */
    uint8_t scale;
    interval_unit first_unit : 4, last_unit : 4;
    uint32_t field_count; /* ARRAY: its element. MAP: key and value. STRUCT: its fields. */
    const struct field *fields;
} type;

typedef struct field {
    str name;
    type type;
} field;

typedef LIST(field) field_list;

typedef struct calendar_interval {
    int32_t months, days;
    int64_t microseconds;
} calendar_interval;

typedef struct list_range {
    uint32_t start, count;
} list_range;

/* The type with its default parameters: DECIMAL(10,0), microseconds, DAY TO SECOND, YEAR TO MONTH. */
type type_of(type_id id);
type type_decimal(int precision, int scale);
type type_with_precision(type_id id, int fraction_digits);
type type_interval(interval_unit first, interval_unit last);
type type_struct(field_list fields); /* borrows them */
MUST_USE status type_array(arena *scope, type element, type *out);
MUST_USE status type_map(arena *scope, type key, type value, type *out);
MUST_USE status type_copy(arena *scope, type original, type *out);

static inline type type_child(type t, size_t index) {
    return t.fields[index].type;
}
static inline bool type_is_integral(type t) {
    return t.id >= TYPE_TINYINT && t.id <= TYPE_BIGINT;
}
/* Whether both are integers, and `to` has room for every value of `from`. */
static inline bool type_integer_fits(type from, type to) {
    return type_is_integral(from) && type_is_integral(to) && from.id <= to.id;
}
static inline bool type_is_floating(type t) {
    return t.id == TYPE_FLOAT || t.id == TYPE_DOUBLE;
}
static inline bool type_is_numeric(type t) {
    return t.id >= TYPE_TINYINT && t.id <= TYPE_DECIMAL;
}
static inline bool type_is_timestamp(type t) {
    return t.id == TYPE_TIMESTAMP || t.id == TYPE_TIMESTAMP_NTZ;
}
static inline bool type_is_nanosecond(type t) {
    return type_is_timestamp(t) && t.precision > MICROSECOND_DIGITS;
}
static inline bool type_is_datetime(type t) {
    return t.id == TYPE_DATE || type_is_timestamp(t);
}
static inline bool type_is_interval(type t) {
    return t.id == TYPE_YEAR_MONTH || t.id == TYPE_DAY_TIME || t.id == TYPE_INTERVAL;
}
static inline bool type_is_nested(type t) {
    return t.id >= TYPE_ARRAY;
}

storage type_storage(type t);
size_t type_width(type t); /* bytes for one row; 0 for STRUCT */
bool type_equal(type a, type b);
bool type_same_shape(type a, type b);   /* equal but for the names of struct fields */
bool type_contains(type t, type_id id); /* at any depth */
bool type_is_orderable(type t);

void type_write(text *out, type t);     /* as dtypes spells it: array<struct<a:int>> */
void type_write_sql(text *out, type t); /* as SQL spells it: ARRAY<STRUCT<a: INT>> */
const char *type_name(ctx *cx, type t); /* the SQL spelling, in scratch memory, for messages */
const char *interval_unit_name(interval_unit unit);
