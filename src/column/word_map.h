/* word_map.h: the table under key_table. It numbers 64-bit words, or byte strings, a batch at a time. */
#pragma once

#include "column/vector.h"

#include <pthread.h>

/* The values that one half of a word takes, as signed numbers. */
typedef struct half_range {
    int32_t least, greatest;
} half_range;

typedef struct word_box {
    half_range high, low;
} word_box;

/* Words that lie close together, such as small integers or pairs of them, have a cell each and are not hashed.
 * One of `cells` and `slots` is set, or neither while the map is empty. */
typedef struct word_layout {
    uint32_t *cells; /* the id of each word in `box`, and last a cell that stays NO_ROW */
    word_box box;
    struct word_slot *slots;
    unsigned shift;
    size_t capacity; /* cells, that last one aside, or slots, which are a power of two */
} word_layout;

typedef struct word_map {
    word_layout layout;
    word_box extent;       /* of the words so far */
    size_t expected_count; /* room for so many is made at once, which spares the steps between */
    atomic_uint count;
    uint32_t null_id;
    bool shared;
    bool is_growing; /* the last batch brought many new keys, so looking the next one up first would not pay */
    pthread_rwlock_t lock;
    arena long_strings;
} word_map;

/* One of `words` and `strings` is set, always the same one for a map. */
typedef struct map_keys {
    const uint64_t *words;
    const str *strings;
    const uint8_t *nulls;
    size_t count;
} map_keys;

/* A hash whose high bits are the good ones. */
static inline uint64_t mix_word(uint64_t word) {
    word *= 0x9E3779B97F4A7C15U;
    return (word ^ word >> 32) * 0xD6E8FEB86659FD93U;
}

MUST_USE status word_map_init(arena *scope, word_map *map, bool shared);

size_t word_map_bytes(const word_map *map);

/* Without `add`, unknown keys get NO_ROW. */
MUST_USE status word_map_resolve(ctx *cx, word_map *map, map_keys keys, bool add, uint32_t *ids);
