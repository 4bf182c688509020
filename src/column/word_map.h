/* word_map.h: the hash table under key_table. It numbers 64-bit words, or byte strings, a batch at a time. */
#pragma once

#include "column/vector.h"

#include <pthread.h>

typedef struct word_map {
    struct word_slot *slots;
    size_t capacity; /* a power of two */
    unsigned shift;
    uint32_t *small_ids; /* a copy, by value, of the ids of all words below small_limit, a power of two */
    size_t small_limit;
    atomic_uint count;
    uint32_t null_id;
    bool shared;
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

/* Makes room for so many keys at once, which spares the steps between. No other thread may be using the map. */
MUST_USE status word_map_reserve(ctx *cx, word_map *map, size_t count);

size_t word_map_bytes(const word_map *map);

/* Without `add`, unknown keys get NO_ROW. */
MUST_USE status word_map_resolve(ctx *cx, word_map *map, map_keys keys, bool add, uint32_t *ids);
