#include "format/table_cache.h"

#include <pthread.h>

typedef struct slot {
    memory_loan loan;
    cache_item item;
    table_cache *owner;
    struct slot *next;
    str key;
    bool in_use, is_stale;
} slot;

struct table_cache {
    pthread_mutex_t lock;
    arena memory; /* of the slots */
    slot *slots;
    size_t field_count;
};

void cache_item_empty(cache_item *item) {
    arena_free(&item->memory);
    item->value = NULL;
}

static void give_up(memory_loan *loan) {
    cache_item_empty(&((slot *)loan)->item);
}

static void discard(slot *kept) {
    memory_withdraw(kept->item.memory.budget, &kept->loan);
    cache_item_empty(&kept->item);
    kept->item.requests = 0;
    kept->is_stale = false;
}

void table_cache_clear(table_cache *cache) {
    pthread_mutex_lock(&cache->lock);
    for (slot *kept = cache->slots; kept; kept = kept->next) {
        kept->is_stale = true;
        if (!kept->in_use) discard(kept);
    }
    pthread_mutex_unlock(&cache->lock);
}

static void destroy(void *object) {
    table_cache *cache = object;
    table_cache_clear(cache);
    arena_free(&cache->memory);
    pthread_mutex_destroy(&cache->lock);
}

status table_cache_create(arena *home, size_t field_count, table_cache **out) {
    TRY(NEW(home, *out, 1));
    **out = (table_cache){.memory.budget = home->budget, .field_count = field_count};
    pthread_mutex_init(&(*out)->lock, NULL);
    return arena_defer(home, destroy, *out);
}

static void give_back(void *object) {
    slot *kept = object;
    pthread_mutex_lock(&kept->owner->lock);
    kept->in_use = false;
    kept->loan.bytes = kept->item.bytes;
    if (kept->is_stale)
        discard(kept);
    else if (kept->item.value)
        memory_lend(kept->item.memory.budget, &kept->loan);
    else
        cache_item_empty(&kept->item);
    pthread_mutex_unlock(&kept->owner->lock);
}

static status find_slot(table_cache *cache, str key, slot **out) {
    for (*out = cache->slots; *out; *out = (*out)->next)
        if (str_equal((*out)->key, key)) return OK;
    slot *added;
    TRY(NEW(&cache->memory, added, 1));
    *added = (slot){
        .loan.recall = give_up, .item.memory.budget = cache->memory.budget, .owner = cache, .next = cache->slots};
    TRY(str_copy(&cache->memory, key, &added->key));
    TRY(NEW(&cache->memory, added->item.wanted_fields, cache->field_count));
    *out = cache->slots = added;
    return OK;
}

status table_cache_take(table_cache *cache, str key, arena *scope, cache_item **out) {
    slot *kept;
    pthread_mutex_lock(&cache->lock);
    status outcome = find_slot(cache, key, &kept);
    bool is_free = outcome == OK && !kept->in_use;
    if (is_free) kept->in_use = true;
    pthread_mutex_unlock(&cache->lock);
    *out = NULL;
    if (!is_free) return outcome;
    memory_withdraw(cache->memory.budget, &kept->loan);
    kept->item.requests++;
    *out = &kept->item;
    return arena_defer(scope, give_back, kept);
}
