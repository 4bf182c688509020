/* bucket.c: time_bucket. Bucket k starts at the origin plus k sizes, added as + adds an interval. */
#include "function/temporal/lanes.h"

enum { SIZE, TIME, ORIGIN };

typedef struct bucket_grid {
    zone_cursor clock;
    moment origin;
    int64_t size; /* months or microseconds */
    bool counts_months;
} bucket_grid;

/* Buckets shorter than a day take no notice of clock changes. */
static moment bucket_start(bucket_grid *grid, int128 index) {
    int128 distance = index * grid->size;
    if (grid->counts_months)
        return moment_plus(&grid->clock, grid->origin, (calendar_interval){.months = (int32_t)distance});
    zone_cursor steady = zone_cursor_of(NULL);
    calendar_interval step = {0, (int32_t)(distance / MICROS_PER_DAY), (int64_t)(distance % MICROS_PER_DAY)};
    return moment_plus(grid->size < MICROS_PER_DAY ? &steady : &grid->clock, grid->origin, step);
}

/* Months vary in length and clocks change, so the estimate may be a bucket or two out. */
static status bucket_row(const invocation *in, const datum *args, datum *out) {
    const int64_t micros_per_average_month = DAYS_PER_ERA * MICROS_PER_DAY / (YEARS_PER_ERA * MONTHS_PER_YEAR);
    type t = in->call->type;
    bucket_grid grid = {clock_for(t, in->call->zone), moment_of(arg_type(in, ORIGIN), args[ORIGIN].integer),
                        args[SIZE].integer, arg_type(in, SIZE).id == TYPE_YEAR_MONTH};
    int128 time = nanos_of(moment_of(t, args[TIME].integer));
    int128 usual_size = (int128)grid.size * (grid.counts_months ? micros_per_average_month : 1) * NANOS_PER_MICRO;
    int128 index = (time - nanos_of(grid.origin)) / usual_size;
    while (nanos_of(bucket_start(&grid, index)) > time)
        index--;
    while (nanos_of(bucket_start(&grid, index + 1)) <= time)
        index++;
    return give_moment(in, bucket_start(&grid, index), out);
}

/* Takes the grids that are regular in elapsed time, or that start at midnight in days or whole months. */
static lanes bucket_lanes(calculation *c) {
    const invocation *in = c->in;
    lane_clock clock = lane_clock_for(c, in->call->type);
    int64_t size = vector_scalar(&in->args[SIZE], 0).integer, origin, ticks;
    lanes times = lanes_of_arg(c, TIME);
    moment start = moment_of(arg_type(in, ORIGIN), vector_scalar(&in->args[ORIGIN], 0).integer);
    bool counts_months = arg_type(in, SIZE).id == TYPE_YEAR_MONTH;
    if (!counts_months && (size < MICROS_PER_DAY || time_zone_is_fixed(clock.zone))) {
        if (!moment_to_ticks(start, in->call->type, &origin) ||
            __builtin_mul_overflow(size, clock.second / MICROS_PER_SECOND, &ticks))
            return lanes_give_up(c);
        return lanes_round_down(c, times, ticks, origin);
    }
    zone_cursor cursor = zone_cursor_of(clock.zone);
    moment wall = moment_to_wall(&cursor, start);
    civil_date first = civil_from_days(moment_day(wall));
    if (moment_nanos_of_day(wall) != 0 || (counts_months ? first.day != 1 : size % MICROS_PER_DAY != 0))
        return lanes_give_up(c);
    lanes days = lanes_divide(c, lanes_to_wall(c, clock, times), clock.day);
    if (counts_months) {
        int64_t first_month = (first.year - 1970) * MONTHS_PER_YEAR + first.month - 1;
        days = lanes_first_of_month(
            c, lanes_round_down(c, lanes_date_part(c, days, PART_MONTHS_SINCE_1970), size, first_month));
    } else {
        days = lanes_round_down(c, days, size / MICROS_PER_DAY, moment_day(wall));
    }
    lanes midnights = lanes_scale(c, days, clock.day), kept = lanes_constant(cursor.offset * clock.second);
    lanes starts = lanes_from_wall(c, clock, midnights, &kept);
    return lanes_all_at_most(c, starts, times) ? starts : lanes_give_up(c);
}

static status bucket_batch(const invocation *in, vector *out) {
    calculation c = {in};
    return lanes_finish(&c, bucket_lanes(&c), out);
}

static status bind_origin(binding *b, type time) {
    zone_cursor clock = clock_for(time, b->call->zone);
    if (b->call->args.count == ORIGIN)
        return bind_default_arg(b, ORIGIN, time.id, (datum){.integer = zone_instant(&clock, 0) * MICROS_PER_SECOND});
    datum ignored;
    TRY(bind_constant_arg(b, ORIGIN, &ignored));
    type given = bound_type(b, ORIGIN);
    if (given.id != TYPE_VOID && (given.id != time.id || given.precision > time.precision))
        return bind_fail_arg_type(b, ORIGIN, type_name(b->cx, time));
    return OK;
}

static status bind_bucket(binding *b) {
    type size_type = bound_type(b, SIZE), time = bound_type(b, TIME);
    datum size;
    TRY(bind_constant_arg(b, SIZE, &size));
    if (!type_is_ansi_interval(size_type) && size_type.id != TYPE_VOID)
        return bind_fail_arg_type(b, SIZE, "a day-time or year-month interval");
    if (!type_is_timestamp(time) && time.id != TYPE_VOID) return bind_fail_arg_type(b, TIME, "a timestamp");
    if (!size.is_null && size.integer <= 0)
        return fail(b->cx, ERR_DATATYPE_MISMATCH__VALUE_OUT_OF_RANGE, bind_arg(b, SIZE)->at,
                    "A bucket's size must be positive.");
    if (time.id == TYPE_VOID) {
        bool has_typed_origin = b->call->args.count > ORIGIN && type_is_timestamp(bound_type(b, ORIGIN));
        time = has_typed_origin ? bound_type(b, ORIGIN) : type_of(TYPE_TIMESTAMP);
    }
    b->call->type = time;
    return bind_origin(b, time);
}

const function time_bucket_functions[] = {
    {.name = "time_bucket",
     .signature = "(size ANY, time ANY, origin ANY?) -> time",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_bucket,
     .row = bucket_row,
     .batch = bucket_batch,
     .doc = "The start of the bucket that holds the time. Buckets are an interval long, and one starts at the origin, "
            "which is 1970-01-01 unless given.",
     .example = "time_bucket(INTERVAL 15 MINUTES, TIMESTAMP '2024-05-17 09:41:07')",
     .result = "2024-05-17 09:30:00"},
    {0},
};
