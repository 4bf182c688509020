/* hash_split.h: divides rows into parts so that equal keys meet, and each part can go to a thread of its own. */
#pragma once

#include "column/datum.h"

enum { LEAST_PART_BITS = 5, MOST_PART_BITS = 8 };

/* Part p is rows[starts[p]] up to rows[starts[p + 1]], in input order. */
typedef struct hash_split {
    uint32_t *rows, *starts;
} hash_split;

/* A hash of each row, in scratch memory, whose high bits are the good ones. */
MUST_USE status hash_rows(ctx *cx, const batch *keys, uint64_t **out);

/* So that a part of so many keys fits the cache, if it can. */
unsigned choose_part_bits(size_t key_count);

MUST_USE status split_by_hash(ctx *cx, arena *scope, const batch *keys, unsigned part_bits, hash_split *out);
