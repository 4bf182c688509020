/* rounding.c: round, bround, ceil and floor. A call's variant is its rounding mode.
 * A double is rounded by the digits that it prints with, so round(0.285D, 2) is 0.29 though its binary value is less.
 */
#include "function/cast_kernels.h"
#include "function/coercion.h"
#include "function/evaluate.h"
#include "value/decimal.h"
#include "value/format.h"
#include "value/number.h"

#include <math.h>

/* Beyond this many places either way, every double is either unchanged or zero. */
enum { MOST_PLACES = 400 };

static int clamped_places(const datum *places) {
    return places->is_null ? 0 : (int)int64_max(-MOST_PLACES, int64_min(places->integer, MOST_PLACES));
}

static type rounded_decimal_type(type given, int places) {
    int whole_digits = given.precision - given.scale + 1;
    if (places < 0) return type_decimal((int)int64_min(int64_max(whole_digits, 1 - places), MAX_DECIMAL_DIGITS), 0);
    int scale = (int)int64_min(given.scale, places);
    return type_decimal((int)int64_min(whole_digits + scale, MAX_DECIMAL_DIGITS), scale);
}

static status bind_round(binding *b) {
    TRY(bind_default_int(b, 1, 0));
    datum places;
    TRY(bind_constant_arg(b, 1, &places));
    type given = bind_arg(b, 0)->type;
    b->call->type = given.id == TYPE_DECIMAL ? rounded_decimal_type(given, clamped_places(&places)) : given;
    return OK;
}

static status bind_directed_places(binding *b) {
    const expr *argument = bind_arg(b, 1);
    datum places = NULL_DATUM;
    if (argument->type.id == TYPE_INT && expr_is_constant(argument)) TRY(bind_constant_arg(b, 1, &places));
    if (!places.is_null) return bind_round(b);
    return fail(b->cx, ERR_NON_FOLDABLE_ARGUMENT, argument->at, "The scale of %s must be a constant INT.",
                b->call->function->name);
}

static status bind_directed(binding *b) {
    const char *name = b->call->function->name;
    if (strcmp(name, "ceiling") != 0)
        TRY(bind_name_call(b, b->call->variant == ROUND_FLOOR ? "FLOOR" : "CEIL", b->call->args));
    type given = bind_arg(b, 0)->type;
    if (given.id == TYPE_DECIMAL) {
        b->call->type = given.scale ? rounded_decimal_type(given, 0) : given;
        return OK;
    }
    b->call->type = type_of(TYPE_BIGINT);
    return bind_cast_arg(b, 0, type_of(given.id == TYPE_BIGINT ? TYPE_BIGINT : TYPE_DOUBLE));
}

static status fail_rounding(const invocation *in, const datum *value) {
    bool is_decimal = in->call->type.id == TYPE_DECIMAL;
    return fail(in->cx, is_decimal ? ERR_NUMERIC_VALUE_OUT_OF_RANGE__WITHOUT_SUGGESTION : ERR_ARITHMETIC_OVERFLOW,
                in->call->at, "Rounding %s overflows %s.", datum_sql(in->cx, in->args[0].type, value),
                type_name(in->cx, in->call->type));
}

static decimal_number round_to_places(decimal_number number, int places, rounding mode) {
    if (number.scale <= places) return number;
    return (decimal_number){decimal_drop_digits(number.unscaled, number.scale - places, mode), places};
}

static status round_row(const invocation *in, const datum *args, datum *out) {
    type given = in->args[0].type, to = in->call->type;
    int places = in->call->args.count == 2 ? clamped_places(&args[1]) : 0;
    rounding mode = (rounding)in->call->variant;
    if (type_is_floating(given)) {
        out->real = args[0].real;
        if (!isfinite(out->real)) return OK;
        decimal_number rounded = round_to_places(decimal_of_double(out->real), places, mode);
        out->real = given.id == TYPE_FLOAT ? decimal_to_float(rounded) : decimal_to_double(rounded);
        return OK;
    }
    decimal_number exact = {given.id == TYPE_DECIMAL ? args[0].decimal : args[0].integer, given.scale};
    int128 result;
    type room = to.id == TYPE_DECIMAL ? to : type_decimal(MAX_DECIMAL_DIGITS, 0);
    if (!decimal_rescale(round_to_places(exact, places, mode), room, &result)) return fail_rounding(in, &args[0]);
    if (to.id == TYPE_DECIMAL) {
        out->decimal = result;
        return OK;
    }
    out->integer = integral_wrap(to, result);
    return out->integer == result || !in->call->ansi ? OK : fail_rounding(in, &args[0]);
}

/* Most values of a long type still fit 64 bits. Rounding them cannot overflow, for the result gains a whole digit. */
static status round_long_decimals(const invocation *in, int dropped, vector *out) {
    const cast_kernels *kernels = KERNELS(in->cx, cast_kernels);
    int64_t *values;
    TRY(ALLOCATE(&in->cx->scratch, values, in->count));
    cast_job job = {in->args[0].data, in->count, values};
    TRY(NEW(&in->cx->scratch, job.doubtful, in->count));
    kernels->narrow_decimals(&job);
    decimal_drop_short_digits(values, in->count, dropped, (rounding)in->call->variant, values);
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    cast_job widening = {values, in->count, out->data, job.doubtful};
    kernels->from_integers(&widening, type_storage(out->type), 1, INT64_MIN, INT64_MAX);
    return evaluate_doubtful_rows(in, job.doubtful, round_row, out);
}

static status round_exact_batch(const invocation *in, int64_t places, vector *out) {
    const vector *source = &in->args[0];
    type given = source->type, to = in->call->type;
    if (type_is_integral(given) && places >= 0) {
        *out = *source;
        return OK;
    }
    if (type_storage(given) == STORE_INT128 && places >= 0 && given.scale - to.scale <= MAX_SHORT_DECIMAL_DIGITS)
        return round_long_decimals(in, given.scale - to.scale, out);
    bool are_short = type_storage(given) == STORE_INT64 && type_storage(to) == STORE_INT64;
    if (!are_short || places < 0) return evaluate_rows(in, round_row, out);
    TRY(vector_new(&in->cx->scratch, to, in->count, out));
    decimal_drop_short_digits(source->data, in->count, given.scale - to.scale, (rounding)in->call->variant, out->data);
    return OK;
}

static status round_batch(const invocation *in, vector *out) {
    const vector *source = &in->args[0];
    int64_t places = vector_scalar(&in->args[1], 0).integer;
    if (!type_is_floating(source->type)) return round_exact_batch(in, places, out);
    if (source->type.id != TYPE_DOUBLE || places < 0 || places > MAX_SHORT_DECIMAL_DIGITS)
        return evaluate_rows(in, round_row, out);
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    cast_job job = {source->data, in->count, out->data};
    TRY(NEW(&in->cx->scratch, job.doubtful, in->count));
    double factor = (double)decimal_power_of_ten((int)places);
    KERNELS(in->cx, cast_kernels)->round_doubles(&job, factor, in->call->variant == ROUND_HALF_EVEN);
    if (places > 0) KERNELS(in->cx, cast_kernels)->divide_doubles(out->data, in->count, factor);
    return evaluate_doubtful_rows(in, job.doubtful, round_row, out);
}

/* For doubles beyond BIGINT, and NaN. */
static status saturate_row(const invocation *in, const datum *args, datum *out) {
    out->integer = double_to_bigint(args[0].real);
    return in->call->ansi && fabs(args[0].real) > 0x1p63 ? fail_rounding(in, &args[0]) : OK;
}

static status directed_batch(const invocation *in, vector *out) {
    if (in->args[0].type.id != TYPE_DOUBLE) return round_exact_batch(in, 0, out);
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    cast_job job = {in->args[0].data, in->count, out->data};
    TRY(NEW(&in->cx->scratch, job.doubtful, in->count));
    KERNELS(in->cx, cast_kernels)->truncate_doubles(&job, in->call->variant == ROUND_FLOOR ? -1 : 1);
    return evaluate_doubtful_rows(in, job.doubtful, saturate_row, out);
}

#define ROUND(word, mode)                                                                                              \
    .name = (word), .signature = "(value NUMERIC, scale INT?) -> value", .flags = FN_STRICT | FN_ANY_FORM,             \
    .variant = (mode), .bind = bind_round, .batch = round_batch
#define DIRECTED(word, mode)                                                                                           \
    .name = (word), .signature = "(value NUMERIC) -> BIGINT, or DECIMAL for a DECIMAL", .flags = FN_STRICT,            \
    .variant = (mode), .bind = bind_directed, .batch = directed_batch
#define DIRECTED_PLACES(word, mode)                                                                                    \
    .name = (word), .signature = "(value DECIMAL, scale ANY) -> value", .flags = FN_STRICT, .variant = (mode),         \
    .bind = bind_directed_places, .batch = round_batch

const function rounding_functions[] = {
    {ROUND("round", ROUND_HALF_UP), .doc = "Rounds to that many places, 0 by default. A tie goes away from zero.",
     .example = "round(2.345, 2)", .result = "2.35"},
    {ROUND("bround", ROUND_HALF_EVEN), .doc = "Like round, but a tie goes to the even digit.",
     .example = "bround(2.345, 2)", .result = "2.34"},
    {DIRECTED("floor", ROUND_FLOOR), .doc = "The largest whole number that is not above the value.",
     .example = "floor(-1.2)", .result = "-2"},
    {DIRECTED_PLACES("floor", ROUND_FLOOR), .doc = "Rounds down to that many places.", .example = "floor(1299, -2)",
     .result = "1200"},
    {DIRECTED("ceil", ROUND_CEILING), .doc = "The smallest whole number that is not below the value.",
     .example = "ceil(1.2)", .result = "2"},
    {DIRECTED_PLACES("ceil", ROUND_CEILING), .doc = "Rounds up to that many places.", .example = "ceil(1.21, 1)",
     .result = "1.3"},
    {DIRECTED("ceiling", ROUND_CEILING), .doc = "The same as ceil.", .example = "ceiling(-1.2)", .result = "-1"},
    {DIRECTED_PLACES("ceiling", ROUND_CEILING), .doc = "The same as ceil.", .example = "ceiling(11, -1)",
     .result = "20"},
    {0},
};
