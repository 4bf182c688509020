/* epoch.c: timestamps as counts since 1970, and times as counts since midnight. `variant` is the unit in nanoseconds.
 */
#include "function/temporal/lanes.h"
#include "value/decimal.h"
#include "value/number.h"

#include <math.h>

#define NANOS_PER_MILLI (MICROS_PER_MILLI * NANOS_PER_MICRO)

static status timestamp_from_decimal(const invocation *in, decimal_number seconds, datum *out) {
    int extra_digits = seconds.scale - MICROSECOND_DIGITS;
    int128 micros;
    if (extra_digits > 0 && seconds.unscaled % decimal_power_of_ten(extra_digits) != 0)
        return fail(in->cx, ERR_ARITHMETIC_OVERFLOW, in->call->at, "A TIMESTAMP holds at most 6 fraction digits.");
    if (!decimal_rescale(seconds, type_decimal(MAX_DECIMAL_DIGITS, MICROSECOND_DIGITS), &micros) ||
        micros != (int64_t)micros)
        return fail_out_of_range(in->cx, in->call->type, in->call->at);
    out->integer = (int64_t)micros;
    return OK;
}

static int64_t ticks_per_unit(const invocation *in, type t) {
    return type_is_nanosecond(t) || t.id == TYPE_TIME ? in->call->variant : in->call->variant / NANOS_PER_MICRO;
}

static status timestamp_from_count(const invocation *in, const datum *args, datum *out) {
    type given = arg_type(in, 0);
    if (type_is_floating(given)) {
        out->is_null = !isfinite(args[0].real);
        out->integer = double_to_bigint(args[0].real * (double)MICROS_PER_SECOND);
        return OK;
    }
    if (given.id == TYPE_DECIMAL && !type_is_nanosecond(in->call->type))
        return timestamp_from_decimal(in, (decimal_number){args[0].decimal, given.scale}, out);
    int128 count =
        given.id == TYPE_DECIMAL ? decimal_drop_digits(args[0].decimal, given.scale, ROUND_FLOOR) : args[0].integer;
    if (!__builtin_mul_overflow(count, ticks_per_unit(in, in->call->type), &out->integer)) return OK;
    return fail_out_of_range(in->cx, in->call->type, in->call->at);
}

static status timestamps_from_counts(const invocation *in, vector *out) {
    calculation c = {in};
    lanes counts = type_is_integral(arg_type(in, 0)) ? lanes_of_arg(&c, 0) : lanes_give_up(&c);
    return lanes_finish(&c, lanes_scale(&c, counts, ticks_per_unit(in, in->call->type)), out);
}

static status bind_timestamp_nanos(binding *b) {
    b->call->type = type_with_precision(TYPE_TIMESTAMP, NANOSECOND_DIGITS);
    return OK;
}

static status time_from_count(const invocation *in, const datum *args, datum *out) {
    type given = arg_type(in, 0);
    int128 nanos = -1;
    if (type_is_integral(given))
        nanos = (int128)args[0].integer * in->call->variant;
    else if (type_is_floating(given) && isfinite(args[0].real))
        nanos = double_to_bigint(args[0].real * (double)NANOS_PER_SECOND);
    else if (given.id == TYPE_DECIMAL &&
             decimal_fits(args[0].decimal, (int)size_min(given.scale + 6, MAX_DECIMAL_DIGITS)))
        nanos = decimal_truncated((decimal_number){args[0].decimal, given.scale}, NANOSECOND_DIGITS);
    if (nanos < 0 || nanos >= NANOS_PER_DAY)
        return fail(in->cx, ERR_DATETIME_FIELD_OUT_OF_BOUNDS__WITHOUT_SUGGESTION, in->call->at,
                    "A TIME must be from 00:00:00 up to, but not including, 24:00:00.");
    out->integer = (int64_t)nanos;
    return OK;
}

static status count_row(const invocation *in, const datum *args, datum *out) {
    int64_t count = floor_divide(args[0].integer, ticks_per_unit(in, arg_type(in, 0)));
    if (in->call->type.id == TYPE_DECIMAL)
        out->decimal = count;
    else
        out->integer = count;
    return OK;
}

static status count_batch(const invocation *in, vector *out) {
    calculation c = {in};
    return lanes_finish(&c, lanes_divide(&c, lanes_of_arg(&c, 0), ticks_per_unit(in, arg_type(in, 0))), out);
}

static status bind_unix_nanos(binding *b) {
    type given = bound_type(b, 0);
    return given.id == TYPE_VOID || type_is_nanosecond(given) ? OK : bind_fail_arg_type(b, 0, "a nanosecond timestamp");
}

static status seconds_of_time_row(const invocation *in, const datum *args, datum *out) {
    out->decimal = decimal_drop_digits(args[0].integer, NANOSECOND_DIGITS - in->call->type.scale, ROUND_HALF_UP);
    return OK;
}

#define TO_TIMESTAMP(unit)                                                                                             \
    .flags = FN_STRICT | FN_ANY_FORM, .variant = (unit), .row = timestamp_from_count, .batch = timestamps_from_counts
#define TO_TIME(unit) .flags = FN_STRICT, .variant = (unit), .bind = bind_time_function, .row = time_from_count
#define TO_COUNT(unit)                                                                                                 \
    .flags = FN_STRICT | FN_ANY_FORM | FN_NEVER_FAILS, .variant = (unit), .row = count_row, .batch = count_batch
#define UNIX_COUNT(unit) .signature = "(time DATETIME!) -> BIGINT", TO_COUNT(unit)

const function epoch_functions[] = {
    {.name = "timestamp_seconds",
     .signature = "(seconds NUMERIC!) -> TIMESTAMP",
     TO_TIMESTAMP(NANOS_PER_SECOND),
     .doc = "The instant that many seconds after 1970 UTC.",
     .example = "timestamp_seconds(86400.5)",
     .result = "1970-01-02 00:00:00.5"},
    {.name = "timestamp_millis",
     .signature = "(milliseconds INTEGRAL) -> TIMESTAMP",
     TO_TIMESTAMP(NANOS_PER_MILLI),
     .doc = "The instant that many milliseconds after 1970 UTC.",
     .example = "timestamp_millis(1500)",
     .result = "1970-01-01 00:00:01.5"},
    {.name = "timestamp_micros",
     .signature = "(microseconds INTEGRAL) -> TIMESTAMP",
     TO_TIMESTAMP(NANOS_PER_MICRO),
     .doc = "The instant that many microseconds after 1970 UTC.",
     .example = "timestamp_micros(1500)",
     .result = "1970-01-01 00:00:00.0015"},
    {.name = "unix_seconds",
     UNIX_COUNT(NANOS_PER_SECOND),
     .doc = "The whole seconds since 1970 UTC.",
     .example = "unix_seconds(TIMESTAMP '1970-01-01 00:01:00.9Z')",
     .result = "60"},
    {.name = "unix_millis",
     UNIX_COUNT(NANOS_PER_MILLI),
     .doc = "The whole milliseconds since 1970 UTC.",
     .example = "unix_millis(TIMESTAMP '1970-01-01 00:01:00.9Z')",
     .result = "60900"},
    {.name = "unix_micros",
     UNIX_COUNT(NANOS_PER_MICRO),
     .doc = "The whole microseconds since 1970 UTC.",
     .example = "unix_micros(TIMESTAMP '1970-01-01 00:00:00.9Z')",
     .result = "900000"},
    {.name = "unix_date",
     .signature = "(date DATE!) -> INT",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .batch = retype_argument,
     .doc = "The days since 1970-01-01.",
     .example = "unix_date(DATE '1970-02-01')",
     .result = "31"},
    {.name = "date_from_unix_date",
     .signature = "(days INT) -> DATE",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .batch = retype_argument,
     .doc = "The date that many days after 1970-01-01.",
     .example = "date_from_unix_date(31)",
     .result = "1970-02-01"},
    {.name = "timestamp_nanos",
     .signature = "(nanoseconds INTEGRAL|DECIMAL!) -> a nanosecond timestamp",
     .bind = bind_timestamp_nanos,
     TO_TIMESTAMP(1),
     .doc = "The instant that many nanoseconds after 1970 UTC.",
     .example = "timestamp_nanos(1500)",
     .result = "1970-01-01 00:00:00.0000015"},
    {.name = "unix_nanos",
     .signature = "(time ANY) -> DECIMAL(21,0)",
     .flags = FN_STRICT,
     .variant = 1,
     .bind = bind_unix_nanos,
     .row = count_row,
     .doc = "The nanoseconds since 1970 UTC of a nanosecond timestamp.",
     .example = "unix_nanos(TIMESTAMP '1970-01-01 00:00:01.000000002Z')",
     .result = "1000000002"},
    {.name = "time_from_seconds",
     .signature = "(seconds NUMERIC!) -> TIME",
     TO_TIME(NANOS_PER_SECOND),
     .doc = "The time that many seconds after midnight.",
     .example = "time_from_seconds(90.5)",
     .result = "00:01:30.5"},
    {.name = "time_from_millis",
     .signature = "(milliseconds INTEGRAL) -> TIME",
     TO_TIME(NANOS_PER_MILLI),
     .doc = "The time that many milliseconds after midnight.",
     .example = "time_from_millis(1500)",
     .result = "00:00:01.5"},
    {.name = "time_from_micros",
     .signature = "(microseconds INTEGRAL) -> TIME",
     TO_TIME(NANOS_PER_MICRO),
     .doc = "The time that many microseconds after midnight.",
     .example = "time_from_micros(1500)",
     .result = "00:00:00.0015"},
    {.name = "time_to_seconds",
     .signature = "(time TIME!) -> DECIMAL(14,6)",
     .bind = bind_time_function,
     .flags = FN_STRICT,
     .row = seconds_of_time_row,
     .doc = "The seconds since midnight.",
     .example = "time_to_seconds(TIME '00:01:30.5')",
     .result = "90.500000"},
    {.name = "time_to_millis",
     .signature = "(time TIME!) -> BIGINT",
     .bind = bind_time_function,
     TO_COUNT(NANOS_PER_MILLI),
     .doc = "The whole milliseconds since midnight.",
     .example = "time_to_millis(TIME '00:01:30.5')",
     .result = "90500"},
    {.name = "time_to_micros",
     .signature = "(time TIME!) -> BIGINT",
     .bind = bind_time_function,
     TO_COUNT(NANOS_PER_MICRO),
     .doc = "The whole microseconds since midnight.",
     .example = "time_to_micros(TIME '00:00:00.5')",
     .result = "500000"},
    {0},
};
