/* counter_totals.c: how much a cumulative counter has grown, through resets, dips and wrap-arounds. */
#include "function/aggregate/parameters.h"
#include "function/aggregate/series.h"
#include "value/decimal.h"

#include <math.h>

enum { WIDEST_COUNTER_BITS = 64 };

typedef struct counter_rule {
    series_rule base;
    double threshold; /* a fall to less than this share of the last value is a reset */
    bool wraps;
    amount range; /* at which it wraps */
} counter_rule;

static double as_double(const counter_rule *rule, amount value) {
    return rule->base.sums_exactly ? (double)value.exact : value.real;
}

typedef enum fall { DIP, RESET, WRAP } fall;

/* A wrap is the explanation when it takes less than half the range, as with serial numbers. */
static fall explain_fall(const counter_rule *rule, double before, double after) {
    if (rule->wraps && before - after > as_double(rule, rule->range) / 2) return WRAP;
    return after < before * rule->threshold || rule->threshold >= 1 ? RESET : DIP;
}

/* A dip counts as the negative step that it is, so that the rise out of it is not counted twice. */
static void add_step(const expr *call, const series_sample *earlier, const series_sample *later, amount *total) {
    const counter_rule *rule = call->detail;
    amount before = earlier->value, after = later->value;
    bool is_exact = rule->base.sums_exactly, falls = is_exact ? after.exact < before.exact : after.real < before.real;
    fall kind = falls ? explain_fall(rule, as_double(rule, before), as_double(rule, after)) : DIP;
    if (kind == RESET) before = (amount){0};
    if (is_exact)
        add_exactly(total, after.exact - before.exact + (kind == WRAP ? rule->range.exact : 0));
    else
        total->real += after.real - before.real + (kind == WRAP ? rule->range.real : 0);
}

static status check_value(const aggregation *in, amount value) {
    const counter_rule *rule = in->call->detail;
    bool is_exact = rule->base.sums_exactly;
    str name = in->call->args.items[0]->name;
    if (is_exact ? value.exact < 0 : value.real < 0)
        return fail(in->cx, ERR_COUNTER_DIFF_NEGATIVE_COUNTER_VALUE, in->call->at,
                    "A counter cannot be negative, but %.*s is.", STR_ARGS(name));
    if (!rule->wraps || !(is_exact ? value.exact >= rule->range.exact : value.real > rule->range.real)) return OK;
    return fail(in->cx, ERR_INVALID_ARGUMENT, in->call->at, "%.*s has a value that does not fit the counter's width.",
                STR_ARGS(name));
}

static status finish_increase(const aggregation *in, const series_run *whole, datum *out) {
    if (whole->first.position == whole->last.position) return OK;
    type t = in->call->type;
    int128 exact = whole->total.exact < 0 ? 0 : whole->total.exact;
    if (t.id == TYPE_DOUBLE)
        *out = (datum){.real = whole->total.real < 0 ? 0 : whole->total.real};
    else if (t.id == TYPE_DECIMAL && decimal_fits(exact, t.precision))
        *out = (datum){.decimal = exact};
    else if (t.id == TYPE_BIGINT && exact <= INT64_MAX)
        *out = (datum){.integer = (int64_t)exact};
    else
        return fail(in->cx, ERR_ARITHMETIC_OVERFLOW, in->call->at, "The increase does not fit %s.",
                    type_name(in->cx, t));
    return OK;
}

static status finish_rate(const aggregation *in, const series_run *whole, datum *out) {
    if (whole->first.time == whole->last.time) return OK;
    type counted = in->call->args.items[0]->type;
    double increase = counted.id == TYPE_DOUBLE
                          ? whole->total.real
                          : decimal_to_double((decimal_number){whole->total.exact, counted.scale});
    double seconds = series_elapsed(&whole->first, &whole->last) / (double)series_ticks_per_unit(in->call);
    *out = (datum){.real = increase < 0 ? 0 : increase / seconds};
    return OK;
}

static status bind_width(binding *b, counter_rule *rule) {
    int64_t bits;
    TRY(bind_integer_arg(b, 2, 0, WIDEST_COUNTER_BITS, &bits));
    rule->wraps = bits > 0;
    if (!rule->base.sums_exactly) {
        rule->range.real = ldexp(1, (int)bits);
        return OK;
    }
    int128 unit = decimal_power_of_ten(bind_arg(b, 0)->type.scale);
    if (!__builtin_mul_overflow((int128)1 << bits, unit, &rule->range.exact)) return OK;
    return bind_fail_arg_type(b, 0, "a number with fewer digits after the point");
}

static status bind_threshold(binding *b, counter_rule *rule) {
    datum share;
    TRY(bind_constant_arg(b, 3, &share));
    rule->threshold = share.real;
    if (!share.is_null && share.real >= 0 && share.real <= 1) return OK;
    return fail(b->cx, ERR_DATATYPE_MISMATCH__VALUE_OUT_OF_RANGE, bind_arg(b, 3)->at, "The threshold is from 0 to 1.");
}

/* The variant is set for a rate. */
static status bind_counter(binding *b) {
    expr *call = b->call;
    type given = bind_arg(b, 0)->type;
    if (given.id != TYPE_DECIMAL)
        TRY(bind_cast_arg(b, 0, type_of(type_is_integral(given) ? TYPE_BIGINT : TYPE_DOUBLE)));
    TRY(bind_series_time(b));
    type counted = bind_arg(b, 0)->type;
    counter_rule *rule;
    TRY(NEW(b->scope, rule, 1));
    rule->base = (series_rule){add_step, check_value, call->variant ? finish_rate : finish_increase,
                               .sums_exactly = counted.id != TYPE_DOUBLE};
    call->detail = rule;
    if (!call->variant)
        call->type = counted.id == TYPE_DECIMAL ? type_decimal(MAX_DECIMAL_DIGITS, counted.scale) : counted;
    TRY(bind_width(b, rule));
    return bind_threshold(b, rule);
}

#define COUNTER(name, result)                                                                                          \
    AGGREGATE(name, series_methods),                                                                                   \
        .flags = FN_STRICT, .bind = bind_counter,                                                                      \
        .signature = "(value NUMERIC, time ANY, width INT?=0, threshold DOUBLE?=0.9) -> " result

const function counter_total_functions[] = {
    {COUNTER("counter_increase", "a wider number"),
     .doc = "How much a counter grew from its first sample to its last. A fall to less than `threshold` (0.9) of the "
            "value before is a reset, after which the new value counts. A counter of `width` bits may wrap around.",
     .example = "counter_increase(c, t) FROM VALUES (1, 10), (2, 25), (3, 4) AS m(t, c)", .result = "19"},
    {COUNTER("counter_rate", "DOUBLE"), .variant = 1,
     .doc = "counter_increase for each second between the first sample and the last, or each unit of an integer time.",
     .example = "counter_rate(c, t) FROM VALUES (1, 10), (2, 25), (3, 4) AS m(t, c)", .result = "9.5"},
    {0},
};
