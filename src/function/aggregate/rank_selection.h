/* rank_selection.h: finds the value of a given rank among unsorted ones. */
#pragma once

#include "base/context.h"

/* A value counts as many times as its weight. */
typedef struct weighted_values {
    const double *values;
    const int64_t *weights; /* absent if all are 1 */
    size_t count;
} weighted_values;

static inline int64_t weight_at(weighted_values all, size_t index) {
    return all.weights ? all.weights[index] : 1;
}

/* Ranks run from 0 to below the total weight. `next`, unless it is NULL, gets the value of the rank after. */
MUST_USE status select_rank(ctx *cx, weighted_values all, int64_t rank, double *out, double *next);
