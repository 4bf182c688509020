#include "function/numeric/arithmetic_kernels.h"

#include <math.h>

static bool values_fit(kernel_input input, size_t count, int bits) {
    const uint64_t *values = input.data;
    uint64_t biased = 0;
    for (size_t i = 0; i < (input.is_constant ? 1 : count); i++)
        biased |= values[i] + (1ULL << bits);
    return biased >> (bits + 1) == 0;
}

/* Whether the magnitude of every 64-bit operand is at most 2^bits. */
static bool operands_fit(const arithmetic_job *job, int bits) {
    return values_fit(job->a, job->count, bits) && values_fit(job->b, job->count, bits);
}

#define NAME(word) word##_int8
#define NUMBER int8_t
#define UNSIGNED uint8_t
#include "function/numeric/arithmetic_integer.inc"

#define NAME(word) word##_int16
#define NUMBER int16_t
#define UNSIGNED uint16_t
#include "function/numeric/arithmetic_integer.inc"

#define NAME(word) word##_int32
#define NUMBER int32_t
#define UNSIGNED uint32_t
#include "function/numeric/arithmetic_integer.inc"

#define NAME(word) word##_int64
#define NUMBER int64_t
#define UNSIGNED uint64_t
#include "function/numeric/arithmetic_integer.inc"

/* As fmod. The divisor is split into parts of at most 27 bits, so that their products with a quotient below 2^26 are
 * exact, and so is each difference. A quotient that rounded up to the next whole number shows as a negative rest. */
SPECIALISED double quick_remainder(double a, double b, bool *doubt) {
    const uint64_t low_bits = (1U << 27) - 1;
    double dividend = fabs(a), divisor = fabs(b), ratio = dividend / divisor, high;
    uint64_t bits;
    memcpy(&bits, &divisor, sizeof bits);
    bits &= ~low_bits;
    memcpy(&high, &bits, sizeof high);
    double quotient = (int32_t)(ratio < 0x1p26 ? ratio : 0);
    double rest = dividend - quotient * high - quotient * (divisor - high);
    *doubt |= !((ratio < 0x1p26) & (rest >= 0));
    return copysign(rest, a);
}

#define NAME(word) word##_float
#define NUMBER float
#include "function/numeric/arithmetic_real.inc"

#define NAME(word) word##_double
#define NUMBER double
#include "function/numeric/arithmetic_real.inc"

/* A 128-bit integer is taken as its two halves, which vector units can handle. */
typedef uint64_t __attribute__((may_alias)) half;

/* Gives the low half, and gathers the bits of the magnitude: all of them if the high half is more than a sign. */
SPECIALISED uint64_t load_small(const half *values, bool is_long, size_t at, uint64_t *magnitudes) {
    uint64_t low = values[is_long ? 2 * at : at], sign = (uint64_t)((int64_t)low >> 63);
    *magnitudes |= (low ^ sign) | (is_long && values[2 * at + 1] != sign ? UINT64_MAX : 0);
    return low;
}

SPECIALISED bool multiply_small_loop(const half *a, bool a_is_long, const half *b, bool b_is_long, size_t b_step,
                                     half *restrict results, size_t count) {
    uint64_t a_magnitudes = 0, b_magnitudes = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t product =
            load_small(a, a_is_long, i, &a_magnitudes) * load_small(b, b_is_long, i * b_step, &b_magnitudes);
        results[2 * i] = product;
        results[2 * i + 1] = (uint64_t)((int64_t)product >> 63);
    }
    return bit_width(a_magnitudes) + bit_width(b_magnitudes) < 63;
}

static bool multiply_small(const arithmetic_job *job, bool a_is_long, bool b_is_long) {
    bool swaps = !job->b.is_constant && (job->a.is_constant || b_is_long > a_is_long);
    if (swaps) return multiply_small(&(arithmetic_job){job->b, job->a, job->count, job->results}, b_is_long, a_is_long);
    const half *a = job->a.data, *b = job->b.data;
    if (b_is_long) return !job->b.is_constant && multiply_small_loop(a, true, b, true, 1, job->results, job->count);
    if (job->b.is_constant)
        return a_is_long ? multiply_small_loop(a, true, b, false, 0, job->results, job->count)
                         : multiply_small_loop(a, false, b, false, 0, job->results, job->count);
    return a_is_long ? multiply_small_loop(a, true, b, false, 1, job->results, job->count)
                     : multiply_small_loop(a, false, b, false, 1, job->results, job->count);
}

const arithmetic_kernels ISA(arithmetic_kernels) = {.multiply_small = multiply_small,
                                                    .apply = {
                                                        [STORE_INT8] = apply_int8,
                                                        [STORE_INT16] = apply_int16,
                                                        [STORE_INT32] = apply_int32,
                                                        [STORE_INT64] = apply_int64,
                                                        [STORE_FLOAT] = apply_float,
                                                        [STORE_DOUBLE] = apply_double,
                                                    }};
