#pragma once

#include "base/cpu.h"
#include "base/status.h"

typedef struct time_range {
    int64_t min, max;
} time_range;

typedef struct time_kernels {
    time_range (*range)(const int64_t *times, size_t count);
} time_kernels;

DECLARE_KERNELS(time_kernels);
