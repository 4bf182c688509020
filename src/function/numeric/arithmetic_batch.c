/* arithmetic_batch.c: chooses the kernel for an operator, and has short cuts for the decimals that fit 64 bits. */
#include "function/evaluate.h"
#include "function/numeric/arithmetic.h"
#include "value/decimal.h"

/* The powers of ten that bring a result to its scale, for operations that then need no more than 128 bits. */
typedef struct decimal_method {
    arithmetic operation;
    int64_t a_factor, b_factor;
    int64_t divisor; /* of a product whose type has given up fraction digits; otherwise 0 */
} decimal_method;

static bool choose_decimal_method(const invocation *in, decimal_method *out) {
    int a_scale = in->args[0].type.scale, b_scale = in->args[in->call->args.count - 1].type.scale;
    int scale = in->call->type.scale, a_digits = scale - a_scale, b_digits = scale - b_scale;
    *out = (decimal_method){(arithmetic)in->call->variant};
    if (out->operation == ARITHMETIC_MULTIPLY) {
        int dropped = a_scale + b_scale - scale;
        if (dropped > MAX_SHORT_DECIMAL_DIGITS) return false;
        if (dropped > 0) out->divisor = (int64_t)decimal_power_of_ten(dropped);
        a_digits = b_digits = 0;
    } else if (out->operation == ARITHMETIC_DIVIDE) {
        a_digits += b_scale;
        b_digits = 0;
    } else if (out->operation != ARITHMETIC_ADD && out->operation != ARITHMETIC_SUBTRACT) {
        return false;
    }
    if (int64_min(a_digits, b_digits) < 0 || int64_max(a_digits, b_digits) > MAX_SHORT_DECIMAL_DIGITS) return false;
    out->a_factor = (int64_t)decimal_power_of_ten(a_digits);
    out->b_factor = (int64_t)decimal_power_of_ten(b_digits);
    if (out->operation == ARITHMETIC_SUBTRACT) out->b_factor = -out->b_factor;
    return true;
}

SPECIALISED int64_t load_decimal(const void *data, bool is_long, size_t at, bool *doubt) {
    if (!is_long) return ((const int64_t *)data)[at];
    int128 value = ((const int128 *)data)[at];
    *doubt |= value != (int64_t)value;
    return (int64_t)value;
}

/* Rounds half up, by adding half the divisor on the side away from zero. */
SPECIALISED int128 divide_rounding(int128 dividend, int64_t divisor) {
    int64_t half = divisor / 2;
    int128 moved = dividend + ((dividend < 0) == (divisor < 0) ? half : -half);
    return moved == (int64_t)moved && divisor > 0 ? (int64_t)moved / divisor : moved / divisor;
}

SPECIALISED int128 compute_decimal(decimal_method method, int64_t a, int64_t b, bool *doubt) {
    if (method.operation == ARITHMETIC_MULTIPLY)
        return method.divisor ? divide_rounding((int128)a * b, method.divisor) : (int128)a * b;
    int128 scaled = (int128)a * method.a_factor;
    if (method.operation != ARITHMETIC_DIVIDE) return scaled + (int128)b * method.b_factor;
    *doubt |= b == 0;
    return b == 0 ? 0 : divide_rounding(scaled, b);
}

/* No result can overflow: it is below 10^38, and a type with fewer digits was chosen to hold any. */
SPECIALISED void decimal_loop(decimal_method method, bool a_is_long, bool b_is_long, bool result_is_long,
                              arithmetic_job job) {
    size_t a_step = !job.a.is_constant, b_step = !job.b.is_constant;
    for (size_t i = 0; i < job.count; i++) {
        bool doubt = false;
        int64_t a = load_decimal(job.a.data, a_is_long, i * a_step, &doubt);
        int64_t b = load_decimal(job.b.data, b_is_long, i * b_step, &doubt);
        int128 result = compute_decimal(method, a, b, &doubt);
        job.doubtful[i] = doubt;
        if (result_is_long)
            ((int128 *)job.results)[i] = result;
        else
            ((int64_t *)job.results)[i] = (int64_t)result;
    }
}

SPECIALISED void run_decimal_loop(const invocation *in, decimal_method method, arithmetic_job job) {
    bool a_is_long = type_storage(in->args[0].type) == STORE_INT128;
    bool b_is_long = type_storage(in->args[1].type) == STORE_INT128;
    bool result_is_long = type_storage(in->call->type) == STORE_INT128;
    bool is_long_product = result_is_long && method.operation == ARITHMETIC_MULTIPLY && !method.divisor;
    if (is_long_product && KERNELS(in->cx, arithmetic_kernels)->multiply_small(&job, a_is_long, b_is_long))
        memset(job.doubtful, 0, job.count);
    else if (result_is_long && !a_is_long && !b_is_long)
        decimal_loop(method, false, false, true, job);
    else if (result_is_long && !b_is_long)
        decimal_loop(method, true, false, true, job);
    else
        decimal_loop(method, a_is_long, b_is_long, result_is_long, job);
}

/* The data under a NULL may be the one value that has no negative, so this wraps. */
static void change_long_signs(arithmetic operation, const arithmetic_job *job) {
    const int128 *values = job->a.data;
    uint128 *results = job->results;
    for (size_t i = 0; i < job->count; i++) {
        uint128 sign = operation == ARITHMETIC_NEGATE ? ~(uint128)0 : (uint128)(values[i] >> 127);
        results[i] = ((uint128)values[i] ^ sign) - sign;
    }
    memset(job->doubtful, 0, job->count);
}

static void apply_to_decimals(const invocation *in, const arithmetic_job *job) {
    decimal_method method;
    if (in->call->args.count == 1)
        change_long_signs((arithmetic)in->call->variant, job);
    else if (!choose_decimal_method(in, &method))
        memset(job->doubtful, 1, job->count);
    else if (method.divisor)
        run_decimal_loop(in, (decimal_method){ARITHMETIC_MULTIPLY, .divisor = method.divisor}, *job);
    else if (method.operation == ARITHMETIC_MULTIPLY)
        run_decimal_loop(in, (decimal_method){ARITHMETIC_MULTIPLY}, *job);
    else if (method.operation == ARITHMETIC_DIVIDE)
        run_decimal_loop(in, (decimal_method){ARITHMETIC_DIVIDE, method.a_factor}, *job);
    else
        run_decimal_loop(in, (decimal_method){ARITHMETIC_ADD, method.a_factor, method.b_factor}, *job);
}

/* Whether the operator can treat its decimals as the 64-bit integers that they are stored as. */
static bool decimals_act_as_integers(const invocation *in) {
    type a = in->args[0].type, b = in->args[in->call->args.count - 1].type;
    bool all_short =
        type_storage(a) == STORE_INT64 && type_storage(b) == STORE_INT64 && type_storage(in->call->type) == STORE_INT64;
    bool may_overflow =
        in->call->variant == ARITHMETIC_POSITIVE_REMAINDER; /* its type has the narrower operand's digits */
    if (!all_short || may_overflow || in->call->variant == ARITHMETIC_DIVIDE) return false;
    return in->call->variant == ARITHMETIC_MULTIPLY || a.scale == b.scale;
}

status arithmetic_batch(const invocation *in, vector *out) {
    arithmetic operation = (arithmetic)in->call->variant;
    const vector *a = &in->args[0], *b = &in->args[in->call->args.count - 1];
    if (operation == ARITHMETIC_IDENTITY) {
        *out = *a;
        return OK;
    }
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    arithmetic_job job = {kernel_input_of(a), kernel_input_of(b), in->count, out->data};
    TRY(ALLOCATE(&in->cx->scratch, job.doubtful, in->count));
    if (a->type.id == TYPE_DECIMAL && !decimals_act_as_integers(in))
        apply_to_decimals(in, &job);
    else
        KERNELS(in->cx, arithmetic_kernels)->apply[type_storage(a->type)](operation, &job);
    bool may_wrap = type_is_integral(a->type) && operation <= ARITHMETIC_MULTIPLY && !arithmetic_is_checked(in->call);
    return may_wrap ? OK : evaluate_doubtful_rows(in, job.doubtful, arithmetic_row, out);
}
