/* sequence.c: arrays of evenly spaced integers, dates and timestamps. */
#include "base/pacing.h"
#include "function/coercion.h"
#include "function/collection/list.h"
#include "function/temporal/support.h"

static status bind_sequence(binding *b) {
    expr_list of_one_type = b->call->args;
    bool has_step = of_one_type.count == 3, steps_by_interval = has_step && type_is_interval(bind_arg(b, 2)->type);
    of_one_type.count -= steps_by_interval;
    type element;
    status outcome = common_type_of_exprs(b->cx, b->scope, of_one_type, b->call, &element);
    if (outcome != OK && !status_is_about_data(outcome)) return outcome;
    bool is_valid =
        type_is_datetime(element) ? has_step == steps_by_interval : type_is_integral(element) && !steps_by_interval;
    if (outcome != OK || !is_valid)
        return fail(b->cx, ERR_DATATYPE_MISMATCH__SEQUENCE_WRONG_INPUT_TYPES, b->call->at,
                    "sequence takes integers, or two dates or timestamps and an interval.");
    for (size_t i = 0; i < of_one_type.count; i++)
        TRY(bind_cast_arg(b, i, element));
    return type_array(b->scope, element, &b->call->type);
}

/* One row's sequence. Its values are `stride` apart, unless they follow the calendar. */
typedef struct progression {
    int64_t start, stride;
    bool follows_calendar;
    calendar_interval step;
    uint32_t count;
} progression;

static status fail_direction(const invocation *in) {
    return fail(in->cx, ERR_INVALID_ARGUMENT, in->call->at,
                "The step of sequence must lead from its start to its stop.");
}

static status count_steps(const invocation *in, int128 distance, int128 stride, int128 *out) {
    if (distance != 0 && (stride == 0 || (stride > 0) != (distance > 0))) return fail_direction(in);
    *out = distance == 0 ? 1 : distance / stride + 1;
    return check_array_size(in, *out);
}

static status measure_even(const invocation *in, int64_t stop, int128 stride, progression *p) {
    int128 count = 0;
    TRY(count_steps(in, (int128)stop - p->start, stride, &count));
    p->stride = (int64_t)stride;
    p->count = (uint32_t)count;
    return OK;
}

static moment instant_of(type t, zone_cursor *clock, int64_t value) {
    return t.id == TYPE_DATE ? moment_from_wall(clock, moment_on_day(value, 0)) : moment_of(t, value);
}

/* Each value is reckoned from the start, so that 31 January is followed by 29 February and then by 31 March. */
static bool calendar_instant(type t, zone_cursor *clock, const progression *p, uint32_t index, moment *out) {
    calendar_interval offset;
    if (__builtin_mul_overflow(p->step.months, index, &offset.months) ||
        __builtin_mul_overflow(p->step.days, index, &offset.days) ||
        __builtin_mul_overflow(p->step.microseconds, index, &offset.microseconds))
        return false;
    *out = moment_plus(clock, instant_of(t, clock, p->start), offset);
    return true;
}

static status measure_calendar(const invocation *in, type t, zone_cursor *clock, int64_t stop, progression *p) {
    enum { SHORTEST_MONTH = 28 };
    int128 days = (int128)p->step.months * SHORTEST_MONTH + p->step.days, estimate = 0;
    int128 stride = (days * MICROS_PER_DAY + p->step.microseconds) * NANOS_PER_MICRO;
    int128 end = nanos_of(instant_of(t, clock, stop));
    TRY(count_steps(in, end - nanos_of(instant_of(t, clock, p->start)), stride, &estimate));
    p->follows_calendar = true;
    moment next;
    for (p->count = 1; stride != 0 && calendar_instant(t, clock, p, p->count, &next); p->count++) {
        if (stride > 0 ? nanos_of(next) > end : nanos_of(next) < end) break;
        TRY(check_array_size(in, p->count + 1));
        if (p->count % MAX_BATCH_ROWS == 0) TRY(check_interrupt(in->cx));
    }
    return OK;
}

static calendar_interval interval_at(const vector *steps, size_t row) {
    datum step = vector_scalar(steps, row);
    if (steps->type.id == TYPE_YEAR_MONTH) return (calendar_interval){.months = (int32_t)step.integer};
    return steps->type.id == TYPE_DAY_TIME ? interval_of_micros(step.integer) : step.interval;
}

static status measure(const invocation *in, size_t row, zone_cursor *clock, progression *p) {
    type t = in->args[0].type;
    bool has_step = in->call->args.count == 3;
    int64_t stop = vector_scalar(&in->args[1], row).integer;
    p->start = vector_scalar(&in->args[0], row).integer;
    int direction = p->start <= stop ? 1 : -1;
    if (type_is_integral(t))
        return measure_even(in, stop, has_step ? vector_scalar(&in->args[2], row).integer : direction, p);
    p->step = has_step ? interval_at(&in->args[2], row) : (calendar_interval){.days = direction};
    bool is_within_day = p->step.months == 0 && p->step.days == 0;
    if (t.id != TYPE_DATE && is_within_day)
        return measure_even(in, stop, (int128)p->step.microseconds * (ticks_per_second(t) / MICROS_PER_SECOND), p);
    if (is_within_day)
        return fail(in->cx, ERR_INVALID_ARGUMENT, in->call->at, "A sequence of dates needs a step of at least a day.");
    if (t.id == TYPE_DATE && p->step.months == 0 && p->step.microseconds == 0)
        return measure_even(in, stop, p->step.days, p);
    return measure_calendar(in, t, clock, stop, p);
}

static status fill_calendar(ctx *cx, zone_cursor *clock, const progression *p, size_t first, vector *values) {
    for (uint32_t i = 0; i < p->count; i++) {
        TRY(check_interrupt_at(cx, i));
        moment instant = {0};
        datum value = {0};
        calendar_instant(values->type, clock, p, i, &instant);
        if (values->type.id == TYPE_DATE)
            value.integer = moment_day(moment_to_wall(clock, instant));
        else
            moment_to_ticks(instant, values->type, &value.integer);
        vector_set_scalar(values, first + i, &value);
    }
    return OK;
}

static void fill_even(const progression *p, size_t first, vector *values) {
    uint64_t start = (uint64_t)p->start, stride = (uint64_t)p->stride;
    size_t count = p->count, width = type_width(values->type);
    if (width == sizeof(uint64_t))
        for (size_t i = 0; i < count; i++)
            ((uint64_t *)values->data)[first + i] = start + i * stride;
    else if (width == sizeof(uint32_t))
        for (size_t i = 0; i < count; i++)
            ((uint32_t *)values->data)[first + i] = (uint32_t)(start + i * stride);
    else
        for (size_t i = 0; i < count; i++)
            vector_set_scalar(values, first + i, &(datum){.integer = (int64_t)(start + i * stride)});
}

static status sequence(const invocation *in, vector *out) {
    type element = in->args[0].type;
    zone_cursor clock = zone_cursor_of(element.id == TYPE_TIMESTAMP_NTZ ? NULL : in->call->zone);
    progression *rows;
    size_t total = 0;
    TRY(NEW(&in->cx->scratch, rows, in->count));
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    list_range *ranges = out->data;
    for (size_t row = 0; row < in->count; row++) {
        if (!invocation_skips(in, row)) TRY(measure(in, row, &clock, &rows[row]));
        ranges[row] = (list_range){(uint32_t)total, rows[row].count};
        total += rows[row].count;
        if (total > MAX_ARRAY_ELEMENTS) return fail_too_many_elements(in->cx, in->call->at);
    }
    TRY(vector_new(&in->cx->scratch, element, total, out->children));
    for (size_t row = 0; row < in->count; row++) {
        if (rows[row].follows_calendar)
            TRY(fill_calendar(in->cx, &clock, &rows[row], ranges[row].start, out->children));
        else
            fill_even(&rows[row], ranges[row].start, out->children);
    }
    return OK;
}

const function sequence_functions[] = {
    {.name = "sequence",
     .signature = "(start ANY, stop ANY, step ANY?) -> an array",
     .flags = FN_STRICT,
     .bind = bind_sequence,
     .batch = sequence,
     .doc = "The integers, dates or timestamps from start to stop, both included. The step is 1 or a day by default, "
            "toward stop.",
     .example = "sequence(DATE '2024-01-31', DATE '2024-04-01', INTERVAL 1 MONTH)",
     .result = "[2024-01-31, 2024-02-29, 2024-03-31]"},
    {0},
};
