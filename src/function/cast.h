/* cast.h: conversions between types. */
#pragma once

#include "function/function.h"

typedef enum cast_mode {
    CAST_LEGACY, /* ANSI off: overflow wraps, and bad text gives NULL */
    CAST_ANSI,
    CAST_TRY,   /* ANSI's rules, with NULL for each failure */
    CAST_STORE, /* into a table's column */
} cast_mode;

static inline cast_mode default_cast_mode(const ctx *cx) {
    return cx->settings->ansi ? CAST_ANSI : CAST_LEGACY;
}

/* CAST or TRY_CAST as the user wrote it: checked, and named after it. The call's `variant` is the mode. */
MUST_USE status cast_explicit(ctx *cx, arena *scope, expr *operand, type to, cast_mode mode, span at, expr **out);

/* A cast that coercion calls for. It keeps the operand's name, and is the operand if the types are equal. */
MUST_USE status cast_implicit(ctx *cx, arena *scope, expr *operand, type to, expr **out);

typedef struct conversion {
    type from, to;
    cast_mode mode;
    const time_zone *zone;
    span at;
} conversion;

/* Converts one value, nested or NULL ones too, using cx->scratch. */
MUST_USE status cast_datum(ctx *cx, const conversion *how, const datum *value, datum *out);

/* Whether the mode allows the cast at all, whatever the value. */
bool can_cast(type from, type to, cast_mode mode);

/* Whether, with ANSI mode off, it can turn a value into NULL. No map's keys may be cast like that. */
bool cast_may_give_null(type from, type to);

/* The name of a selected expression. Spark names a cast of a column after the column, but only at the top. */
str cast_column_name(const expr *selected);

MUST_USE status cast_batch(const invocation *in, vector *out);
MUST_USE status cast_to_text_batch(const invocation *in, vector *out, bool *done); /* not done for the rarer types */

/* The errors of a cast whose text cannot be read, and of one whose value does not fit. */
MUST_USE status cast_fail_input(ctx *cx, const conversion *how, const datum *value);
MUST_USE status cast_fail_overflow(ctx *cx, const conversion *how, const datum *value);

/* Whether it is a cast between scalars with a date, a time or an interval on either side. */
static inline bool cast_is_temporal(type from, type to) {
    bool from_temporal = from.id >= TYPE_DATE && from.id <= TYPE_INTERVAL;
    bool to_temporal = to.id >= TYPE_DATE && to.id <= TYPE_INTERVAL;
    return (from_temporal || to_temporal) && from.id < TYPE_VARIANT && to.id < TYPE_VARIANT;
}
