/* reduce_kernels.h: reductions of a whole batch to one value. `skipped` has a byte for each row, or is NULL. */
#pragma once

#include "base/cpu.h"
#include "base/status.h"

/* Values as their distances from `origin`. */
typedef struct distances {
    const double *values;
    double origin;
} distances;

typedef struct reduce_kernels {
    size_t (*count_kept)(const uint8_t *skipped, size_t count);
    int128 (*sum_integers)(const int64_t *values, const uint8_t *skipped, size_t count);

    /* Adds one value after another, as Spark does, since any other order would round differently. */
    double (*sum_doubles)(double start, const double *values, const uint8_t *skipped, size_t count);

    /* These add in a fixed number of lanes, so they round the same with any instruction set. */
    double (*sum_distances)(distances a, const uint8_t *skipped, size_t count);
    double (*sum_products)(distances a, distances b, const uint8_t *skipped, size_t count);

    /* The greatest of values[i] ^ flip; INT64_MIN for no rows. */
    int64_t (*greatest)(const int64_t *values, int64_t flip, const uint8_t *skipped, size_t count);
    int64_t (*greatest_of_doubles)(const double *values, int64_t flip, const uint8_t *skipped,
                                   size_t count); /* as codes */

    /* The last row that holds `wanted`, or the first if `flip` is all ones; -1 for none. */
    int64_t (*locate)(const int64_t *values, int64_t wanted, int64_t flip, const uint8_t *skipped, size_t count);

    /* For rank_selection.c: the digit, as word_sort.h cuts it, of each value's order code. */
    void (*cut_digits)(const double *values, size_t count, uint64_t least, unsigned shift, uint16_t *digits);
} reduce_kernels;

DECLARE_KERNELS(reduce_kernels);

/* The values about their mean, which is exact if they are all equal. `kept` rows, at least one, are not skipped. */
static inline distances about_mean(const reduce_kernels *kernels, const double *values, const uint8_t *skipped,
                                   size_t count, size_t kept) {
    size_t first = 0;
    while (skipped && skipped[first])
        first++;
    distances from_first = {values, values[first]};
    return (distances){values, from_first.origin + kernels->sum_distances(from_first, skipped, count) / (double)kept};
}
