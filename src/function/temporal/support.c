#include "function/temporal/support.h"

status require_time_type(ctx *cx, span at) {
    if (cx->settings->time_type) return OK;
    return fail(cx, ERR_UNSUPPORTED_TIME_TYPE, at, "The TIME type needs spark.sql.timeType.enabled.");
}

status fail_out_of_range(ctx *cx, type t, span at) {
    if (type_is_interval(t))
        return fail(cx, ERR_INTERVAL_ARITHMETIC_OVERFLOW__WITHOUT_SUGGESTION, at, "The result is too long for %s.",
                    type_name(cx, t));
    return fail(cx, ERR_DATETIME_OVERFLOW, at, "The result is outside the range of %s%s.", type_name(cx, t),
                type_is_nanosecond(t) ? ", which is 1677-09-21 to 2262-04-11" : "");
}

status give_days(const invocation *in, int64_t days, datum *out) {
    out->integer = days;
    if (fits_int32(days)) return OK;
    return fail(in->cx, ERR_ARITHMETIC_OVERFLOW, in->call->at, "The result is outside the range of DATE.");
}

status give_moment(const invocation *in, moment value, datum *out) {
    if (moment_to_ticks(value, in->call->type, &out->integer)) return OK;
    return fail_out_of_range(in->cx, in->call->type, in->call->at);
}

void bind_to_row(binding *b, const char *name, type result) {
    b->call->function = function_find(str_of(name));
    b->call->variant = b->call->function->variant;
    b->call->type = result;
}

status bind_instant_arg(binding *b, size_t index) {
    return type_is_nanosecond(bound_type(b, index)) ? OK : bind_cast_arg(b, index, type_of(TYPE_TIMESTAMP));
}

status bind_default_call(binding *b, const char *name) {
    expr *call;
    TRY(expr_call_list(b->cx, b->scope, name, b->call->at, (expr_list){0}, &call));
    return PUSH(b->scope, &b->call->args, call);
}

bool is_literal_text(const binding *b, size_t index) {
    const expr *argument = bind_arg(b, index);
    return argument->kind == EXPR_LITERAL && argument->type.id == TYPE_STRING && !argument->value.is_null;
}

/* A bad name is left for the rows to report, since there may be none. */
status bind_zone_arg(binding *b, size_t index, const time_zone **out) {
    time_zone checked;
    *out = expr_calls(bind_arg(b, index), "current_timezone") ? b->call->zone : NULL;
    if (!is_literal_text(b, index) || !time_zone_from_text(bind_arg(b, index)->value.bytes, &checked)) return OK;
    return time_zone_find(b->cx, b->scope, bind_arg(b, index)->value.bytes, b->call->at, out);
}

status zone_of_arg(const invocation *in, const time_zone *bound, str name, time_zone *own, zone_cursor *out) {
    if (!bound && !time_zone_from_text(name, own)) return fail_time_zone(in->cx, name, in->call->at);
    *out = zone_cursor_of(bound ? bound : own);
    return OK;
}

int64_t decimal_truncated(decimal_number number, int digits) {
    if (number.scale > digits) return (int64_t)decimal_drop_digits(number.unscaled, number.scale - digits, ROUND_DOWN);
    return (int64_t)((uint64_t)number.unscaled * (uint64_t)decimal_power_of_ten(digits - number.scale));
}

status bind_check_days(binding *b, size_t index) {
    type given = bound_type(b, index);
    if (type_is_integral(given) && given.id != TYPE_BIGINT) return OK;
    return bind_fail_arg_type(b, index, "a number of days that is an INT, SMALLINT or TINYINT");
}

status fail_time_unit(const invocation *in, str name) {
    return fail(in->cx, ERR_INVALID_PARAMETER_VALUE__TIME_UNIT, in->call->at,
                "The unit must be HOUR, MINUTE, SECOND, MILLISECOND or MICROSECOND, not '%.*s'.", STR_ARGS(name));
}

status fail_too_long(ctx *cx, span at) {
    return fail(cx, ERR_ARITHMETIC_OVERFLOW, at, "The result is too long for an interval.");
}

status bind_time_function(binding *b) {
    return require_time_type(b->cx, b->call->at);
}
