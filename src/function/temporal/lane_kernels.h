/* lane_kernels.h: the loops behind lanes.h, which has checked that none of them can overflow. */
#pragma once

#include "base/cpu.h"
#include "value/calendar.h"

typedef enum date_part {
    PART_YEAR,
    PART_MONTH,
    PART_DAY,
    PART_MONTHS_SINCE_1970,
    PART_DAY_OF_YEAR,
    PART_DAY_FROM_MONDAY,
    PART_DAY_FROM_SUNDAY
} date_part;

/* The kernels that read dates take days within this distance of 1970: about 180,000 years. */
enum { MAX_KERNEL_DAYS = 1 << 26 };

typedef struct lane_kernels {
    void (*bounds)(const int64_t *in, size_t count, int64_t *low, int64_t *high);
    void (*fill_nulls)(int64_t *out, const int64_t *in, const uint8_t *nulls, size_t count, int64_t filler);
    void (*narrow)(int32_t *out, const int64_t *in, size_t count);
    void (*scale_and_add)(int64_t *out, const int64_t *in, size_t count, int64_t factor, int64_t addend);
    void (*add_scaled)(int64_t *out, const int64_t *a, const int64_t *b, size_t count, int64_t factor_of_b);

    /* Rounding down. The quotients must be below 2^50. */
    void (*quotient)(int64_t *out, const int64_t *in, size_t count, int64_t divisor);
    void (*remainder)(int64_t *out, const int64_t *in, size_t count, int64_t divisor);

    void (*date_part)(int64_t *out, const int64_t *days, size_t count, date_part part);
    void (*plus_months)(int64_t *out, const int64_t *days, size_t count, int32_t months);
    void (*first_of_month)(int64_t *out, const int64_t *months_since_1970, size_t count);
} lane_kernels;

DECLARE_KERNELS(lane_kernels)
