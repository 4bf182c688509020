#include "plan/tolerance.h"

#include "function/cast.h"
#include "function/evaluate.h"
#include "value/calendar.h"
#include "value/time_zone.h"

#include <math.h>

bool type_has_distance(type t) {
    return type_has_order_code(t) && t.id != TYPE_BOOLEAN;
}

static bool can_measure(type operand, type distance) {
    if (operand.id == TYPE_VOID) return true;
    if (type_is_numeric(operand)) return type_is_numeric(distance);
    if (operand.id == TYPE_YEAR_MONTH) return distance.id == TYPE_YEAR_MONTH;
    bool counts_ticks = operand.id == TYPE_DATE || type_is_nanosecond(operand);
    return distance.id == TYPE_DAY_TIME || (counts_ticks && type_is_integral(distance));
}

static int128 scale_up(int128 value, int digits) {
    for (; digits > 0 && value <= INT64_MAX && value >= INT64_MIN; digits--)
        value *= 10;
    for (; digits < 0; digits++)
        value /= 10;
    return value;
}

/* A distance in the units that the operand is stored in, rounded toward zero. */
static int128 ticks_of(type operand, type distance, datum value) {
    int scale = operand.id == TYPE_DECIMAL ? operand.scale : 0;
    if (type_is_floating(distance)) return (int128)fmin(value.real * pow(10, scale), 0x1p64);
    if (distance.id == TYPE_DECIMAL) return scale_up(value.decimal, scale - distance.scale);
    if (distance.id != TYPE_DAY_TIME) return scale_up(value.integer, scale);
    if (operand.id == TYPE_DATE) return value.integer / MICROS_PER_DAY;
    return (int128)value.integer * (type_is_nanosecond(operand) || operand.id == TYPE_TIME ? NANOS_PER_MICRO : 1);
}

static bool is_negative(type t, datum value) {
    if (type_is_floating(t)) return !(value.real >= 0);
    return t.id == TYPE_DECIMAL ? value.decimal < 0 : value.integer < 0;
}

status set_tolerance(ctx *cx, arena *scope, expr *distance, asof_match *match) {
    type operand = match->right_time->type;
    span at = distance->at;
    if (!expr_is_constant(distance))
        return fail(cx, ERR_AS_OF_JOIN__TOLERANCE_IS_UNFOLDABLE, at, "TOLERANCE must be a constant.");
    if (!can_measure(operand, distance->type))
        return fail(cx, ERR_ASOF_JOIN_MATCH_CONDITION_INVALID_TYPE, at,
                    "A TOLERANCE of type %s cannot measure between values of %s.", type_name(cx, distance->type),
                    type_name(cx, operand));
    if (type_is_floating(operand)) TRY(cast_implicit(cx, scope, distance, type_of(TYPE_DOUBLE), &distance));
    datum value;
    TRY(evaluate_constant(cx, scope, distance, &value));
    if (value.is_null || is_negative(distance->type, value))
        return fail(cx, ERR_AS_OF_JOIN__TOLERANCE_IS_NON_NEGATIVE, at, "TOLERANCE must be zero or more.");
    match->has_tolerance = true;
    match->tolerance = value;
    if (type_is_floating(operand)) return OK;
    int128 ticks = ticks_of(operand, distance->type, value);
    if (ticks > INT64_MAX)
        return fail(cx, ERR_INVALID_ARGUMENT, at, "This TOLERANCE is more than values of %s can count.",
                    type_name(cx, operand));
    match->tolerance = (datum){.integer = (int64_t)ticks};
    return OK;
}

/* left * (the left operand) + right * (the right operand) + ticks, give or take `slack`. */
typedef struct linear_form {
    int left, right;
    int128 ticks, slack;
} linear_form;

static bool is_sum(const expr *e) {
    return expr_calls(e, "+") || expr_calls(e, "temporal_add");
}

static bool is_difference(const expr *e) {
    return expr_calls(e, "-") || expr_calls(e, "temporal_subtract");
}

static bool keeps_value(const expr *e) {
    if (!expr_calls(e, "cast")) return false;
    type from = e->args.items[0]->type, to = e->type;
    if (from.id == TYPE_DAY_TIME && to.id == TYPE_DAY_TIME) return from.last_unit <= to.last_unit;
    return type_integer_fits(from, to);
}

static const expr *without_casts(const expr *e) {
    while (keeps_value(e))
        e = e->args.items[0];
    return e;
}

/* Differences of TIMESTAMPs, and steps of whole days, are taken on the wall clock. */
static bool reads_wall_clock(const expr *e) {
    const expr *first = e->args.items[0], *second = e->args.items[1];
    if ((first->type.id != TYPE_TIMESTAMP && second->type.id != TYPE_TIMESTAMP) || time_zone_is_fixed(e->zone))
        return false;
    const expr *step = first->type.id == TYPE_TIMESTAMP ? second : first;
    return step->type.id != TYPE_DAY_TIME || step->kind != EXPR_LITERAL || step->value.integer <= -MICROS_PER_DAY ||
           step->value.integer >= MICROS_PER_DAY;
}

static bool add_constant(type operand, const expr *e, int sign, linear_form *form) {
    if (e->value.is_null || !can_measure(operand, e->type) || type_is_floating(e->type)) return false;
    form->ticks += sign * ticks_of(operand, e->type, e->value);
    form->slack += e->type.id == TYPE_DECIMAL || (operand.id == TYPE_DATE && e->type.id == TYPE_DAY_TIME);
    return true;
}

static bool add_linear(const asof_match *match, const expr *e, int sign, linear_form *form) {
    type operand = match->right_time->type;
    e = without_casts(e);
    bool is_left = expr_equal(e, without_casts(match->left_time));
    if (is_left || expr_equal(e, without_casts(match->right_time))) {
        *(is_left ? &form->left : &form->right) += sign;
        return true;
    }
    if (e->kind == EXPR_LITERAL) return add_constant(operand, e, sign, form);
    if ((!is_sum(e) && !is_difference(e)) || (type_is_numeric(e->type) && !e->ansi)) return false;
    type step = type_of(TYPE_DAY_TIME);
    if (reads_wall_clock(e))
        form->slack +=
            ticks_of(operand, step, (datum){.integer = (int64_t)LONGEST_SETBACK_SECONDS * MICROS_PER_SECOND});
    if (type_is_nanosecond(operand) && e->type.id == TYPE_DAY_TIME) form->slack += NANOS_PER_MICRO;
    return add_linear(match, e->args.items[0], sign, form) &&
           add_linear(match, e->args.items[1], is_sum(e) ? sign : -sign, form);
}

/* How far before, and how far after, the left time the right one can be. */
typedef struct reach {
    int128 back, ahead;
} reach;

static void narrow_by_difference(const asof_match *match, const expr *smaller, int sign, const expr *larger,
                                 reach *limits) {
    linear_form form = {0}; /* is at most 0 */
    if (!add_linear(match, smaller, sign, &form) || !add_linear(match, larger, -1, &form)) return;
    if (form.left != -form.right || (form.left != 1 && form.left != -1)) return;
    int128 *limit = form.left == 1 ? &limits->back : &limits->ahead;
    if (form.slack - form.ticks < *limit) *limit = form.slack - form.ticks;
}

static void narrow_by_comparison(const asof_match *match, const expr *smaller, const expr *larger, reach *limits) {
    smaller = without_casts(smaller);
    if (expr_calls(smaller, "abs") || expr_calls(smaller, "interval_magnitude")) {
        smaller = smaller->args.items[0];
        narrow_by_difference(match, smaller, -1, larger, limits);
    }
    narrow_by_difference(match, smaller, 1, larger, limits);
}

void imply_tolerance(expr_list terms, asof_match *match) {
    type operand = match->right_time->type;
    if (match->has_tolerance || !type_has_distance(operand) || type_is_floating(operand) ||
        type_is_nanosecond(operand) != type_is_nanosecond(match->left_time->type))
        return;
    reach limits = {INT64_MAX, INT64_MAX};
    for (size_t i = 0; i < terms.count; i++) {
        const expr *term = terms.items[i];
        expr *const *args = term->args.items;
        if (expr_calls(term, "<") || expr_calls(term, "<=")) narrow_by_comparison(match, args[0], args[1], &limits);
        if (expr_calls(term, ">") || expr_calls(term, ">=")) narrow_by_comparison(match, args[1], args[0], &limits);
    }
    int128 farthest = match->forward ? limits.ahead : limits.back;
    if (match->nearest && limits.ahead > farthest) farthest = limits.ahead;
    if (farthest == INT64_MAX) return;
    match->tolerance = (datum){.integer = farthest > 0 ? (int64_t)farthest : 0};
    match->has_tolerance = match->tolerance_is_implied = true;
}
