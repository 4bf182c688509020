/* math.c: roots, powers, logarithms and trigonometry, over doubles. */
#include "function/function.h"
#include "function/numeric/math_kernels.h"
#include "value/number.h"

#include <math.h>

/* A function's `methods`. */
typedef struct math_method {
    math_kernel kernel;
    double (*of_one)(double);
    double (*of_two)(double, double);
    bool is_logarithm; /* gives NULL where an argument is at most `bound` */
    double bound;
} math_method;

static status mark_outside_domain(const invocation *in, double bound, vector *out) {
    TRY(vector_allow_nulls(&in->cx->scratch, out));
    uint8_t *restrict nulls = out->nulls;
    for (size_t argument = 0; argument < in->call->args.count; argument++) {
        const double *values = in->args[argument].data;
        for (size_t i = 0, count = in->count; i < count; i++)
            nulls[i] |= values[i] <= bound;
    }
    if (!memchr(nulls, 1, in->count)) out->nulls = NULL;
    return OK;
}

static status apply_method(const invocation *in, vector *out) {
    const math_method *method = in->call->function->methods;
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    const double *first = in->args[0].data, *second = in->args[in->call->args.count - 1].data;
    double *results = out->data;
    if (method->kernel)
        KERNELS(in->cx, math_kernels)->apply[method->kernel](first, in->count, results);
    else if (method->of_one)
        for (size_t i = 0; i < in->count; i++)
            results[i] = method->of_one(first[i]);
    else
        for (size_t i = 0; i < in->count; i++)
            results[i] = method->of_two(first[i], second[i]);
    return method->is_logarithm ? mark_outside_domain(in, method->bound, out) : OK;
}

static status bind_constant(binding *b, double value) {
    TRY(bind_name_in_capitals(b));
    return bind_as_literal(b, type_of(TYPE_DOUBLE), (datum){.real = value});
}

static status bind_e(binding *b) {
    return bind_constant(b, M_E);
}

static status bind_pi(binding *b) {
    return bind_constant(b, M_PI);
}

static status bind_log(binding *b) {
    if (b->call->args.count == 2) return bind_name_in_capitals(b);
    TRY(str_format(b->scope, &b->call->name, "LOG(E(), %.*s)", STR_ARGS(bind_arg(b, 0)->name)));
    return bind_as_call(b, "ln", b->call->args);
}

/* An interval's sign is that of the count of its smallest unit. */
static status sign_batch(const invocation *in, vector *out) {
    if (in->args[0].type.id == TYPE_DOUBLE) return apply_method(in, out);
    const int64_t *counts;
    TRY(vector_as_int64(&in->cx->scratch, &in->args[0], &counts));
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    for (size_t i = 0; i < in->count; i++)
        ((double *)out->data)[i] = (counts[i] > 0) - (counts[i] < 0);
    return OK;
}

static double cotangent(double x) {
    return 1 / tan(x);
}

static double secant(double x) {
    return 1 / cos(x);
}

static double cosecant(double x) {
    return 1 / sin(x);
}

static double to_degrees(double x) {
    return x * (180 / M_PI);
}

static double to_radians(double x) {
    return x * (M_PI / 180);
}

/* Adding zero turns -0.0 into 0.0. */
static double angle_of(double y, double x) {
    return atan2(y + 0.0, x + 0.0);
}

static double log_to_base(double base, double x) {
    return log(x) / log(base);
}

static double log_to_base_two(double x) {
    return log(x) / M_LN2;
}

/* Where C gives 1 for a base of 1 or -1 and an exponent that is not finite, Java gives NaN. */
static double power(double base, double exponent) {
    if (exponent == 2) return base * base;
    return fabs(base) == 1 && !isfinite(exponent) ? NAN : pow(base, exponent);
}

static status power_batch(const invocation *in, vector *out) {
    vector args[2];
    TRY(vector_flatten(&in->cx->scratch, &in->args[0], &args[0]));
    if (in->args[1].form == FORM_CONSTANT && vector_scalar(&in->args[1], 0).real == 2) {
        TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
        KERNELS(in->cx, math_kernels)->apply[MATH_SQUARE](args[0].data, in->count, out->data);
        return OK;
    }
    TRY(vector_flatten(&in->cx->scratch, &in->args[1], &args[1]));
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    for (size_t i = 0; i < in->count; i++)
        ((double *)out->data)[i] = power(((const double *)args[0].data)[i], ((const double *)args[1].data)[i]);
    return OK;
}

static status factorial_row(const invocation *in, const datum *args, datum *out) {
    enum { LARGEST_THAT_FITS = 20 };
    (void)in;
    out->is_null = args[0].integer < 0 || args[0].integer > LARGEST_THAT_FITS;
    out->integer = 1;
    for (int64_t factor = 2; !out->is_null && factor <= args[0].integer; factor++)
        out->integer *= factor;
    return OK;
}

static status width_bucket_row(const invocation *in, const datum *args, datum *out) {
    double numbers[3];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = in->args[i].type.id == TYPE_DOUBLE ? args[i].real : (double)args[i].integer;
    double value = numbers[0], start = numbers[1], end = numbers[2];
    int64_t buckets = args[3].integer;
    out->is_null =
        buckets <= 0 || buckets == INT64_MAX || isnan(value) || !isfinite(start) || !isfinite(end) || start == end;
    if (out->is_null) return OK;
    double direction = start < end ? 1 : -1;
    if (direction * value < direction * start)
        out->integer = 0;
    else if (direction * value >= direction * end)
        out->integer = buckets + 1;
    else
        out->integer =
            int64_min(double_to_bigint((double)buckets * (value - start) / (end - start)), INT64_MAX - 1) + 1;
    return OK;
}

#define MATH(word, parameters, ...)                                                                                    \
    .name = (word), .signature = "(" parameters ") -> DOUBLE", .flags = FN_STRICT | FN_NEVER_FAILS,                    \
    .methods = &(const math_method) {                                                                                  \
        __VA_ARGS__                                                                                                    \
    }
#define OF_ONE(word, method) MATH(word, "x DOUBLE", .of_one = (method)), .batch = apply_method
#define OF_TWO(word, parameters, method) MATH(word, parameters, .of_two = (method)), .batch = apply_method
#define LOGARITHM(word, method, least)                                                                                 \
    MATH(word, "x DOUBLE", .of_one = (method), .is_logarithm = true, .bound = (least)), .batch = apply_method
#define SIGN(word)                                                                                                     \
    MATH(word, "x DOUBLE|INTERVAL YEAR TO MONTH|INTERVAL DAY TO SECOND", .kernel = MATH_SIGN), .batch = sign_batch
#define POWER(word)                                                                                                    \
    .name = (word), .signature = "(base DOUBLE, exponent DOUBLE) -> DOUBLE",                                           \
    .flags = FN_STRICT | FN_ANY_FORM | FN_NEVER_FAILS, .batch = power_batch
#define CAPITALS .bind = bind_name_in_capitals
#define WIDTH_BUCKET(of)                                                                                               \
    .name = "width_bucket", .signature = "(value " of ", start " of ", end " of ", buckets BIGINT) -> BIGINT",         \
    .flags = FN_STRICT, .row = width_bucket_row,                                                                       \
    .doc =                                                                                                             \
        "Which of that many equal buckets holds the value, from 1; 0 before the start, and one more than the last from the end on."

const function math_functions[] = {
    {.name = "e",
     .signature = "() -> DOUBLE",
     .bind = bind_e,
     .doc = "The base of natural logarithms.",
     .example = "e()",
     .result = "2.718281828459045"},
    {.name = "pi",
     .signature = "() -> DOUBLE",
     .bind = bind_pi,
     .doc = "Half a turn, in radians.",
     .example = "pi()",
     .result = "3.141592653589793"},
    {MATH("sqrt", "x DOUBLE", .kernel = MATH_ROOT), .batch = apply_method, CAPITALS, .doc = "The square root.",
     .example = "sqrt(9)", .result = "3.0"},
    {OF_ONE("cbrt", cbrt), CAPITALS, .doc = "The cube root.", .example = "cbrt(-8)", .result = "-2.0"},
    {OF_ONE("exp", exp), CAPITALS, .doc = "e to the power x.", .example = "exp(0)", .result = "1.0"},
    {OF_ONE("expm1", expm1), CAPITALS, .doc = "exp(x) - 1, accurate near zero.", .example = "expm1(1e-20)",
     .result = "1.0E-20"},
    {POWER("pow"), .doc = "The base raised to the exponent.", .example = "pow(2, 10)", .result = "1024.0"},
    {POWER("power"), CAPITALS, .doc = "The same as pow.", .example = "power(4, 0.5)", .result = "2.0"},
    {OF_TWO("hypot", "x DOUBLE, y DOUBLE", hypot), CAPITALS, .doc = "The distance of (x, y) from the origin.",
     .example = "hypot(5, 12)", .result = "13.0"},
    {LOGARITHM("ln", log, 0), .doc = "The natural logarithm; NULL unless x is positive.", .example = "ln(0)",
     .result = "NULL"},
    {LOGARITHM("log2", log_to_base_two, 0), CAPITALS, .doc = "The logarithm to base 2.", .example = "log2(8)",
     .result = "3.0"},
    {LOGARITHM("log10", log10, 0), CAPITALS, .doc = "The logarithm to base 10.", .example = "log10(1000)",
     .result = "3.0"},
    {LOGARITHM("log1p", log1p, -1), CAPITALS, .doc = "ln(1 + x), accurate near zero.", .example = "log1p(1e-20)",
     .result = "1.0E-20"},
    {.name = "log",
     .signature = "(x DOUBLE) -> DOUBLE",
     .bind = bind_log,
     .doc = "The same as ln.",
     .example = "log(1)",
     .result = "0.0"},
    {MATH("log", "base DOUBLE, x DOUBLE", .of_two = log_to_base, .is_logarithm = true), .bind = bind_log,
     .batch = apply_method, .doc = "The logarithm to a base.", .example = "log(4, 16)", .result = "2.0"},
    {OF_ONE("sin", sin), CAPITALS, .doc = "The sine of x radians.", .example = "sin(pi() / 2)", .result = "1.0"},
    {OF_ONE("cos", cos), CAPITALS, .doc = "The cosine of x radians.", .example = "cos(pi())", .result = "-1.0"},
    {OF_ONE("tan", tan), CAPITALS, .doc = "The tangent of x radians.", .example = "tan(0)", .result = "0.0"},
    {OF_ONE("cot", cotangent), CAPITALS, .doc = "1 / tan(x).", .example = "cot(0)", .result = "Infinity"},
    {OF_ONE("sec", secant), CAPITALS, .doc = "1 / cos(x).", .example = "sec(pi())", .result = "-1.0"},
    {OF_ONE("csc", cosecant), CAPITALS, .doc = "1 / sin(x).", .example = "csc(pi() / 2)", .result = "1.0"},
    {OF_ONE("asin", asin), CAPITALS, .doc = "The angle whose sine is x.", .example = "asin(1)",
     .result = "1.5707963267948966"},
    {OF_ONE("acos", acos), CAPITALS, .doc = "The angle whose cosine is x.", .example = "acos(-1)",
     .result = "3.141592653589793"},
    {OF_ONE("atan", atan), CAPITALS, .doc = "The angle whose tangent is x.", .example = "atan(1)",
     .result = "0.7853981633974483"},
    {OF_TWO("atan2", "y DOUBLE, x DOUBLE", angle_of), CAPITALS, .doc = "The angle from the x axis to (x, y).",
     .example = "atan2(0, -1)", .result = "3.141592653589793"},
    {OF_ONE("sinh", sinh), CAPITALS, .doc = "The hyperbolic sine.", .example = "sinh(0)", .result = "0.0"},
    {OF_ONE("cosh", cosh), CAPITALS, .doc = "The hyperbolic cosine.", .example = "cosh(0)", .result = "1.0"},
    {OF_ONE("tanh", tanh), CAPITALS, .doc = "The hyperbolic tangent.", .example = "tanh(100)", .result = "1.0"},
    {OF_ONE("asinh", asinh), CAPITALS, .doc = "The inverse of sinh.", .example = "asinh(sinh(0))", .result = "0.0"},
    {OF_ONE("acosh", acosh), CAPITALS, .doc = "The inverse of cosh.", .example = "acosh(0.5)", .result = "NaN"},
    {OF_ONE("atanh", atanh), CAPITALS, .doc = "The inverse of tanh.", .example = "atanh(1)", .result = "Infinity"},
    {OF_ONE("degrees", to_degrees), CAPITALS, .doc = "Radians as degrees.", .example = "degrees(pi() / 2)",
     .result = "90.0"},
    {OF_ONE("radians", to_radians), CAPITALS, .doc = "Degrees as radians.", .example = "radians(90)",
     .result = "1.5707963267948966"},
    {OF_ONE("rint", rint), .doc = "The nearest whole number; the even one in a tie.", .example = "rint(2.5)",
     .result = "2.0"},
    {SIGN("sign"), .doc = "-1.0, 0.0 or 1.0, as x is negative, zero or positive.", .example = "sign(-7)",
     .result = "-1.0"},
    {SIGN("signum"), CAPITALS, .doc = "The same as sign.", .example = "signum(7)", .result = "1.0"},
    {.name = "factorial",
     .signature = "(n INT) -> BIGINT",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .row = factorial_row,
     .doc = "The product of 1 to n; NULL unless n is 0 to 20.",
     .example = "factorial(6)",
     .result = "720"},
    {WIDTH_BUCKET("DOUBLE"), .example = "width_bucket(7, 0, 10, 5)", .result = "4"},
    {WIDTH_BUCKET("INTERVAL YEAR TO MONTH"),
     .example = "width_bucket(INTERVAL 1 YEAR, INTERVAL 0 YEAR, INTERVAL 4 YEAR, 2)", .result = "1"},
    {WIDTH_BUCKET("INTERVAL DAY TO SECOND"),
     .example = "width_bucket(INTERVAL 3 DAY, INTERVAL 0 DAY, INTERVAL 4 DAY, 2)", .result = "2"},
    {0},
};
