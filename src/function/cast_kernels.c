#include "function/cast_kernels.h"

#include <math.h>

SPECIALISED void integer_loop(const int64_t *values, size_t count, void *restrict results, storage to, int64_t factor) {
    for (size_t i = 0; i < count; i++) {
        uint64_t product = (uint64_t)values[i] * (uint64_t)factor;
        switch (to) {
        case STORE_INT8: ((uint8_t *)results)[i] = (uint8_t)product; break;
        case STORE_INT16: ((uint16_t *)results)[i] = (uint16_t)product; break;
        case STORE_INT32: ((uint32_t *)results)[i] = (uint32_t)product; break;
        case STORE_INT64: ((uint64_t *)results)[i] = product; break;
        default: ((int128 *)results)[i] = (int128)values[i] * factor;
        }
    }
}

static void from_integers(const cast_job *job, storage to, int64_t factor, int64_t least, int64_t most) {
    const int64_t *values = job->values;
    uint8_t *restrict doubtful = job->doubtful;
    size_t count = job->count;
    for (size_t i = 0; i < count; i++)
        doubtful[i] |= (values[i] < least) | (values[i] > most);
    switch (to) {
    case STORE_INT8: integer_loop(values, count, job->results, STORE_INT8, 1); break;
    case STORE_INT16: integer_loop(values, count, job->results, STORE_INT16, 1); break;
    case STORE_INT32: integer_loop(values, count, job->results, STORE_INT32, 1); break;
    case STORE_INT64: integer_loop(values, count, job->results, STORE_INT64, factor); break;
    default: integer_loop(values, count, job->results, STORE_INT128, factor);
    }
}

static void integers_to_doubles(const cast_job *job, double divisor) {
    const int64_t *values = job->values, most_exact = 1LL << 53;
    double *restrict results = job->results;
    uint8_t *restrict doubtful = job->doubtful;
    size_t count = job->count;
    if (divisor == 1) {
        for (size_t i = 0; i < count; i++)
            results[i] = (double)values[i];
        return;
    }
    for (size_t i = 0; i < count; i++) {
        results[i] = (double)values[i] / divisor;
        doubtful[i] |= (values[i] < -most_exact) | (values[i] > most_exact);
    }
}

SPECIALISED void truncate_loop(const cast_job *job, double (*to_whole)(double)) {
    const double *values = job->values;
    int64_t *restrict results = job->results;
    uint8_t *restrict doubtful = job->doubtful;
    size_t count = job->count;
    for (size_t i = 0; i < count; i++)
        results[i] = (int64_t)to_whole(fabs(values[i]) < 0x1p63 ? values[i] : 0);
    for (size_t i = 0; i < count; i++)
        doubtful[i] |= !(fabs(values[i]) < 0x1p63);
}

static void truncate_doubles(const cast_job *job, int64_t direction) {
    if (direction > 0)
        truncate_loop(job, ceil);
    else if (direction < 0)
        truncate_loop(job, floor);
    else
        truncate_loop(job, trunc);
}

/* A double is rounded by the digits that it prints with. Those are a tie's just when it is the double nearest to that
 * tie, if the tie has at most 15 digits; and one exact division gives that double. */
SPECIALISED void round_loop(const cast_job *job, double factor, bool ties_to_even) {
    const double *values = job->values, drops_fraction = 0x1.8p52, most = factor <= 1e22 ? 1e14 : 0;
    double *restrict results = job->results;
    uint8_t *restrict doubtful = job->doubtful;
    for (size_t i = 0, count = job->count; i < count; i++) {
        double magnitude = fabs(values[i]), scaled = magnitude * factor;
        double below = (scaled - 0.5 + drops_fraction) - drops_fraction, tie = (below + 0.5) / factor;
        double at_tie = ties_to_even ? (below + 0.5 + drops_fraction) - drops_fraction : below + 1;
        double apart = magnitude > tie ? below + 1 : below;
        results[i] = copysign(magnitude == tie ? at_tie : apart, values[i]) + 0.0;
        doubtful[i] |= !(scaled < most);
    }
}

static void round_doubles(const cast_job *job, double factor, bool ties_to_even) {
    if (ties_to_even)
        round_loop(job, factor, true);
    else
        round_loop(job, factor, false);
}

static void divide_doubles(double *values, size_t count, double divisor) {
    for (size_t i = 0; i < count; i++)
        values[i] /= divisor;
}

static void narrow_decimals(const cast_job *job) {
    const int128 *values = job->values;
    int64_t *restrict results = job->results;
    uint8_t *restrict doubtful = job->doubtful;
    for (size_t i = 0, count = job->count; i < count; i++) {
        results[i] = (int64_t)values[i];
        doubtful[i] |= values[i] != (int64_t)values[i];
    }
}

const cast_kernels ISA(cast_kernels) = {from_integers, integers_to_doubles, truncate_doubles,
                                        round_doubles, divide_doubles,      narrow_decimals};
