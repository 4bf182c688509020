/* key_table.h: numbers the distinct values of one or more columns, for grouping and joining.
 * Equality is that of GROUP BY: NULL equals NULL, NaN equals NaN, and -0.0 equals 0.0. */
#pragma once

#include "column/datum.h"

typedef struct key_table key_table;

typedef enum key_sharing {
    KEYS_PRIVATE, /* one thread at a time adds; ids follow the order in which rows first show a key */
    KEYS_SHARED,  /* any worker may add; ids are in no order, and dictionaries add their unused entries too */
} key_sharing;

MUST_USE status key_table_create(ctx *cx, arena *scope, const type *types, size_t width, key_sharing sharing,
                                 key_table **out);

/* For a private table that is expected to get so many keys. */
void key_table_expect(key_table *table, size_t count);

/* Ids run from 0 to key_table_count() - 1. `keys` has a vector, of any form, for each of the types. */
MUST_USE status key_table_add(ctx *cx, key_table *table, const vector *keys, size_t count, uint32_t *ids);

/* The rows that brought the `added` new keys to a private key table that had `known`. */
MUST_USE status find_first_rows(ctx *cx, const uint32_t *ids, size_t known, size_t added, uint32_t **out);

/* Unknown keys get NO_ROW. Any number of workers may call this while none is adding. */
MUST_USE status key_table_find(ctx *cx, key_table *table, const vector *keys, size_t count, uint32_t *ids);

/* How many keys there are likely to be in all, if a random draw of so many rows has so many distinct ones. */
double estimate_key_count(size_t rows, size_t distinct);

size_t key_table_count(const key_table *table);
size_t key_table_bytes(const key_table *table); /* of its hash tables, which are not in its arena */
