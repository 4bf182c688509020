/* word_map.c
 * Method:  a string of up to 7 bytes is its own word; a longer one is a hash, checked against a stored copy.
 *          Lookups run in passes that prefetch for each other, so a large table costs bandwidth, not latency.
 * Threads: a batch is looked up under the read lock, and only its new keys take the write lock. */
#include "column/word_map_kernels.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static const uint64_t LONG_STRING_MARK = (uint64_t)0xFF << 56;

typedef struct long_string {
    size_t size;
    uint32_t id;
    char bytes[];
} long_string;

static void destroy_map(void *object) {
    word_map *map = object;
    word_layout_free(map->long_strings.budget, &map->layout);
    arena_free(&map->long_strings);
    pthread_rwlock_destroy(&map->lock);
}

status word_map_init(arena *scope, word_map *map, bool shared) {
    *map = (word_map){.extent = EMPTY_BOX, .null_id = NO_ROW, .shared = shared, .long_strings.budget = scope->budget};
    pthread_rwlock_init(&map->lock, NULL);
    return arena_defer(scope, destroy_map, map);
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

static word_slot *probe_string(const word_layout *layout, uint64_t word, str s) {
    word_slot *slot = probe_lines(layout, home_slot(word, layout->shift), word);
    while (is_long(s) && slot->value.string && !holds_string(slot->value.string, s))
        slot = probe(layout, (size_t)(slot - layout->slots) + 1, word);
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
            stored = probe_string(&map->layout, keys.words[i], keys.strings[i])->value.string;
        ids[i] = stored ? stored->id : NO_ROW;
    }
}

WIDE_LOOPS static void find_keys(ctx *cx, const word_map *map, map_keys keys, slot_value *found,
                                 uint32_t *restrict ids) {
    const word_map_kernels *kernels = KERNELS(cx, word_map_kernels);
    if (map->layout.cells) {
        kernels->find_in_cells(&map->layout, keys.words, keys.count, ids);
    } else if (map->layout.slots) {
        kernels->find_in_slots(&map->layout, keys.words, keys.count, found);
        for (size_t i = 0; i < keys.count; i++)
            ids[i] = (uint32_t)found[i].id_plus_one - 1;
        if (map->long_strings.blocks) check_long_strings(map, keys, found, ids);
    } else {
        memset(ids, 0xFF, keys.count * sizeof *ids);
    }
    for (size_t i = 0, null_id = map->null_id; keys.nulls && i < keys.count; i++)
        ids[i] = keys.nulls[i] ? (uint32_t)null_id : ids[i];
}

static void set_count(word_map *map, uint32_t count) {
    atomic_store_explicit(&map->count, count, memory_order_relaxed);
}

static status add_strings(word_map *map, map_keys keys, uint32_t *ids) {
    for (size_t i = 0; i < keys.count; i++) {
        str s = keys.strings[i];
        word_slot *slot = probe_string(&map->layout, keys.words[i], s);
        if (!slot->value.id_plus_one) {
            slot_value value = {map->count + (uint64_t)1};
            if (is_long(s)) {
                long_string *copy = arena_allocate(&map->long_strings, 1, offsetof(long_string, bytes) + s.size);
                TRY(allocated(copy));
                copy->size = s.size;
                copy->id = map->count;
                memcpy(copy->bytes, s.data, s.size);
                value.string = copy;
            }
            *slot = (word_slot){keys.words[i], value};
            set_count(map, map->count + 1);
        }
        ids[i] = is_long(s) ? slot->value.string->id : (uint32_t)slot->value.id_plus_one - 1;
    }
    return OK;
}

static bool has_long_string(map_keys keys) {
    size_t size_bits = 0;
    for (size_t i = 0; keys.strings && i < keys.count; i++)
        size_bits |= keys.strings[i].size;
    return is_long((str){.size = size_bits});
}

/* For keys without NULLs. */
static status add_keys(ctx *cx, word_map *map, map_keys keys, uint32_t *ids) {
    const word_map_kernels *kernels = KERNELS(cx, word_map_kernels);
    if (keys.count == 0) return OK;
    if (map->count > INT32_MAX)
        return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A join or grouping cannot have more than %d distinct keys.",
                    INT32_MAX);
    if (keys.strings) map->extent = WHOLE_BOX;
    if (box_may_get_cells(map->extent)) kernels->extend(&map->extent, keys.words, keys.count);
    TRY(word_map_reserve(cx, map, map->count + keys.count));
    if (has_long_string(keys)) return add_strings(map, keys, ids);
    set_count(map, kernels->add(&map->layout, keys.words, keys.count, map->count, ids));
    return OK;
}

/* Adds those of rows [start, end) that have no id yet, and are not NULL. */
static status add_missing(ctx *cx, word_map *map, map_keys keys, size_t start, size_t end, uint32_t *ids) {
    uint32_t *rows, *new_ids;
    uint64_t *words;
    str *strings = NULL;
    size_t count = 0;
    TRY(ALLOCATE(&cx->scratch, rows, end - start));
    for (size_t i = start; i < end; i++) {
        rows[count] = (uint32_t)i;
        count += (ids[i] == NO_ROW) & !(keys.nulls && keys.nulls[i]);
    }
    TRY(ALLOCATE(&cx->scratch, new_ids, count));
    TRY(ALLOCATE(&cx->scratch, words, count));
    if (keys.strings) TRY(ALLOCATE(&cx->scratch, strings, count));
    for (size_t i = 0; i < count; i++)
        words[i] = keys.words[rows[i]];
    for (size_t i = 0; strings && i < count; i++)
        strings[i] = keys.strings[rows[i]];
    TRY(add_keys(cx, map, (map_keys){words, strings, .count = count}, new_ids));
    for (size_t i = 0; i < count; i++)
        ids[rows[i]] = new_ids[i];
    return OK;
}

/* NULL takes its id in its turn. */
static status add_missing_and_null(ctx *cx, word_map *map, map_keys keys, uint32_t *ids) {
    const uint8_t *first_null = keys.nulls ? memchr(keys.nulls, 1, keys.count) : NULL;
    if (!first_null) return add_missing(cx, map, keys, 0, keys.count, ids);
    size_t middle = (size_t)(first_null - keys.nulls);
    TRY(add_missing(cx, map, keys, 0, middle, ids));
    if (map->null_id == NO_ROW) map->null_id = map->count++;
    for (size_t i = middle; i < keys.count; i++)
        ids[i] = keys.nulls[i] ? map->null_id : ids[i];
    return add_missing(cx, map, keys, middle, keys.count, ids);
}

WIDE_LOOPS static bool any_missing(const uint32_t *ids, size_t count) {
    unsigned found = 0;
    for (size_t i = 0; i < count; i++)
        found |= ids[i] == NO_ROW;
    return found;
}

static status find_then_add(ctx *cx, word_map *map, map_keys keys, bool add, uint32_t *ids) {
    slot_value *found;
    bool locking = add && map->shared;
    TRY(ALLOCATE(&cx->scratch, found, keys.count));
    if (locking) pthread_rwlock_rdlock(&map->lock);
    find_keys(cx, map, keys, found, ids);
    if (locking) pthread_rwlock_unlock(&map->lock);

    if (!add || !any_missing(ids, keys.count)) return OK;
    if (locking) pthread_rwlock_wrlock(&map->lock);
    status outcome = add_missing_and_null(cx, map, keys, ids);
    if (locking) pthread_rwlock_unlock(&map->lock);
    return outcome;
}

status word_map_resolve(ctx *cx, word_map *map, map_keys keys, bool add, uint32_t *ids) {
    enum { RARE_NEW_KEYS = 16 };
    if (keys.strings) {
        uint64_t *words;
        TRY(ALLOCATE(&cx->scratch, words, keys.count));
        for (size_t i = 0; i < keys.count; i++) {
            __builtin_prefetch(keys.strings[size_min(i + PREFETCH_ROWS / 2, keys.count - 1)].data);
            words[i] = string_word(keys.strings[i]);
        }
        keys.words = words;
    }
    if (!add || map->shared) return find_then_add(cx, map, keys, add, ids);
    size_t known = map->count;
    bool adds_at_once = map->is_growing && !keys.nulls && !has_long_string(keys);
    TRY(adds_at_once ? add_keys(cx, map, keys, ids) : find_then_add(cx, map, keys, true, ids));
    map->is_growing = (map->count - known) * RARE_NEW_KEYS > keys.count;
    return OK;
}

size_t word_map_bytes(const word_map *map) {
    return word_layout_bytes(&map->layout) + arena_bytes(&map->long_strings);
}
