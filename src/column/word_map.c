/* word_map.c: open addressing with linear probing.
 * Method:  a string of up to 7 bytes is its own word; a longer one is a hash, checked against a stored copy.
 *          Lookups run in passes that prefetch for each other, so a large table costs bandwidth, not latency.
 * Threads: a batch is looked up under the read lock, and only its new keys take the write lock. */
#include "base/pacing.h"
#include "column/word_map_kernels.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_CAPACITY = 64, CACHED_SLOTS = 1 << 15, MOST_SMALL_WORDS = 1 << 17 };

static const uint64_t LONG_STRING_MARK = (uint64_t)0xFF << 56;

typedef struct long_string {
    uint32_t id, size;
    char bytes[];
} long_string;

static void free_slots(word_map *map) {
    memory_free(map->long_strings.budget, map->slots, map->capacity * sizeof(word_slot));
}

static void destroy_map(void *object) {
    word_map *map = object;
    free_slots(map);
    memory_free(map->long_strings.budget, map->small_ids, map->small_limit * sizeof *map->small_ids);
    arena_free(&map->long_strings);
    pthread_rwlock_destroy(&map->lock);
}

static status copy_slots(ctx *cx, const word_map *map, word_slot *slots, size_t capacity, unsigned shift) {
    for (size_t start = 0; start < capacity; start += STEPS_BETWEEN_CHECKS) {
        if (start > 0) TRY(check_interrupt(cx));
        memset(slots + start, 0, size_min(STEPS_BETWEEN_CHECKS, capacity - start) * sizeof *slots);
    }
    for (size_t i = 0; i < map->capacity; i++) {
        TRY(check_interrupt_at(cx, i));
        if (!map->slots[i].value.id_plus_one) continue;
        size_t at = home_slot(map->slots[i].word, shift);
        while (slots[at].value.id_plus_one)
            at = (at + 1) & (capacity - 1);
        slots[at] = map->slots[i];
    }
    return OK;
}

/* A failure leaves the map as it was. The first capacity is too small to need `cx`. */
static status resize(ctx *cx, word_map *map, size_t capacity) {
    word_slot *slots = memory_allocate(map->long_strings.budget, capacity * sizeof *slots);
    TRY(allocated(slots));
    unsigned shift = 65 - bit_width(capacity);
    status outcome = copy_slots(cx, map, slots, capacity, shift);
    if (outcome != OK) {
        memory_free(map->long_strings.budget, slots, capacity * sizeof *slots);
        return outcome;
    }
    free_slots(map);
    map->slots = slots;
    map->capacity = capacity;
    map->shift = shift;
    return OK;
}

status word_map_init(arena *scope, word_map *map, bool shared) {
    *map = (word_map){.null_id = NO_ROW, .shared = shared, .long_strings.budget = scope->budget};
    pthread_rwlock_init(&map->lock, NULL);
    TRY(arena_defer(scope, destroy_map, map));
    return resize(NULL, map, FIRST_CAPACITY);
}

status word_map_reserve(ctx *cx, word_map *map, size_t count) {
    size_t capacity = (size_t)2 << bit_width(count);
    return capacity > map->capacity ? resize(cx, map, capacity) : OK;
}

static bool is_long(str s) {
    return s.size >= sizeof(uint64_t);
}

/* A short string's bytes, under its size. Symbols vary in length, so branching on that would be mispredicted. */
static uint64_t string_word(str s) {
    static const char zeros[sizeof(uint32_t)] = {0};
    if (is_long(s)) return XXH3_64bits(s.data, s.size) | LONG_STRING_MARK;
    if (s.size == 0) return 0;
    const char *const sources[] = {zeros, s.data};
    size_t is_wide = s.size / sizeof(uint32_t), tail_at = (s.size - sizeof(uint32_t)) * is_wide;
    uint32_t head, tail;
    memcpy(&head, sources[is_wide], sizeof head);
    memcpy(&tail, sources[is_wide] + tail_at, sizeof tail);
    const uint8_t *bytes = (const uint8_t *)s.data;
    size_t middle = s.size / 2, last = s.size - 1;
    uint64_t narrow = bytes[0] | (uint64_t)bytes[middle] << (8 * middle) | (uint64_t)bytes[last] << (8 * last);
    return narrow | head | (uint64_t)tail << (8 * tail_at) | (uint64_t)s.size << 56;
}

static bool holds_string(const long_string *stored, str s) {
    return str_equal((str){stored->bytes, stored->size}, s);
}

static word_slot *probe_string(const word_map *map, uint64_t word, str s) {
    word_slot *slot = probe(map, home_slot(word, map->shift), word);
    while (slot->value.string && !holds_string(slot->value.string, s))
        slot = probe(map, (size_t)(slot - map->slots) + 1, word);
    return slot;
}

static void check_long_strings(const word_map *map, map_keys keys, const slot_value *found, uint32_t *restrict ids) {
    for (size_t i = 0; i < keys.count; i++) {
        size_t ahead = size_min(i + PREFETCH_ROWS / 2, keys.count - 1);
        if (is_long(keys.strings[ahead]) && found[ahead].string) {
            PREFETCH(found[ahead].string);
            PREFETCH(found[ahead].string->bytes + keys.strings[ahead].size - 1);
        }
        const long_string *stored = found[i].string;
        if (!is_long(keys.strings[i]) || !stored) continue;
        if (!holds_string(stored, keys.strings[i]))
            stored = probe_string(map, keys.words[i], keys.strings[i])->value.string;
        ids[i] = stored ? stored->id : NO_ROW;
    }
}

static void find_keys(ctx *cx, const word_map *map, map_keys keys, slot_value *found, uint32_t *restrict ids) {
    if (map->small_limit && KERNELS(cx, word_map_kernels)->look_up_small(map, keys.words, keys.count, ids)) return;
    KERNELS(cx, word_map_kernels)->look_up(map, keys.words, keys.count, found);
    for (size_t i = 0; i < keys.count; i++)
        ids[i] = (uint32_t)found[i].id_plus_one - 1;
    if (keys.strings && map->long_strings.blocks) check_long_strings(map, keys, found, ids);
}

static uint32_t take_id(word_map *map) {
    uint32_t id = atomic_load_explicit(&map->count, memory_order_relaxed);
    atomic_store_explicit(&map->count, id + 1, memory_order_relaxed);
    return id;
}

static status add_long_string(word_map *map, uint64_t word, str s, uint32_t *id) {
    word_slot *slot = probe_string(map, word, s);
    if (!slot->value.string) {
        long_string *copy = arena_allocate(&map->long_strings, 1, sizeof *copy + s.size);
        TRY(allocated(copy));
        *copy = (long_string){.id = take_id(map), .size = (uint32_t)s.size};
        memcpy(copy->bytes, s.data, s.size);
        *slot = (word_slot){.word = word, .value.string = copy};
    }
    *id = slot->value.string->id;
    return OK;
}

static status note_small_word(word_map *map, uint64_t word, uint32_t id) {
    if (word >= map->small_limit) {
        size_t limit = size_max(FIRST_CAPACITY, (size_t)1 << bit_width(word));
        uint32_t *ids = memory_allocate(map->long_strings.budget, limit * sizeof *ids);
        TRY(allocated(ids));
        for (size_t i = 0; i < limit; i++)
            ids[i] = i < map->small_limit ? map->small_ids[i] : NO_ROW;
        memory_free(map->long_strings.budget, map->small_ids, map->small_limit * sizeof *ids);
        map->small_ids = ids;
        map->small_limit = limit;
    }
    map->small_ids[word] = id;
    return OK;
}

/* Small tables are kept sparser: they fit the cache anyway, and a full line costs a mispredicted branch. */
static bool is_crowded(const word_map *map) {
    return map->count >= map->capacity / (map->capacity < CACHED_SLOTS ? 4 : 2);
}

static status add_missing(ctx *cx, word_map *map, map_keys keys, const uint32_t *missing, size_t missing_count,
                          uint32_t *ids) {
    if (map->count > INT32_MAX)
        return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A join or grouping cannot have more than %d distinct keys.",
                    INT32_MAX);
    for (size_t next = 0; next < missing_count; next++) {
        size_t i = missing[next];
        if (is_crowded(map)) TRY(resize(cx, map, map->capacity * (map->capacity < CACHED_SLOTS ? 4 : 2)));
        if (keys.nulls && keys.nulls[i]) {
            if (map->null_id == NO_ROW) map->null_id = take_id(map);
            ids[i] = map->null_id;
        } else if (keys.strings && is_long(keys.strings[i])) {
            TRY(add_long_string(map, keys.words[i], keys.strings[i], &ids[i]));
        } else {
            word_slot *slot = probe(map, home_slot(keys.words[i], map->shift), keys.words[i]);
            if (!slot->value.id_plus_one)
                *slot = (word_slot){.word = keys.words[i], .value.id_plus_one = take_id(map) + 1};
            ids[i] = (uint32_t)slot->value.id_plus_one - 1;
            if (!keys.strings && keys.words[i] < MOST_SMALL_WORDS) TRY(note_small_word(map, keys.words[i], ids[i]));
        }
    }
    return OK;
}

status word_map_resolve(ctx *cx, word_map *map, map_keys keys, bool add, uint32_t *ids) {
    slot_value *found;
    TRY(ALLOCATE(&cx->scratch, found, keys.count));
    if (keys.strings) {
        uint64_t *words;
        TRY(ALLOCATE(&cx->scratch, words, keys.count));
        for (size_t i = 0; i < keys.count; i++)
            words[i] = string_word(keys.strings[i]);
        keys.words = words;
    }
    bool locking = add && map->shared;
    if (locking) pthread_rwlock_rdlock(&map->lock);
    find_keys(cx, map, keys, found, ids);
    uint32_t null_id = map->null_id;
    if (locking) pthread_rwlock_unlock(&map->lock);

    for (size_t i = 0; keys.nulls && i < keys.count; i++)
        ids[i] = keys.nulls[i] ? null_id : ids[i];
    unsigned any_missing = 0;
    for (size_t i = 0; add && i < keys.count; i++)
        any_missing |= ids[i] == NO_ROW;
    if (!any_missing) return OK;

    uint32_t *missing;
    size_t missing_count = 0;
    TRY(ALLOCATE(&cx->scratch, missing, keys.count));
    for (size_t i = 0; i < keys.count; i++) {
        missing[missing_count] = (uint32_t)i;
        missing_count += ids[i] == NO_ROW;
    }
    if (locking) pthread_rwlock_wrlock(&map->lock);
    status outcome = add_missing(cx, map, keys, missing, missing_count, ids);
    if (locking) pthread_rwlock_unlock(&map->lock);
    return outcome;
}

size_t word_map_bytes(const word_map *map) {
    return map->capacity * sizeof *map->slots + map->small_limit * sizeof *map->small_ids +
           arena_bytes(&map->long_strings);
}
