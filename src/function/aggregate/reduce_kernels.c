#include "function/aggregate/reduce_kernels.h"

#include "column/datum.h"
#include "column/word_sort.h"

/* All ones for a row that counts. Masking needs no branch, so scattered NULLs cost nothing. */
static inline int64_t keep_mask(const uint8_t *skipped, size_t row) {
    return skipped ? (int64_t)skipped[row] - 1 : -1;
}

static size_t count_kept(const uint8_t *skipped, size_t count) {
    uint32_t left_out = 0;
    for (size_t i = 0; skipped && i < count; i++)
        left_out += skipped[i];
    return count - left_out;
}

/* The halves are summed apart, and neither can overflow within a batch. */
static inline int128 sum_halves(const int64_t *values, const uint8_t *skipped, size_t count) {
    int64_t low = 0, high = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t value = values[i] & keep_mask(skipped, i);
        low += value & UINT32_MAX;
        high += value >> 32;
    }
    return (int128)high * ((int64_t)1 << 32) + low;
}

static int128 sum_integers(const int64_t *values, const uint8_t *skipped, size_t count) {
    return skipped ? sum_halves(values, skipped, count) : sum_halves(values, NULL, count);
}

static inline double unless_skipped(double value, const uint8_t *skipped, size_t row) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits &= keep_mask(skipped, row);
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double sum_masked(double sum, const double *values, const uint8_t *skipped, size_t count) {
    for (size_t i = 0; i < count; i++)
        sum += unless_skipped(values[i], skipped, i);
    return sum;
}

static double sum_doubles(double start, const double *values, const uint8_t *skipped, size_t count) {
    return skipped ? sum_masked(start, values, skipped, count) : sum_masked(start, values, NULL, count);
}

static inline double term_at(distances a, const distances *b, const uint8_t *skipped, size_t row) {
    double term = a.values[row] - a.origin;
    return unless_skipped(b ? term * (b->values[row] - b->origin) : term, skipped, row);
}

__attribute__((always_inline)) static inline double sum_terms(distances a, const distances *b, const uint8_t *skipped,
                                                              size_t count) {
    enum { LANES = 32 };
    double lanes[LANES] = {0}, sum = 0;
    size_t row = 0;
    for (; row + LANES <= count; row += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += term_at(a, b, skipped, row + lane);
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    for (; row < count; row++)
        sum += term_at(a, b, skipped, row);
    return sum;
}

static double sum_distances(distances a, const uint8_t *skipped, size_t count) {
    return skipped ? sum_terms(a, NULL, skipped, count) : sum_terms(a, NULL, NULL, count);
}

static double sum_products(distances a, distances b, const uint8_t *skipped, size_t count) {
    return skipped ? sum_terms(a, &b, skipped, count) : sum_terms(a, &b, NULL, count);
}

static inline int64_t code_at(const void *values, bool are_doubles, size_t row) {
    return are_doubles ? double_order_code(((const double *)values)[row]) : ((const int64_t *)values)[row];
}

static inline int64_t greatest_masked(const void *values, bool are_doubles, int64_t flip, const uint8_t *skipped,
                                      size_t count) {
    int64_t best = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        int64_t keep = keep_mask(skipped, i);
        best = int64_max(best, ((code_at(values, are_doubles, i) ^ flip) & keep) | (INT64_MIN & ~keep));
    }
    return best;
}

static int64_t greatest(const int64_t *values, int64_t flip, const uint8_t *skipped, size_t count) {
    return skipped ? greatest_masked(values, false, flip, skipped, count)
                   : greatest_masked(values, false, flip, NULL, count);
}

static int64_t greatest_of_doubles(const double *values, int64_t flip, const uint8_t *skipped, size_t count) {
    return skipped ? greatest_masked(values, true, flip, skipped, count)
                   : greatest_masked(values, true, flip, NULL, count);
}

static inline int64_t locate_masked(const int64_t *values, int64_t wanted, int64_t flip, const uint8_t *skipped,
                                    size_t count) {
    int64_t best = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        int64_t keep = keep_mask(skipped, i) & -(int64_t)(values[i] == wanted);
        best = int64_max(best, (((int64_t)i ^ flip) & keep) | (INT64_MIN & ~keep));
    }
    return best == INT64_MIN ? -1 : best ^ flip;
}

static int64_t locate(const int64_t *values, int64_t wanted, int64_t flip, const uint8_t *skipped, size_t count) {
    return skipped ? locate_masked(values, wanted, flip, skipped, count)
                   : locate_masked(values, wanted, flip, NULL, count);
}

static void cut_digits(const double *values, size_t count, uint64_t least, unsigned shift, uint16_t *restrict digits) {
    for (size_t i = 0; i < count; i++)
        digits[i] = (uint16_t)((word_of_code(double_order_code(values[i])) - least) >> shift);
}

const reduce_kernels ISA(reduce_kernels) = {count_kept, sum_integers,        sum_doubles, sum_distances, sum_products,
                                            greatest,   greatest_of_doubles, locate,      cut_digits};
