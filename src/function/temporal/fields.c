/* fields.c: the parts of dates, times, timestamps and intervals. A call's `variant` is the field. */
#include "function/temporal/lanes.h"

typedef enum time_field {
    FIELD_YEAR,
    FIELD_MONTH,
    FIELD_DAY,
    FIELD_HOUR,
    FIELD_MINUTE,
    FIELD_SECOND, /* with its fraction, if the result is a DECIMAL */
    FIELD_QUARTER,
    FIELD_WEEK,
    FIELD_YEAR_OF_WEEK,
    FIELD_DAY_OF_YEAR,
    FIELD_DAY_FROM_SUNDAY, /* 1 to 7 */
    FIELD_DAY_FROM_MONDAY, /* 1 to 7 */
    FIELD_WEEKDAY,         /* 0 to 6 */
} time_field;

_Static_assert((int)FIELD_YEAR == (int)UNIT_YEAR && (int)FIELD_SECOND == (int)UNIT_SECOND,
               "the first fields are the interval units");

static const char *const field_spellings[][6] = {
    [FIELD_YEAR] = {"year", "y", "years", "yr", "yrs"},
    [FIELD_MONTH] = {"month", "mon", "mons", "months"},
    [FIELD_DAY] = {"day", "d", "days"},
    [FIELD_HOUR] = {"hour", "h", "hours", "hr", "hrs"},
    [FIELD_MINUTE] = {"minute", "m", "min", "mins", "minutes"},
    [FIELD_SECOND] = {"second", "s", "sec", "seconds", "secs"},
    [FIELD_QUARTER] = {"quarter", "qtr"},
    [FIELD_WEEK] = {"week", "w", "weeks"},
    [FIELD_YEAR_OF_WEEK] = {"yearofweek"},
    [FIELD_DAY_OF_YEAR] = {"doy"},
    [FIELD_DAY_FROM_SUNDAY] = {"dayofweek", "dow"},
    [FIELD_DAY_FROM_MONDAY] = {"dayofweek_iso", "dow_iso"},
};

static bool find_field(str name, time_field *out) {
    for (size_t which = 0; which < COUNT_OF(field_spellings); which++) {
        *out = (time_field)which;
        for (const char *const *spelling = field_spellings[which]; *spelling; spelling++)
            if (str_is(name, *spelling)) return true;
    }
    return false;
}

static bool is_clock_field(time_field which) {
    return which >= FIELD_HOUR && which <= FIELD_SECOND;
}

static int64_t date_field(time_field which, int64_t days) {
    int32_t year_of_week;
    switch (which) {
    case FIELD_YEAR: return civil_from_days(days).year;
    case FIELD_QUARTER: return (civil_from_days(days).month + 2) / 3;
    case FIELD_MONTH: return civil_from_days(days).month;
    case FIELD_DAY: return civil_from_days(days).day;
    case FIELD_DAY_OF_YEAR: return day_of_year(days);
    case FIELD_DAY_FROM_SUNDAY: return weekday_of(days + 1) + 1;
    case FIELD_DAY_FROM_MONDAY: return weekday_of(days) + 1;
    case FIELD_WEEKDAY: return weekday_of(days);
    case FIELD_WEEK: return iso_week(days, &year_of_week);
    default: (void)iso_week(days, &year_of_week); return year_of_week;
    }
}

static status field_row(const invocation *in, const datum *args, datum *out) {
    time_field which = (time_field)in->call->variant;
    moment wall = wall_of_arg(in, args, 0);
    int64_t nanos = moment_nanos_of_day(wall);
    if (in->call->type.id == TYPE_DECIMAL)
        out->decimal = nanos % (SECONDS_PER_MINUTE * NANOS_PER_SECOND) / nanos_per_digit(in->call->type.scale);
    else if (is_clock_field(which))
        out->integer = nanos / NANOS_PER_MICRO / micros_per_unit((interval_unit)which) % 60;
    else
        out->integer = date_field(which, moment_day(wall));
    return OK;
}

static lanes plus(calculation *c, lanes a, int64_t addend) {
    return lanes_add(c, a, lanes_constant(addend));
}

static lanes weekdays(calculation *c, lanes days) {
    return plus(c, lanes_date_part(c, days, PART_DAY_FROM_MONDAY), -1);
}

static lanes thursdays(calculation *c, lanes days) {
    return plus(c, lanes_subtract(c, days, weekdays(c, days)), 3);
}

static lanes date_fields(calculation *c, time_field which, lanes days) {
    switch (which) {
    case FIELD_YEAR: return lanes_date_part(c, days, PART_YEAR);
    case FIELD_QUARTER: return lanes_divide(c, plus(c, lanes_date_part(c, days, PART_MONTH), 2), 3);
    case FIELD_MONTH: return lanes_date_part(c, days, PART_MONTH);
    case FIELD_DAY: return lanes_date_part(c, days, PART_DAY);
    case FIELD_DAY_OF_YEAR: return lanes_date_part(c, days, PART_DAY_OF_YEAR);
    case FIELD_DAY_FROM_SUNDAY: return lanes_date_part(c, days, PART_DAY_FROM_SUNDAY);
    case FIELD_DAY_FROM_MONDAY: return lanes_date_part(c, days, PART_DAY_FROM_MONDAY);
    case FIELD_WEEKDAY: return weekdays(c, days);
    case FIELD_WEEK:
        return lanes_divide(c, plus(c, lanes_date_part(c, thursdays(c, days), PART_DAY_OF_YEAR), 6), DAYS_PER_WEEK);
    default: return lanes_date_part(c, thursdays(c, days), PART_YEAR);
    }
}

static lanes clock_fields(calculation *c, time_field which, lanes ticks) {
    type given = arg_type(c->in, 0), result = c->in->call->type;
    if (given.id == TYPE_TIME) given = type_with_precision(TYPE_TIMESTAMP_NTZ, NANOSECOND_DIGITS);
    lane_clock clock = lane_clock_for(c, given);
    lanes wall = lanes_to_wall(c, clock, ticks);
    int64_t unit = micros_per_unit((interval_unit)which) / MICROS_PER_SECOND * clock.second;
    lanes within_larger_unit = lanes_modulo(c, wall, unit * (which == FIELD_HOUR ? 24 : 60));
    return lanes_divide(c, within_larger_unit, unit / (int64_t)decimal_power_of_ten(result.scale));
}

static status field_batch(const invocation *in, vector *out) {
    calculation c = {in};
    time_field which = (time_field)in->call->variant;
    lanes values = lanes_of_arg(&c, 0);
    return lanes_finish(&c, is_clock_field(which) ? clock_fields(&c, which, values) : date_fields(&c, which, values),
                        out);
}

static status bind_clock_field(binding *b) {
    return bound_type(b, 0).id == TYPE_TIME ? bind_time_function(b) : OK;
}

static status interval_field_row(const invocation *in, const datum *args, datum *out) {
    interval_unit unit = (interval_unit)in->call->variant;
    calendar_interval value = args[0].interval;
    if (arg_type(in, 0).id == TYPE_YEAR_MONTH) value = (calendar_interval){.months = (int32_t)args[0].integer};
    if (arg_type(in, 0).id == TYPE_DAY_TIME) value = (calendar_interval){.microseconds = args[0].integer};
    switch (unit) {
    case UNIT_YEAR: out->integer = value.months / MONTHS_PER_YEAR; break;
    case UNIT_MONTH: out->integer = value.months % MONTHS_PER_YEAR; break;
    case UNIT_DAY: out->integer = (int32_t)(value.days + value.microseconds / MICROS_PER_DAY); break;
    case UNIT_SECOND: out->decimal = value.microseconds % MICROS_PER_MINUTE; break;
    default: out->integer = value.microseconds % micros_per_unit(unit - 1) / micros_per_unit(unit);
    }
    return OK;
}

static type seconds_type(int fraction_digits) {
    return type_decimal(2 + fraction_digits, fraction_digits);
}

static bool has_field(type source, time_field which) {
    if (source.id == TYPE_TIME) return is_clock_field(which);
    if (source.id == TYPE_INTERVAL) return which <= FIELD_SECOND;
    return !type_is_ansi_interval(source) || ((int)which >= source.first_unit && (int)which <= source.last_unit);
}

static status bind_field_of(binding *b, time_field which) {
    expr *source = bind_arg(b, 1), *part;
    if (type_is_interval(source->type)) {
        TRY(expr_call(b->cx, b->scope, "interval_field", b->call->at, &part, source));
        part->type = type_of(which == FIELD_YEAR || which == FIELD_DAY ? TYPE_INT : TYPE_TINYINT);
    } else {
        TRY(expr_call(b->cx, b->scope, is_clock_field(which) ? "second" : "year", b->call->at, &part, source));
    }
    int digits = type_is_nanosecond(source->type) ? NANOSECOND_DIGITS : MICROSECOND_DIGITS;
    if (which == FIELD_SECOND)
        part->type = seconds_type(source->type.id == TYPE_TIME ? source->type.precision : digits);
    part->variant = which;
    bind_as(b, part);
    return OK;
}

static status bind_extract(binding *b) {
    expr *name = bind_arg(b, 0), *source = bind_arg(b, 1);
    const char *called = b->call->function->name;
    if (strcmp(called, "date_part") != 0)
        TRY(str_format(b->scope, &b->call->name, "%s(%.*s FROM %.*s)", called, STR_ARGS(name->name),
                       STR_ARGS(source->name)));
    if (!expr_is_constant(name) || (name->type.id != TYPE_STRING && name->type.id != TYPE_VOID))
        return fail(b->cx, ERR_NON_FOLDABLE_ARGUMENT, name->at, "The field of %s must be a constant string.", called);
    datum spelling;
    TRY(bind_constant_arg(b, 0, &spelling));
    if (spelling.is_null) return bind_as_literal(b, type_of(TYPE_DOUBLE), NULL_DATUM);
    time_field which;
    if (find_field(spelling.bytes, &which) && has_field(source->type, which)) return bind_field_of(b, which);
    return fail(b->cx, ERR_INVALID_EXTRACT_FIELD, b->call->at, "A value of type %s has no field `%.*s`.",
                type_name(b->cx, source->type), STR_ARGS(spelling.bytes));
}

static status name_batch(const invocation *in, vector *out) {
    const int32_t *days = in->args[0].data;
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    for (size_t i = 0; i < in->count; i++) {
        int32_t number = (int32_t)date_field((time_field)in->call->variant, days[i]);
        ((str *)out->data)[i] = (str){in->call->variant == FIELD_MONTH ? month_name(number) : weekday_name(number), 3};
    }
    return OK;
}

#define FIELD(which)                                                                                                   \
    .flags = FN_STRICT | FN_ANY_FORM | FN_NEVER_FAILS, .variant = (which), .row = field_row, .batch = field_batch
#define OF_DATE(word, which, answer)                                                                                   \
    .name = word, .signature = "(date DATE) -> INT", FIELD(which), .example = word "(DATE '2024-05-17')",              \
    .result = (answer)
#define OF_CLOCK(word, which, answer)                                                                                  \
    .name = word, .signature = "(time DATETIME|TIME) -> INT", .bind = bind_clock_field, FIELD(which),                  \
    .example = word "(TIME '09:41:07.5')", .result = (answer)
#define NAME(word, which, answer)                                                                                      \
    .name = word, .signature = "(date DATE) -> STRING", .flags = FN_STRICT | FN_NEVER_FAILS, .variant = (which),       \
    .batch = name_batch, .example = word "(DATE '2024-05-17')", .result = (answer)
#define EXTRACT(word) .name = (word), .signature = "(field ANY, source ANY) -> a number", .bind = bind_extract

const function temporal_fields[] = {
    {OF_DATE("year", FIELD_YEAR, "2024"), .doc = "The year."},
    {OF_DATE("quarter", FIELD_QUARTER, "2"), .doc = "The quarter of the year, from 1 to 4."},
    {OF_DATE("month", FIELD_MONTH, "5"), .doc = "The month, from 1 to 12."},
    {OF_DATE("weekofyear", FIELD_WEEK, "20"), .doc = "The ISO week, which starts on Monday."},
    {OF_DATE("day", FIELD_DAY, "17"), .doc = "The day of the month."},
    {OF_DATE("dayofmonth", FIELD_DAY, "17"), .doc = "The day of the month."},
    {OF_DATE("dayofyear", FIELD_DAY_OF_YEAR, "138"), .doc = "The day of the year, from 1."},
    {OF_DATE("dayofweek", FIELD_DAY_FROM_SUNDAY, "6"), .doc = "The day of the week, from 1 for Sunday."},
    {OF_DATE("weekday", FIELD_WEEKDAY, "4"), .doc = "The day of the week, from 0 for Monday."},
    {OF_CLOCK("hour", FIELD_HOUR, "9"), .doc = "The hour of the day."},
    {OF_CLOCK("minute", FIELD_MINUTE, "41"), .doc = "The minute of the hour."},
    {OF_CLOCK("second", FIELD_SECOND, "7"), .doc = "The second of the minute, without its fraction."},
    {NAME("dayname", FIELD_WEEKDAY, "Fri"), .doc = "The day of the week, in three letters."},
    {NAME("monthname", FIELD_MONTH, "May"), .doc = "The month, in three letters."},
    {EXTRACT("extract"),
     .doc = "YEAR, YEAROFWEEK, QUARTER, MONTH, WEEK, DAY, DOW, DOW_ISO, DOY, HOUR, MINUTE or SECOND of a date, time, "
            "timestamp or interval. SECOND keeps its fraction.",
     .example = "extract(SECOND FROM TIME '09:41:07.5')", .result = "7.500000"},
    {EXTRACT("date_part"), .doc = "The same as extract(field FROM source).",
     .example = "date_part('doy', DATE '2024-02-01')", .result = "32"},
    {EXTRACT("datepart"), .doc = "The same as extract(field FROM source).",
     .example = "datepart('day', INTERVAL 3 DAYS)", .result = "3"},
    {.name = "interval_field",
     .signature = "(source ANY) -> as bound",
     .flags = FN_STRICT | FN_NEVER_FAILS | FN_INTERNAL,
     .row = interval_field_row},
    {0},
};
