/* support.h: what the temporal functions share. */
#pragma once

#include "function/string/support.h"
#include "function/temporal/temporal.h"
#include "value/decimal.h"
#include "value/temporal.h"

static inline type arg_type(const invocation *in, size_t index) {
    return in->call->args.items[index]->type;
}
static inline type bound_type(const binding *b, size_t index) {
    return bind_arg(b, index)->type;
}
static inline moment wall_of_arg(const invocation *in, const datum *args, size_t index) {
    return wall_time_of(arg_type(in, index), args[index].integer, in->call->zone);
}

static inline int128 nanos_of(moment m) {
    return (int128)m.seconds * NANOS_PER_SECOND + m.nanos;
}

/* These set a DATE or timestamp result, and fail if the call's type cannot hold it. */
MUST_USE status give_days(const invocation *in, int64_t days, datum *out);
MUST_USE status give_moment(const invocation *in, moment value, datum *out);

/* The number counted in units of its `digits`th fraction digit, cut toward zero. It wraps beyond 64 bits. */
int64_t decimal_truncated(decimal_number number, int digits);

/* In a call's `variant`: it is a try_ form. */
enum { IS_TRY = 1 << 8 };

/* Whether bad input gives NULL. Unlike FN_TRY, this leaves a function free to raise its other errors. */
static inline bool gives_null_for_bad_input(const expr *call) {
    return (call->variant & IS_TRY) || !call->ansi;
}

/* The type that TIMESTAMP means in SQL text. */
static inline type default_timestamp_type(const ctx *cx) {
    return type_of(cx->settings->timestamp_means_ntz ? TYPE_TIMESTAMP_NTZ : TYPE_TIMESTAMP);
}

/* Appends a call of the function, which takes no arguments. */
MUST_USE status bind_default_call(binding *b, const char *name);

/* Whether the argument is a string that is the same in every row, and not NULL. */
bool is_literal_text(const binding *b, size_t index);

/* The zone that an argument names. A literal is looked up once, by bind_zone_arg; otherwise `own` holds the result. */
MUST_USE status bind_zone_arg(binding *b, size_t index, const time_zone **out);
MUST_USE status zone_of_arg(const invocation *in, const time_zone *bound, str name, time_zone *own, zone_cursor *out);

/* Turns the call into one of another row, whose signature its arguments already fit. */
void bind_to_row(binding *b, const char *name, type result);

/* Makes the argument a TIMESTAMP, unless it is a nanosecond timestamp. */
MUST_USE status bind_instant_arg(binding *b, size_t index);

MUST_USE status bind_check_days(binding *b, size_t index); /* fails unless it is an INT or narrower */
MUST_USE status fail_time_unit(const invocation *in, str name);
MUST_USE status fail_too_long(ctx *cx, span at); /* where Spark has ARITHMETIC_OVERFLOW for an interval */

/* The `bind` of functions that work on TIME values. */
MUST_USE status bind_time_function(binding *b);
