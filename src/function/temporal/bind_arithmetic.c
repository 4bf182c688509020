/* bind_arithmetic.c: what the arithmetic operators mean for temporal operands, and what Spark names the results. */
#include "function/coercion.h"
#include "function/temporal/support.h"

/* A + or -, seen as a step taken from a point. `point` and `step` index the arguments. */
typedef struct shift {
    binding *b;
    bool subtracts;
    size_t point, step;
} shift;

static bool is_temporal(type t) {
    return t.id >= TYPE_DATE && t.id <= TYPE_INTERVAL;
}

static bool is_loose(type t) {
    return t.id == TYPE_STRING || t.id == TYPE_VOID;
}

static status finish(const shift *s, type result, const char *name_format) {
    binding *b = s->b;
    if (bound_type(b, s->point).id == TYPE_TIME) TRY(bind_time_function(b));
    bind_to_row(b, s->subtracts ? "temporal_subtract" : "temporal_add", result);
    if (!name_format) return OK;
    return str_format(b->scope, &b->call->name, name_format, STR_ARGS(bind_arg(b, s->point)->name),
                      STR_ARGS(bind_arg(b, s->step)->name));
}

static status finish_infix(const shift *s, type result) {
    return finish(s, result, s->subtracts ? "%.*s - %.*s" : "%.*s + %.*s");
}

static status shift_by_days(const shift *s) {
    TRY(bind_check_days(s->b, s->step));
    return finish(s, type_of(TYPE_DATE), s->subtracts ? "date_sub(%.*s, %.*s)" : "date_add(%.*s, %.*s)");
}

static status shift_date(const shift *s) {
    type step = bound_type(s->b, s->step);
    if (step.id != TYPE_DAY_TIME) return finish_infix(s, type_of(TYPE_DATE));
    if (step.last_unit == UNIT_DAY)
        return finish(s, type_of(TYPE_DATE),
                      s->subtracts ? "date_add(%.*s, (- extractansiintervaldays(%.*s)))"
                                   : "date_add(%.*s, extractansiintervaldays(%.*s))");
    TRY(bind_cast_arg(s->b, s->point, type_of(TYPE_TIMESTAMP)));
    return finish_infix(s, type_of(TYPE_TIMESTAMP));
}

/* Text is shifted as a timestamp, and becomes text again. */
static status shift_text(const shift *s) {
    binding *b = s->b;
    expr *shifted, *as_text;
    TRY(bind_cast_arg(b, s->point, type_of(TYPE_TIMESTAMP)));
    TRY(finish_infix(s, type_of(TYPE_TIMESTAMP)));
    TRY(expr_clone(b->scope, b->call, &shifted));
    TRY(cast_implicit(b->cx, b->scope, shifted, type_of(TYPE_STRING), &as_text));
    bind_as(b, as_text);
    return OK;
}

static status shift_by_interval(const shift *s, bool *handled) {
    type point = bound_type(s->b, s->point), step = bound_type(s->b, s->step);
    if (point.id == TYPE_DATE) return shift_date(s);
    if (type_is_timestamp(point)) return finish_infix(s, point);
    if (point.id == TYPE_TIME && step.id == TYPE_DAY_TIME) {
        if (step.last_unit == UNIT_SECOND) point.precision = (uint8_t)size_max(point.precision, MICROSECOND_DIGITS);
        return finish_infix(s, point);
    }
    *handled = step.id != TYPE_YEAR_MONTH;
    if (!*handled) return OK;
    if (point.id == TYPE_STRING) return shift_text(s);
    if (point.id != TYPE_VOID) return bind_fail_arg_type(s->b, s->point, "a date or a timestamp");
    return fail(s->b->cx, ERR_DATATYPE_MISMATCH__CAST_WITHOUT_SUGGESTION, s->b->call->at,
                "A NULL beside a calendar interval needs a type.");
}

static status combine_intervals(const shift *s) {
    binding *b = s->b;
    type shared;
    TRY(common_type_of_exprs(b->cx, b->scope, b->call->args, b->call, &shared));
    for (size_t i = 0; i < 2; i++)
        if (bound_type(b, i).id == TYPE_VOID) TRY(bind_cast_arg(b, i, shared));
    return finish(s, shared, NULL);
}

/* Nanoseconds are floored to microseconds first, as in Spark. */
static status subtract_timestamps(const shift *s) {
    type left = bound_type(s->b, 0), right = bound_type(s->b, 1);
    type_id kind = type_is_timestamp(left) ? left.id : right.id;
    if (type_is_timestamp(left) && type_is_timestamp(right) && left.id != right.id) kind = TYPE_TIMESTAMP;
    for (size_t i = 0; i < 2; i++) {
        type given = bound_type(s->b, i);
        bool converts =
            type_is_datetime(given) || given.id == TYPE_VOID || (given.id == TYPE_STRING && s->b->call->ansi);
        if (!converts) return bind_fail_arg_type(s->b, i, "a timestamp");
        if (given.id != kind) TRY(bind_cast_arg(s->b, i, type_of(kind)));
    }
    return finish(s, type_of(TYPE_DAY_TIME), NULL);
}

static status subtract_alike(const shift *s, type_id kind) {
    for (size_t i = 0; i < 2; i++) {
        type given = bound_type(s->b, i);
        if (given.id != kind && !is_loose(given))
            return bind_fail_arg_type(s->b, i, kind == TYPE_DATE ? "a date" : "a time");
        if (given.id != kind) TRY(bind_cast_arg(s->b, i, type_of(kind)));
    }
    if (kind == TYPE_TIME) return finish_infix(s, type_interval(UNIT_HOUR, UNIT_SECOND));
    return finish(s, type_interval(UNIT_DAY, UNIT_DAY), NULL);
}

static status bind_difference(const shift *s, bool *handled) {
    type left = bound_type(s->b, 0), right = bound_type(s->b, 1);
    bool reads_text = s->b->call->ansi;
    if (type_is_timestamp(left) || type_is_timestamp(right)) return subtract_timestamps(s);
    if (right.id == TYPE_DATE) return subtract_alike(s, TYPE_DATE);
    if (left.id == TYPE_DATE) {
        bool is_date = right.id == TYPE_VOID || (right.id == TYPE_STRING && reads_text);
        return is_date ? subtract_alike(s, TYPE_DATE) : shift_by_days(s);
    }
    type other = left.id == TYPE_TIME ? right : left;
    *handled = (left.id == TYPE_TIME || right.id == TYPE_TIME) &&
               (other.id == TYPE_TIME || other.id == TYPE_VOID || (other.id == TYPE_STRING && reads_text));
    return *handled ? subtract_alike(s, TYPE_TIME) : OK;
}

/* Whether Spark takes the left operand of + as the step. */
static bool is_step_first(type left, type right) {
    if (left.id == TYPE_DATE || right.id == TYPE_DATE) return left.id != TYPE_DATE;
    if (left.id == TYPE_YEAR_MONTH) return right.id != TYPE_DAY_TIME && right.id != TYPE_INTERVAL;
    return type_is_interval(left) && right.id != TYPE_DAY_TIME && right.id != TYPE_INTERVAL;
}

static bool are_like_intervals(type left, type right, bool subtracts) {
    if (left.id == TYPE_VOID) return type_is_ansi_interval(right);
    if (right.id == TYPE_VOID && !subtracts) return type_is_ansi_interval(left);
    return type_is_interval(left) && (right.id == left.id || right.id == TYPE_VOID);
}

static status bind_sum(binding *b, bool subtracts, bool *handled) {
    for (size_t i = 0; i < 2 && !subtracts; i++) {
        type other = bound_type(b, 1 - i);
        if (bound_type(b, i).id == TYPE_VOID && (type_is_datetime(other) || other.id == TYPE_TIME))
            TRY(bind_cast_arg(b, i, type_of(TYPE_DAY_TIME)));
    }
    type left = bound_type(b, 0), right = bound_type(b, 1);
    bool swaps = !subtracts && is_step_first(left, right);
    shift s = {b, subtracts, swaps, !swaps};
    if (are_like_intervals(left, right, subtracts)) return combine_intervals(&s);
    if (type_is_interval(bound_type(b, s.step))) return shift_by_interval(&s, handled);
    if (subtracts) return bind_difference(&s, handled);
    *handled = bound_type(b, s.point).id == TYPE_DATE;
    return *handled ? shift_by_days(&s) : OK;
}

/* The interval goes first, in the arguments as in the name. */
static status bind_scaling(binding *b, bool divides, bool *handled) {
    expr **args = b->call->args.items;
    if (!divides && !type_is_interval(args[0]->type) && type_is_interval(args[1]->type)) {
        expr *factor = args[0];
        args[0] = args[1];
        args[1] = factor;
    }
    type interval = args[0]->type, factor = args[1]->type;
    *handled = type_is_interval(interval);
    if (!*handled) return OK;
    if (!type_is_numeric(factor) && !is_loose(factor)) return bind_fail_arg_type(b, 1, "a number");
    if (is_loose(factor) || interval.id == TYPE_INTERVAL) TRY(bind_cast_arg(b, 1, type_of(TYPE_DOUBLE)));
    bind_to_row(b, divides ? "divide_interval" : "multiply_interval", type_of(interval.id));
    if (interval.id == TYPE_INTERVAL) return bind_name_call(b, b->call->function->name, b->call->args);
    return str_format(b->scope, &b->call->name, "(%.*s %c %.*s)", STR_ARGS(args[0]->name), divides ? '/' : '*',
                      STR_ARGS(args[1]->name));
}

static status bind_quotient(binding *b, bool *handled) {
    type left = bound_type(b, 0), right = bound_type(b, 1);
    type shared = left.id == TYPE_VOID ? right : left;
    *handled = type_is_ansi_interval(shared) && (right.id == shared.id || right.id == TYPE_VOID);
    if (*handled) bind_to_row(b, "interval_quotient", type_of(TYPE_BIGINT));
    return OK;
}

static status bind_sign(binding *b, str name, bool *handled) {
    type given = bound_type(b, 0);
    *handled = str_is(name, "abs") ? type_is_ansi_interval(given) : type_is_interval(given);
    if (*handled && str_is(name, "positive"))
        bind_as(b, bind_arg(b, 0));
    else if (*handled)
        bind_to_row(b, str_is(name, "abs") ? "interval_magnitude" : "negate_interval", given);
    return OK;
}

status bind_temporal_arithmetic(binding *b, bool *handled) {
    str name = str_of(b->call->function->name);
    if (b->call->args.count == 1) return bind_sign(b, name, handled);
    *handled = is_temporal(bound_type(b, 0)) || is_temporal(bound_type(b, 1));
    if (!*handled) return OK;
    if (str_is(name, "+") || str_is(name, "-")) return bind_sum(b, str_is(name, "-"), handled);
    if (str_is(name, "*") || str_is(name, "/")) return bind_scaling(b, str_is(name, "/"), handled);
    *handled = false;
    return str_is(name, "div") ? bind_quotient(b, handled) : OK;
}
