/* rank_selection.c
 * Method: a histogram over the leading bits of the values' order codes shows which bucket holds the rank. Only that
 *         bucket is kept, and so on until its values are all equal. */
#include "function/aggregate/rank_selection.h"

#include "column/word_sort.h"
#include "function/aggregate/reduce_kernels.h"
#include "function/comparison_kernels.h"

enum { VALUES_BETWEEN_CHECKS = 1 << 12 };

static size_t step_from(weighted_values all, size_t start) {
    return size_min(VALUES_BETWEEN_CHECKS, all.count - start);
}

static status find_range(ctx *cx, weighted_values all, word_summary *out) {
    const reduce_kernels *kernels = KERNELS(cx, reduce_kernels);
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t start = 0; start < all.count; start += VALUES_BETWEEN_CHECKS) {
        if (start > 0) TRY(check_interrupt(cx));
        least = int64_min(least, ~kernels->greatest_of_doubles(all.values + start, -1, NULL, step_from(all, start)));
        greatest =
            int64_max(greatest, kernels->greatest_of_doubles(all.values + start, 0, NULL, step_from(all, start)));
    }
    *out = (word_summary){word_of_code(least), word_of_code(greatest)};
    return OK;
}

/* Notes each value's bucket, and adds up the weight in each. */
static status fill_buckets(ctx *cx, weighted_values all, digit cut, uint16_t *buckets, int64_t *totals) {
    for (size_t start = 0; start < all.count; start += VALUES_BETWEEN_CHECKS) {
        if (start > 0) TRY(check_interrupt(cx));
        KERNELS(cx, reduce_kernels)
            ->cut_digits(all.values + start, step_from(all, start), cut.least, cut.shift, buckets + start);
        for (size_t i = start, end = start + step_from(all, start); i < end; i++)
            totals[buckets[i]] += weight_at(all, i);
    }
    return OK;
}

/* Leaves out the values that weigh nothing, so that a bucket has no more values than its weight. */
static status take_bucket(ctx *cx, weighted_values all, const uint16_t *buckets, size_t wanted, int64_t total,
                          weighted_values *out) {
    size_t room = size_min((size_t)total, all.count), found = 0;
    double *values;
    int64_t *weights = NULL;
    TRY(ALLOCATE(&cx->scratch, values, room));
    if (all.weights) TRY(ALLOCATE(&cx->scratch, weights, room));
    const comparison_kernels *kernels = KERNELS(cx, comparison_kernels);
    kernel_input bucket = {&(uint16_t){(uint16_t)wanted}, .is_constant = true};
    uint32_t *rows;
    uint8_t *is_wanted;
    TRY(ALLOCATE(&cx->scratch, rows, step_from(all, 0)));
    TRY(ALLOCATE(&cx->scratch, is_wanted, step_from(all, 0)));
    for (size_t start = 0; start < all.count; start += VALUES_BETWEEN_CHECKS) {
        if (start > 0) TRY(check_interrupt(cx));
        kernels->compare[STORE_INT16](WHEN_EQUAL, buckets + start, bucket, step_from(all, start), is_wanted);
        for (size_t i = 0, count = kernels->select(is_wanted, step_from(all, start), rows); i < count; i++) {
            if (weight_at(all, start + rows[i]) == 0) continue;
            if (weights) weights[found] = all.weights[start + rows[i]];
            values[found++] = all.values[start + rows[i]];
        }
    }
    *out = (weighted_values){values, weights, found};
    return OK;
}

/* Each level of recursion uses up at least two bits of the code, or all that are left. */
static status select_within(ctx *cx, weighted_values all, int64_t rank, double *out, double *next) {
    word_summary range;
    TRY(find_range(cx, all, &range));
    if (range.least == range.greatest) {
        *out = all.values[0];
        if (next) *next = *out;
        return OK;
    }
    digit cut = choose_digit(range, all.count);
    uint16_t *buckets;
    int64_t *totals;
    TRY(ALLOCATE(&cx->scratch, buckets, all.count));
    TRY(NEW(&cx->scratch, totals, cut.bucket_count));
    TRY(fill_buckets(cx, all, cut, buckets, totals));
    size_t wanted = 0;
    for (; rank >= totals[wanted]; wanted++)
        rank -= totals[wanted];
    weighted_values part;
    TRY(take_bucket(cx, all, buckets, wanted, totals[wanted], &part));
    if (!next || rank + 1 < totals[wanted]) return select_within(cx, part, rank, out, next);
    TRY(select_within(cx, part, rank, out, NULL));
    do
        wanted++;
    while (totals[wanted] == 0);
    TRY(take_bucket(cx, all, buckets, wanted, totals[wanted], &part));
    return select_within(cx, part, 0, next, NULL);
}

status select_rank(ctx *cx, weighted_values all, int64_t rank, double *out, double *next) {
    arena_mark mark = arena_save(&cx->scratch);
    TRY(select_within(cx, all, rank, out, next));
    arena_rewind(&cx->scratch, mark);
    return OK;
}
