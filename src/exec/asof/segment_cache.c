#include "exec/asof/segment_cache.h"

#include "exec/spill/spool.h"

typedef enum load_state { UNLOADED, LOADING, LOADED } load_state;

typedef struct cached_segment {
    segment_cache *cache;
    arena memory;
    load_state state;
    size_t users;
} cached_segment;

static void free_all(void *object) {
    segment_cache *cache = object;
    for (size_t i = 0; i < cache->side->segments.count; i++)
        arena_free(&cache->entries[i].memory);
}

/* A segment for each thread, if this side's share of the allowance has room for so many. */
static size_t find_reach(const side *s) {
    enum { SHARE = 4 };
    const ctx *cx = s->join->run->cx;
    size_t most_rows = 1, row_bytes = sizeof(int64_t) + sizeof(uint32_t) + likely_row_bytes(s->payload);
    for (size_t i = 0; i < s->segments.count; i++)
        most_rows = size_max(most_rows, s->segments.items[i].most_rows);
    return size_min(cx->settings->threads, spill_allowance(cx) / SHARE / row_bytes / most_rows);
}

status segment_cache_init(segment_cache *cache, side *s, meeting *place) {
    arena *scope = s->join->run->scope;
    *cache = (segment_cache){.side = s, .place = place, .wanted_end = s->segments.count, .ahead = cache};
    cache->reach = find_reach(s);
    TRY(NEW(scope, cache->entries, s->segments.count));
    for (size_t i = 0; i < s->segments.count; i++)
        cache->entries[i] =
            (cached_segment){.cache = cache, .memory.budget = scope->budget, .state = s->collected ? LOADED : UNLOADED};
    return arena_defer(scope, free_all, cache);
}

static status read_segment(ctx *cx, segment_cache *cache, size_t index) {
    segment *part = &cache->side->segments.items[index];
    keeper holder = {.scope = &cache->entries[index].memory};
    TRY(side_read_morsel(cx, cache->side, part->morsel, &holder, &part->blocks));
    for (const block *next = part->blocks.items; next < part->blocks.items + part->blocks.count; next++)
        if (!next->dead && (next->rows.min < part->min || next->rows.max > part->max))
            return fail(cx, ERR_FAILED_READ_FILE__NO_HINT, cache->side->join->node->at,
                        "A file of this join holds times outside the range that its own statistics state.");
    return OK;
}

static void free_if_finished(cached_segment *entry) {
    size_t index = (size_t)(entry - entry->cache->entries);
    if (index < entry->cache->retired && entry->users == 0 && entry->state == LOADED) arena_free(&entry->memory);
}

/* Called, and returns, with the lock held. */
static status load(ctx *cx, segment_cache *cache, size_t index) {
    cached_segment *entry = &cache->entries[index];
    entry->state = LOADING;
    cache->next_unclaimed = size_max(cache->next_unclaimed, index + 1);
    pthread_mutex_unlock(&cache->place->lock);
    status outcome = read_segment(cx, cache, index);
    pthread_mutex_lock(&cache->place->lock);
    TRY(outcome);
    entry->state = LOADED;
    free_if_finished(entry);
    pthread_cond_broadcast(&cache->place->changed);
    return OK;
}

static bool can_load_ahead(const segment_cache *cache) {
    size_t next = cache->next_unclaimed;
    return next < cache->wanted_end && next <= cache->retired + cache->reach && cache->entries[next].state == UNLOADED;
}

static status await_loaded(ctx *cx, segment_cache *cache, size_t index) {
    while (cache->entries[index].state != LOADED) {
        if (cache->entries[index].state == UNLOADED)
            TRY(load(cx, cache, index));
        else if (can_load_ahead(cache->ahead))
            TRY(load(cx, cache->ahead, cache->ahead->next_unclaimed));
        else
            TRY(meeting_wait(cx, cache->place));
    }
    return OK;
}

static void release_segment(void *object) {
    cached_segment *entry = object;
    pthread_mutex_lock(&entry->cache->place->lock);
    entry->users--;
    free_if_finished(entry);
    pthread_mutex_unlock(&entry->cache->place->lock);
}

status segment_acquire(ctx *cx, segment_cache *cache, size_t index) {
    pthread_mutex_lock(&cache->place->lock);
    cache->entries[index].users++;
    status outcome = await_loaded(cx, cache, index);
    pthread_mutex_unlock(&cache->place->lock);
    TRY(arena_defer(&cx->scratch, release_segment, &cache->entries[index]));
    return outcome;
}

void segments_retire(segment_cache *cache, size_t end) {
    while (cache->retired < end)
        free_if_finished(&cache->entries[cache->retired++]);
    cache->next_unclaimed = size_max(cache->next_unclaimed, end);
}
