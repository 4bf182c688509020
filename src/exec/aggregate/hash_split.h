/* hash_split.h: divides rows into parts so that equal keys meet, and each part can go to a thread of its own. */
#pragma once

#include "column/datum.h"

enum { HASH_PART_BITS = 5, HASH_PARTS = 1 << HASH_PART_BITS };

/* Part p is rows[starts[p]] up to rows[starts[p + 1]], in input order. */
typedef struct hash_split {
    uint32_t *rows;
    uint32_t starts[HASH_PARTS + 1];
} hash_split;

/* A hash of each row, in scratch memory, whose high bits are the good ones. */
MUST_USE status hash_rows(ctx *cx, const batch *keys, uint64_t **out);

MUST_USE status split_by_hash(ctx *cx, arena *scope, const batch *keys, hash_split *out);
