/* spill_dictionary.h: one dictionary for all the batches of a spilled column, however many they arrived with. */
#pragma once

#include "column/key_table.h"

#include <pthread.h>

/* Its entries are only ever added to, so indices stay good. */
typedef struct spill_dictionary {
    pthread_mutex_t lock;
    arena *scope;
    key_table *numbers;
    dictionary growing; /* what writers point to; its serial and count say nothing of its entries */
    dictionary current; /* what readers are given */
    size_t most_entries, bytes_left;
    bool is_full;
    struct translation *recent; /* for each worker */
} spill_dictionary;

MUST_USE status spill_dictionary_init(ctx *cx, arena *scope, spill_dictionary *out);

/* Renumbers a dictionary vector, in scratch memory, or flattens it once there is no room for more entries. */
MUST_USE status spill_dictionary_adopt(ctx *cx, spill_dictionary *shared, const vector *values, vector *out);

dictionary spill_dictionary_snapshot(spill_dictionary *shared);
