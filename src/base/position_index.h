/* position_index.h: narrows the search of a list to the items that have one hash, in their order.
 *     for (size_t i = first_position(&index, hash); i < list.count; i = next_position(&index, i))
 * All items beyond those that were added are visited too, so a zeroed index gives a plain search. */
#pragma once

#include "base/arena.h"

typedef struct position_index {
    LIST(struct indexed_item) items;
    struct index_bucket *buckets;
    size_t bucket_count;
} position_index;

/* For the item at position index->items.count. */
MUST_USE status position_index_add(arena *scope, position_index *index, uint64_t hash);

size_t first_position(const position_index *index, uint64_t hash);
size_t next_position(const position_index *index, size_t position);
