/* scatter.h: moves a side's rows, as records, into buckets that each fit the cache. */
#pragma once

#include "exec/asof/asof.h"

/* By key, a bucket holds the keys that agree in their low bits, renumbered without those bits.
 * By time, each bucket's times are below the next one's.
 * With `runs`, a bucket holds consecutive cells of an index, and each row has its cell in place of its key. */
typedef struct bucket_rule {
    size_t count;
    bool by_time;
    unsigned key_bits;
    key_run cells; /* equal stretches of time */
    uint16_t *bucket_of_cell;
    const key_run *runs;
    unsigned cell_bits;
} bucket_rule;

MUST_USE status bucket_rule_choose(asof_join *join, bucket_rule *out);

/* Gives each bucket's pieces, with their rows still in walk order. Dead rows are left out. */
MUST_USE status scatter_side(side *s, const bucket_rule *rule, arena *scope, piece_list **out);
