/* current.c: the moment at which the statement began. */
#include "function/temporal/support.h"
#include "sql/parse.h"

static status now_row(const invocation *in, const datum *args, datum *out) {
    (void)args;
    conversion how = {type_of(TYPE_TIMESTAMP), in->call->type, CAST_ANSI, in->call->zone, in->call->at};
    return cast_datum(in->cx, &how, &(datum){.integer = in->cx->settings->statement_start}, out);
}

static status zone_row(const invocation *in, const datum *args, datum *out) {
    (void)args;
    out->bytes = time_zone_name(in->call->zone);
    return OK;
}

static status bind_curdate(binding *b) {
    return bind_name_call(b, "current_date", b->call->args);
}

static status bind_precision(binding *b, datum *digits) {
    TRY(bind_constant_arg(b, 0, digits));
    if (!digits->is_null) return OK;
    return fail(b->cx, ERR_DATATYPE_MISMATCH__UNEXPECTED_NULL, b->call->at, "The precision cannot be NULL.");
}

static status bind_current_timestamp(binding *b) {
    expr *call = b->call;
    if (call->args.count == 0) return OK;
    if (!expr_is_constant(bind_arg(b, 0)))
        return fail(b->cx, ERR_NON_FOLDABLE_ARGUMENT, call->at, "The precision must be a constant.");
    if (!type_is_integral(bind_arg(b, 0)->type))
        return fail(b->cx, ERR_UNEXPECTED_INPUT_TYPE, call->at, "The precision must be an integer.");
    datum digits;
    TRY(bind_precision(b, &digits));
    TRY(check_timestamp_digits(b->cx, digits.integer, call->at));
    call->type.precision = (uint8_t)digits.integer;
    call->args.count = 0;
    bool is_renamed = expr_calls(call, "now") && digits.integer != MICROSECOND_DIGITS;
    return bind_name_call(b, is_renamed ? "current_timestamp" : call->function->name, call->args);
}

static status bind_current_time(binding *b) {
    TRY(bind_default_int(b, 0, MICROSECOND_DIGITS));
    datum digits;
    TRY(bind_precision(b, &digits));
    if (digits.integer < 0 || digits.integer > NANOSECOND_DIGITS)
        return fail(b->cx, ERR_DATATYPE_MISMATCH__VALUE_OUT_OF_RANGE, b->call->at,
                    "The precision must be from 0 to 9.");
    b->call->type = type_with_precision(TYPE_TIME, (int)digits.integer);
    return bind_name_call(b, "current_time", b->call->args);
}

#define NOW(word, takes_and_returns, spelt)                                                                            \
    .name = word, .signature = (takes_and_returns), .flags = FN_NEVER_FAILS | FN_READS_CLOCK, .row = now_row,          \
    .example = "typeof(" word "())", .result = (spelt)
#define TIMESTAMP_NOW(word, returns, spelt)                                                                            \
    NOW(word, "(precision ANY?) -> " returns, spelt), .bind = bind_current_timestamp
#define TIME_NOW(word)                                                                                                 \
    .name = word, .signature = "(precision INT?) -> TIME", .flags = FN_READS_CLOCK, .bind = bind_current_time,         \
    .row = now_row, .doc = "The time of day at which the statement began.", .example = "typeof(" word "(3))",          \
    .result = "time(3)"

const function current_time_functions[] = {
    {TIMESTAMP_NOW("current_timestamp", "TIMESTAMP", "timestamp"), .doc = "The instant at which the statement began."},
    {TIMESTAMP_NOW("now", "TIMESTAMP", "timestamp"), .doc = "The instant at which the statement began."},
    {TIMESTAMP_NOW("localtimestamp", "TIMESTAMP_NTZ", "timestamp_ntz"),
     .doc = "The wall time at which the statement began."},
    {NOW("current_date", "() -> DATE", "date"), .doc = "The date on which the statement began."},
    {NOW("curdate", "() -> DATE", "date"), .bind = bind_curdate, .doc = "The date on which the statement began."},
    {TIME_NOW("current_time")},
    {TIME_NOW("localtime")},
    {.name = "current_timezone",
     .signature = "() -> STRING",
     .flags = FN_NEVER_FAILS,
     .row = zone_row,
     .doc = "The time zone that spark.sql.session.timeZone names.",
     .example = "current_timezone()",
     .result = "UTC"},
    {0},
};
