/* cast_batch.c: the temporal casts that whole columns go through. */

#include "function/temporal/lanes.h"
#include "value/temporal_format.h"
#include "value/temporal_parse.h"

static lanes change_precision(calculation *c, lanes ticks, type from, type to) {
    if (!type_is_nanosecond(from)) return lanes_scale(c, ticks, ticks_per_second(to) / MICROS_PER_SECOND);
    if (!type_is_nanosecond(to)) return lanes_divide(c, ticks, NANOS_PER_MICRO);
    return to.precision < from.precision ? lanes_round_down(c, ticks, nanos_per_digit(to.precision), 0) : ticks;
}

static lanes between_datetimes(calculation *c, type from, type to) {
    lanes values = lanes_of_arg(c, 0);
    if (from.id == to.id) return from.id == TYPE_DATE ? values : change_precision(c, values, from, to);
    lane_clock source = lane_clock_for(c, from), target = lane_clock_for(c, to);
    if (from.id == TYPE_DATE) return lanes_from_wall(c, target, lanes_scale(c, values, target.day), NULL);
    lanes wall = lanes_to_wall(c, source, values);
    if (to.id == TYPE_DATE) return lanes_divide(c, wall, source.day);
    return lanes_from_wall(c, target, change_precision(c, wall, from, to), NULL);
}

static lanes cast_lanes(calculation *c, type from, type to) {
    if (type_is_datetime(from) && type_is_datetime(to)) return between_datetimes(c, from, to);
    if (type_is_integral(from) && to.id == TYPE_TIMESTAMP) return lanes_scale(c, lanes_of_arg(c, 0), MICROS_PER_SECOND);
    if (from.id == TYPE_TIMESTAMP && to.id == TYPE_BIGINT)
        return lanes_divide(c, lanes_of_arg(c, 0), MICROS_PER_SECOND);
    return lanes_give_up(c);
}

/* Stops at the first text that it cannot read, and says so in *complete. */
static status read_texts(const invocation *in, vector *out, bool *complete) {
    type to = in->call->type;
    const settings *options = in->cx->settings;
    bool is_constant = expr_is_constant(in->call->args.items[0]);
    zone_cursor clock = clock_for(to, in->call->zone);
    TRY(vector_new(&in->cx->scratch, to, in->count, out));
    *complete = true;
    for (size_t i = 0; i < in->count && *complete; i++) {
        str written = vector_str(&in->args[0], i);
        datum value = {0};
        int32_t days;
        if (invocation_skips(in, i))
            value.integer = 0;
        else if (to.id == TYPE_DATE && date_from_text(written, &days))
            value.integer = days;
        else if (to.id == TYPE_DATE ||
                 !timestamp_from_text(written, to, &clock, options->statement_start, &value.integer))
            *complete = is_constant && special_datetime_from_text(written, to, in->call->zone, options->statement_start,
                                                                  &value.integer);
        vector_set_scalar(out, i, &value);
    }
    return OK;
}

static bool write_text(void *state, text *out, int64_t value) {
    const calculation *c = state;
    format_temporal(out, arg_type(c->in, 0), &(datum){.integer = value}, STYLE_CAST, c->in->call->zone);
    return true;
}

status cast_temporal_batch(const invocation *in, vector *out, bool *done) {
    type from = arg_type(in, 0), to = in->call->type;
    if (from.id == TYPE_STRING && type_is_datetime(to)) return read_texts(in, out, done);
    calculation c = {in};
    if (type_is_datetime(from) && to.id == TYPE_STRING)
        return lanes_write(&c, lanes_of_arg(&c, 0), write_text, &c, out, done);
    return lanes_store(&c, cast_lanes(&c, from, to), out, done);
}
