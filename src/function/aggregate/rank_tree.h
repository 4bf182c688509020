/* rank_tree.h: a changing subset of some weighted values, in which the value of any rank is found in O(log n). */
#pragma once

#include "function/aggregate/rank_selection.h"

typedef struct rank_tree {
    weighted_values all;
    double *sorted;
    uint32_t *places; /* of each value among the sorted ones */
    int64_t *sums;    /* a Fenwick tree of the weights present, by place */
    int64_t total_weight;
} rank_tree;

/* Borrows the values. None is present at first. */
MUST_USE status rank_tree_init(ctx *cx, arena *scope, weighted_values all, rank_tree *out);

/* `sign` is 1 to add the value with this index, and -1 to remove it. */
void rank_tree_change(rank_tree *tree, size_t index, int64_t sign);

/* Ranks run from 0 to total_weight - 1. */
double rank_tree_find(const rank_tree *tree, int64_t rank);
