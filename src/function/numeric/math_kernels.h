/* math_kernels.h: the functions of doubles that vector units can compute. */
#pragma once

#include "base/cpu.h"
#include "base/status.h"

typedef enum math_kernel { MATH_BY_CALLS, MATH_ROOT, MATH_SQUARE, MATH_SIGN, MATH_KERNEL_COUNT } math_kernel;

typedef struct math_kernels {
    void (*apply[MATH_KERNEL_COUNT])(const double *values, size_t count, double *results);
} math_kernels;

DECLARE_KERNELS(math_kernels);
