/* shift.c: + and - on dates, times, timestamps and intervals. A call's `variant` is the sign of its step. */
#include "function/temporal/lanes.h"

static status overflow(const invocation *in) {
    return fail_out_of_range(in->cx, in->call->type, in->call->at);
}

static bool add_calendar_intervals(calendar_interval a, calendar_interval b, int64_t sign, calendar_interval *out) {
    bool overflows = __builtin_add_overflow(a.months, sign * b.months, &out->months);
    overflows |= __builtin_add_overflow(a.days, sign * b.days, &out->days);
    overflows |= __builtin_add_overflow(a.microseconds, (int128)sign * b.microseconds, &out->microseconds);
    return !overflows;
}

static status add_intervals(const invocation *in, const datum *args, datum *out) {
    int64_t sign = in->call->variant;
    if (in->call->type.id == TYPE_INTERVAL) {
        if (add_calendar_intervals(args[0].interval, args[1].interval, sign, &out->interval) || !in->call->ansi)
            return OK;
        return fail_too_long(in->cx, in->call->at);
    }
    if (__builtin_add_overflow(args[0].integer, (int128)sign * args[1].integer, &out->integer)) return overflow(in);
    return in->call->type.id == TYPE_DAY_TIME || fits_int32(out->integer) ? OK : overflow(in);
}

/* The distance on the wall clock, so a day on which the clocks change is still one day long. */
static status subtract_points(const invocation *in, const datum *args, datum *out) {
    moment end = wall_of_arg(in, args, 0), start = wall_of_arg(in, args, 1);
    int64_t fraction = end.nanos / NANOS_PER_MICRO - start.nanos / NANOS_PER_MICRO;
    int128 micros = (int128)(end.seconds - start.seconds) * MICROS_PER_SECOND + fraction;
    if (arg_type(in, 0).id == TYPE_TIME) micros = (args[0].integer - args[1].integer) / NANOS_PER_MICRO;
    out->integer = (int64_t)micros;
    return out->integer == micros ? OK : overflow(in);
}

static bool read_step(type t, const datum *value, int64_t sign, calendar_interval *out) {
    calendar_interval step = {.months = (int32_t)value->integer};
    if (t.id == TYPE_INTERVAL) step = value->interval;
    if (t.id == TYPE_DAY_TIME) step = interval_of_micros(value->integer);
    return add_calendar_intervals((calendar_interval){0}, step, sign, out);
}

static status shift_date(const invocation *in, int64_t days, calendar_interval step, datum *out) {
    if (step.microseconds == 0) return give_days(in, days_plus_months(days, step.months) + step.days, out);
    if (in->call->ansi)
        return fail(in->cx, ERR_INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION, in->call->at,
                    "A DATE cannot move by hours, minutes or seconds. Cast it to TIMESTAMP first.");
    zone_cursor clock = zone_cursor_of(in->call->zone);
    moment moved = moment_plus(&clock, moment_from_wall(&clock, moment_on_day(days, 0)), step);
    return give_days(in, moment_day(moment_to_wall(&clock, moved)), out);
}

static status shift_time(const invocation *in, int64_t nanos, calendar_interval step, datum *out) {
    out->integer = floor_to_digits(nanos + step.microseconds * NANOS_PER_MICRO, in->call->type.precision);
    return step.days == 0 && out->integer >= 0 && out->integer < NANOS_PER_DAY ? OK : overflow(in);
}

/* The operand that has the result's type. */
static size_t point_index(const invocation *in) {
    return arg_type(in, 0).id == in->call->type.id ? 0 : 1;
}

static status shift_row(const invocation *in, const datum *args, datum *out) {
    type result = in->call->type;
    if (type_is_interval(result))
        return arg_type(in, 0).id == result.id ? add_intervals(in, args, out) : subtract_points(in, args, out);
    size_t point = point_index(in);
    if (type_is_integral(arg_type(in, 1 - point))) { /* Spark lets this wrap, even in ANSI mode */
        out->integer = (int32_t)(args[point].integer + in->call->variant * args[1 - point].integer);
        return OK;
    }
    calendar_interval step;
    if (!read_step(arg_type(in, 1 - point), &args[1 - point], in->call->variant, &step)) return overflow(in);
    if (result.id == TYPE_DATE) return shift_date(in, args[point].integer, step, out);
    if (result.id == TYPE_TIME) return shift_time(in, args[point].integer, step, out);
    zone_cursor clock = clock_for(result, in->call->zone);
    return give_moment(in, moment_plus(&clock, moment_of(result, args[point].integer), step), out);
}

static lanes wall_micros(calculation *c, size_t index) {
    type t = arg_type(c->in, index);
    lanes value = lanes_of_arg(c, index);
    if (t.id == TYPE_DATE) return lanes_scale(c, value, MICROS_PER_DAY);
    if (!type_is_timestamp(t)) return lanes_give_up(c);
    lane_clock clock = lane_clock_for(c, t);
    return lanes_divide(c, lanes_to_wall(c, clock, value), clock.second / MICROS_PER_SECOND);
}

static lanes shift_by_constant(calculation *c, lanes points, const vector *steps) {
    type result = c->in->call->type;
    datum value = vector_scalar(steps, 0);
    calendar_interval step;
    if (!read_step(steps->type, &value, c->in->call->variant, &step)) return lanes_give_up(c);
    if (type_is_timestamp(result)) return lanes_plus_interval(c, lane_clock_for(c, result), points, step);
    if (step.microseconds != 0) return lanes_give_up(c);
    return lanes_add(c, lanes_plus_months(c, points, step.months), lanes_constant(step.days));
}

static lanes shift_points(calculation *c) {
    const invocation *in = c->in;
    type result = in->call->type;
    int64_t sign = in->call->variant;
    size_t step = 1 - point_index(in);
    lanes points = lanes_of_arg(c, 1 - step);
    if (type_is_integral(arg_type(in, step))) return lanes_add_scaled(c, points, lanes_of_arg(c, step), sign);
    if (in->args[step].form == FORM_CONSTANT) return shift_by_constant(c, points, &in->args[step]);
    if (arg_type(in, step).id != TYPE_DAY_TIME) return lanes_give_up(c);
    lanes micros = lanes_of_arg(c, step);
    if (result.id == TYPE_DATE) return lanes_add_scaled(c, points, lanes_divide(c, micros, MICROS_PER_DAY), sign);
    lane_clock clock = lane_clock_for(c, result);
    bool is_elapsed_time =
        time_zone_is_fixed(clock.zone) || (micros.low > -MICROS_PER_DAY && micros.high < MICROS_PER_DAY);
    if (!is_elapsed_time) return lanes_give_up(c);
    return lanes_add_scaled(c, points, micros, sign * clock.second / MICROS_PER_SECOND);
}

static lanes shift_lanes(calculation *c) {
    const expr *call = c->in->call;
    if (type_is_datetime(call->type)) return shift_points(c);
    if (!type_is_ansi_interval(call->type)) return lanes_give_up(c);
    if (arg_type(c->in, 0).id != call->type.id) return lanes_subtract(c, wall_micros(c, 0), wall_micros(c, 1));
    return lanes_add_scaled(c, lanes_of_arg(c, 0), lanes_of_arg(c, 1), call->variant);
}

static status shift_batch(const invocation *in, vector *out) {
    calculation c = {in};
    return lanes_finish(&c, shift_lanes(&c), out);
}

#define SHIFT(word, sign)                                                                                              \
    .name = (word), .signature = "(a ANY, b ANY) -> as bound", .variant = (sign),                                      \
    .flags = FN_STRICT | FN_ANY_FORM | FN_INTERNAL, .row = shift_row, .batch = shift_batch

const function temporal_shifts[] = {
    {SHIFT("temporal_add", 1)},
    {SHIFT("temporal_subtract", -1)},
    {0},
};
