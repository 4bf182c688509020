#include "stream/operator/time_kernels.h"

static time_range range(const int64_t *times, size_t count) {
    int64_t min = INT64_MAX, max = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        min = int64_min(min, times[i]);
        max = int64_max(max, times[i]);
    }
    return (time_range){min, max};
}

const time_kernels ISA(time_kernels) = {range};
