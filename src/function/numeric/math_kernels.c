#include "function/numeric/math_kernels.h"

#include <math.h>

static void roots(const double *values, size_t count, double *restrict results) {
    for (size_t i = 0; i < count; i++)
        results[i] = sqrt(values[i]);
}

static void squares(const double *values, size_t count, double *restrict results) {
    for (size_t i = 0; i < count; i++)
        results[i] = values[i] * values[i];
}

/* Zeros and NaN are their own signs. */
static void signs(const double *values, size_t count, double *restrict results) {
    for (size_t i = 0; i < count; i++)
        results[i] = fabs(values[i]) > 0 ? copysign(1, values[i]) : values[i];
}

const math_kernels ISA(math_kernels) = {{[MATH_ROOT] = roots, [MATH_SQUARE] = squares, [MATH_SIGN] = signs}};
