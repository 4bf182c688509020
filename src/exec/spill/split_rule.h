/* split_rule.h: which part a row belongs to. Rows with equal keys always share a part. */
#pragma once

#include "exec/sort/sort.h"
#include "exec/spill/pile.h"

enum { MOST_WAYS = 512 };

typedef LIST(sort_column) key_list;

/* By hash, it has no splitters. By range, the parts are in key order: each odd one holds the rows that equal a
 * splitter, so that a hot key ends up alone, and each even one the rows between two splitters. */
typedef struct split_rule {
    size_t part_count;
    batch splitters;      /* a sortable column for each key */
    size_t distinct_keys; /* by range: a generous guess at how many there are */
} split_rule;

static inline bool part_has_one_key(const split_rule *rule, size_t part) {
    return rule->splitters.count > 0 && part % 2 == 1;
}

/* Samples the rows of some piles, not all empty, for up to `ways` ranges of like size. keys[i] are those of rows[i]. */
MUST_USE status split_rule_by_range(ctx *cx, arena *scope, const pile *rows, const key_list *keys, size_t pile_count,
                                    size_t ways, split_rule *out);

/* `values` has a column for each of the keys. */
MUST_USE status split_rule_apply(ctx *cx, const split_rule *rule, key_list keys, const batch *values, uint16_t *parts);

/* The key columns of a batch, in scratch memory. */
MUST_USE status select_keys(ctx *cx, const batch *rows, key_list keys, batch *out);
