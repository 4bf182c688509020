/* distance.c: a condition limits distance if, for one left row, it changes at most once as the right time grows.
 * That follows when each side of a comparison only rises, or only falls, with the right time. */
#include "plan/distance.h"

#include "function/temporal/temporal.h"
#include "value/calendar.h"
#include "value/time_zone.h"

typedef enum slope { FLAT = 0, RISING = 1, FALLING = 2, ERRATIC = RISING | FALLING } slope;

typedef struct analysis {
    const plan *join;
    const expr *time; /* rises with the right operand */
    const time_zone *wall_clock;
} analysis;

static slope opposite(slope s) {
    return (slope)((s & RISING ? FALLING : FLAT) | (s & FALLING ? RISING : FLAT));
}

/* Casts that keep distinct values distinct and in order. */
static const expr *without_widening(const expr *e) {
    while (expr_calls(e, "cast")) {
        type from = e->args.items[0]->type, to = e->type;
        bool widens_time =
            type_is_timestamp(to) && (from.id == TYPE_DATE || (from.id == to.id && from.precision <= to.precision));
        if (!type_integer_fits(from, to) && !widens_time) break;
        e = e->args.items[0];
    }
    return e;
}

static bool is_operand(const expr *e, const expr *operand) {
    return expr_equal(without_widening(e), without_widening(operand));
}

static bool follows_clock_changes(const expr *e, const expr *operand) {
    return operand->type.id == TYPE_TIMESTAMP && !time_zone_is_fixed(e->zone);
}

/* Without ANSI mode an integer that overflows wraps around. */
static bool may_wrap(const expr *e) {
    return !e->ansi && (type_is_integral(e->type) || e->type.id == TYPE_DECIMAL);
}

static bool cast_keeps_order(const expr *e) {
    type from = e->args.items[0]->type, to = e->type;
    if (without_widening(e) != e || from.id == to.id) return !type_is_nested(to) && !may_wrap(e);
    if (type_is_timestamp(from) && to.id == TYPE_DATE) return !follows_clock_changes(e, e->args.items[0]);
    bool is_quantity = type_is_numeric(from) || from.id == TYPE_TIMESTAMP || from.id == TYPE_DAY_TIME;
    return is_quantity && (type_is_floating(to) || (type_is_numeric(to) && !type_is_floating(from) && !may_wrap(e)));
}

static bool is_positive_literal(const expr *e) {
    if (e->kind != EXPR_LITERAL || e->value.is_null) return false;
    if (type_is_floating(e->type)) return e->value.real > 0 && e->value.real < 1e300;
    return e->type.id == TYPE_DECIMAL ? e->value.decimal > 0 : type_is_integral(e->type) && e->value.integer > 0;
}

/* Months, and days across a clock change, have no fixed length, so adding them can reorder times. */
static bool is_fixed_step(const expr *sum, const expr *point, const expr *step) {
    if (step->type.id == TYPE_INTERVAL || (step->type.id == TYPE_YEAR_MONTH && type_is_timestamp(point->type)))
        return false;
    if (!follows_clock_changes(sum, point)) return true;
    return step->kind == EXPR_LITERAL && step->value.integer > -MICROS_PER_DAY && step->value.integer < MICROS_PER_DAY;
}

static slope slope_of(analysis *a, const expr *e);

static slope slope_of_difference(analysis *a, const expr *e, const expr *end, const expr *start) {
    if (follows_clock_changes(e, end)) {
        if (a->join->asof.right_time->type.id != TYPE_TIMESTAMP) return ERRATIC;
        const expr *moving = slope_of(a, end) == FLAT ? start : end;
        if (!is_operand(moving, a->join->asof.right_time)) return ERRATIC;
        a->wall_clock = e->zone;
    }
    slope subtracted = slope_of(a, start);
    /* NaN is the greatest time, so a forward join meets it last; subtracting it gives the greatest result too. */
    if (type_is_floating(e->type) && subtracted != FLAT && a->join->asof.forward) return ERRATIC;
    return slope_of(a, end) | opposite(subtracted);
}

static slope slope_of_sum(analysis *a, const expr *e) {
    const expr *first = e->args.items[0], *second = e->args.items[1];
    bool subtracts = CALLS_ANY(e, "-", "temporal_subtract"), step_is_first = type_is_datetime(second->type);
    if (may_wrap(e)) return ERRATIC;
    if (type_is_datetime(e->type) && !is_fixed_step(e, step_is_first ? second : first, step_is_first ? first : second))
        return ERRATIC;
    if (!subtracts) return slope_of(a, first) | slope_of(a, second);
    return type_is_datetime(e->type) ? slope_of(a, first) | opposite(slope_of(a, second))
                                     : slope_of_difference(a, e, first, second);
}

/* MATCH_CONDITION settles the sign of the operands' difference, so its magnitude is the distance itself. */
static slope slope_of_magnitude(analysis *a, const expr *difference) {
    const asof_match *match = &a->join->asof;
    if (!CALLS_ANY(difference, "-", "temporal_subtract") ||
        follows_clock_changes(difference, difference->args.items[0]))
        return ERRATIC;
    const expr *first = difference->args.items[0], *second = difference->args.items[1];
    bool left_first = is_operand(first, match->left_time) && is_operand(second, match->right_time);
    bool right_first = is_operand(first, match->right_time) && is_operand(second, match->left_time);
    if ((!left_first && !right_first) || may_wrap(difference)) return ERRATIC;
    return match->forward ? RISING : FALLING;
}

static slope slope_of(analysis *a, const expr *e) {
    if (!expr_uses_any(e, plan_input(a->join, 1)->columns)) return FLAT;
    if (is_operand(e, a->time) || is_operand(e, a->join->asof.right_time)) return RISING;
    expr *const *args = e->args.items;
    if (CALLS_ANY(e, "+", "-", "temporal_add", "temporal_subtract")) return slope_of_sum(a, e);
    if (CALLS_ANY(e, "abs", "interval_magnitude")) return slope_of_magnitude(a, args[0]);
    if (CALLS_ANY(e, "unix_seconds", "unix_millis", "unix_micros", "unix_nanos", "nanosecond_count", "unix_date"))
        return slope_of(a, args[0]);
    if (expr_calls(e, "cast") && cast_keeps_order(e)) return slope_of(a, args[0]);
    if (CALLS_ANY(e, "*", "/", "div") && is_positive_literal(args[1]) && !may_wrap(e)) return slope_of(a, args[0]);
    if (CALLS_ANY(e, "datediff", "date_diff")) return slope_of_difference(a, e, args[0], args[1]);
    if (expr_calls(e, "units_between")) return slope_of_difference(a, e, args[1], args[0]);
    if (expr_calls(e, "add_units") && unit_has_fixed_length(e)) return slope_of(a, args[0]) | slope_of(a, args[1]);
    return ERRATIC;
}

/* What the right operand is ordered by: itself, the time that it shifts by a constant, or a tuple's first field. */
static const expr *underlying_time(const expr *operand) {
    operand = without_widening(operand);
    if (expr_calls(operand, "struct")) return operand->args.items[0];
    if (!CALLS_ANY(operand, "+", "-", "temporal_add", "temporal_subtract")) return operand;
    const expr *point = operand->args.items[0], *step = operand->args.items[1];
    bool is_exact = type_is_integral(operand->type)
                        ? !may_wrap(operand)
                        : step->type.id == TYPE_DAY_TIME && is_fixed_step(operand, point, step);
    return is_exact && step->kind == EXPR_LITERAL ? point : operand;
}

/* Whether the condition gets truer or falser as the right time grows. */
static slope slope_of_truth(analysis *a, const expr *condition) {
    if (expr_calls(condition, "not")) return opposite(slope_of_truth(a, condition->args.items[0]));
    if (!CALLS_ANY(condition, "<", "<=", ">", ">=")) return ERRATIC;
    bool first_is_larger = CALLS_ANY(condition, ">", ">=");
    slope larger = slope_of(a, condition->args.items[!first_is_larger]);
    return larger | opposite(slope_of(a, condition->args.items[first_is_larger]));
}

distance_limit classify_distance(const plan *join, const expr *condition, const time_zone **wall_clock) {
    if (join->asof.nearest || join->kind != PLAN_ASOF) return NOT_A_LIMIT;
    analysis a = {.join = join, .time = underlying_time(join->asof.right_time)};
    slope truth = slope_of_truth(&a, condition);
    /* A tuple's NULL first field sorts first and fails, which fits only a condition that fails for early times. */
    if (truth != RISING && (truth != FALLING || join->asof.right_time->type.id == TYPE_STRUCT)) return NOT_A_LIMIT;
    if (a.wall_clock) *wall_clock = a.wall_clock;
    return (truth == RISING) != join->asof.forward ? FAR_LIMIT : NEAR_LIMIT;
}
