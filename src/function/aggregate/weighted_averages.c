/* weighted_averages.c: averages of samples that were taken at irregular times. */
#include "function/aggregate/parameters.h"
#include "function/aggregate/series.h"
#include "value/temporal.h"

#include <math.h>

static void add_rectangle(const expr *call, const series_sample *earlier, const series_sample *later, amount *total) {
    (void)call;
    if (later->time > earlier->time) total->real += earlier->value.real * series_elapsed(earlier, later);
}

static void add_trapezium(const expr *call, const series_sample *earlier, const series_sample *later, amount *total) {
    (void)call;
    double middle = earlier->value.real / 2 + later->value.real / 2;
    if (later->time > earlier->time) total->real += middle * series_elapsed(earlier, later);
}

static status finish_area(const aggregation *in, const series_run *whole, datum *out) {
    (void)in;
    double elapsed = series_elapsed(&whole->first, &whole->last);
    *out = (datum){.real = elapsed > 0 ? whole->total.real / elapsed : whole->last.value.real};
    return OK;
}

static status bind_time_weighted(binding *b) {
    static const series_rule steps = {add_rectangle, .finish = finish_area},
                             slopes = {add_trapezium, .finish = finish_area};
    datum method;
    TRY(bind_series_time(b));
    TRY(bind_constant_arg(b, 2, &method));
    if (method.is_null || !(str_is(method.bytes, "previous") || str_is(method.bytes, "linear")))
        return fail(b->cx, ERR_INVALID_ARGUMENT, bind_arg(b, 2)->at, "The method is 'previous' or 'linear'.");
    b->call->detail = str_is(method.bytes, "linear") ? &slopes : &steps;
    return OK;
}

/* Weights are relative to the latest sample's, so the order of the rows does not matter. */
typedef struct decayed_sum {
    int64_t latest;
    double weighted, weight; /* the second is 0 while there is no sample */
} decayed_sum;

/* The call's variant is the half-life, in the time's units. */
static void merge_decayed(const aggregation *in, void *into, const void *from) {
    decayed_sum newer = *(decayed_sum *)into, older = *(const decayed_sum *)from;
    if (older.weight == 0) return;
    if (newer.weight == 0 || older.latest > newer.latest) {
        older = newer;
        newer = *(const decayed_sum *)from;
    }
    if (older.weight > 0) {
        double decay = exp2(-(double)((uint64_t)newer.latest - (uint64_t)older.latest) / (double)in->call->variant);
        newer.weighted += older.weighted * decay;
        newer.weight += older.weight * decay;
    }
    *(decayed_sum *)into = newer;
}

static status update_decayed(const aggregation *in, void *states, const aggregate_rows *rows) {
    const double *values = rows->operands[0].data;
    const int64_t *times = rows->operands[1].data;
    for (size_t i = 0; i < rows->count; i++)
        if (!is_skipped(rows, i))
            merge_decayed(in, (decayed_sum *)states + group_of(rows, i), &(decayed_sum){times[i], values[i], 1});
    return OK;
}

static status finish_decayed(const aggregation *in, void *state, datum *out) {
    (void)in;
    const decayed_sum *sum = state;
    *out = sum->weight > 0 ? (datum){.real = sum->weighted / sum->weight} : NULL_DATUM;
    return OK;
}

static status bind_half_life(binding *b) {
    TRY(bind_series_time(b));
    bool is_clock = type_is_timestamp(bind_arg(b, 1)->type);
    type given = bind_arg(b, 2)->type;
    if (is_clock ? given.id != TYPE_DAY_TIME : !type_is_integral(given))
        return bind_fail_arg_type(b, 2, is_clock ? "an interval of days to seconds" : "an integer");
    datum half_life;
    TRY(bind_constant_arg(b, 2, &half_life));
    int64_t scale = is_clock ? series_ticks_per_unit(b->call) / MICROS_PER_SECOND : 1;
    b->call->args.count = 2;
    if (!half_life.is_null && half_life.integer > 0 &&
        !__builtin_mul_overflow(half_life.integer, scale, &b->call->variant))
        return OK;
    return fail(b->cx, ERR_DATATYPE_MISMATCH__VALUE_OUT_OF_RANGE, b->call->at,
                "A half-life must be positive, and within the range of the time.");
}

static const aggregate_methods decayed_methods = {.state_size = sizeof(decayed_sum),
                                                  .archive = archive_plain_state,
                                                  .update = update_decayed,
                                                  .merge = merge_decayed,
                                                  .finish = finish_decayed,
                                                  .rounds = true};

const function weighted_average_functions[] = {
    {AGGREGATE("time_weighted_avg", series_methods),
     .signature = "(value DOUBLE, time ANY, method STRING?=previous) -> DOUBLE", .flags = FN_STRICT,
     .bind = bind_time_weighted,
     .doc = "The average over the time from the first sample to the last. Between samples the value is the 'previous' "
            "one, or else changes in a 'linear' way.",
     .example = "time_weighted_avg(v, t) FROM VALUES (0, 10), (3, 50), (4, 0) AS m(t, v)", .result = "20.0"},
    {AGGREGATE("ewma", decayed_methods), .signature = "(value DOUBLE, time ANY, half_life ANY) -> DOUBLE",
     .flags = FN_STRICT, .bind = bind_half_life,
     .doc = "The exponentially weighted average: a sample's weight halves with each half-life of its age.",
     .example = "ewma(v, t, 2) FROM VALUES (0, 10), (2, 40) AS m(t, v)", .result = "30.0"},
    {0},
};
