/* cast_kernels.h: conversions between arrays of numbers, by way of 64-bit integers and doubles. */
#pragma once

#include "function/kernel.h"

typedef struct cast_job {
    const void *values;
    size_t count;
    void *results;
    uint8_t *doubtful;
} cast_job;

typedef struct cast_kernels {
    /* From int64_t, times `factor`, to any integer storage. Values outside least to most are doubtful. */
    void (*from_integers)(const cast_job *job, storage to, int64_t factor, int64_t least, int64_t most);

    /* From int64_t to double, divided by `divisor`. */
    void (*integers_to_doubles)(const cast_job *job, double divisor);

    /* From double to int64_t, down for a `direction` of -1, up for 1, and toward zero for 0. */
    void (*truncate_doubles)(const cast_job *job, int64_t direction);

    /* From double, times `factor`, a power of ten, to the nearest whole double. Ties otherwise go away from zero. */
    void (*round_doubles)(const cast_job *job, double factor, bool ties_to_even);
    void (*divide_doubles)(double *values, size_t count, double divisor);

    void (*narrow_decimals)(const cast_job *job); /* from int128 to int64_t */
} cast_kernels;

DECLARE_KERNELS(cast_kernels);
