#include "base/position_index.h"

enum { FEWEST_BUCKETS = 4 };

/* A link is a position plus one, or 0 for none. */
typedef struct indexed_item {
    uint32_t hash, next;
} indexed_item;

typedef struct index_bucket {
    uint32_t first, last;
} index_bucket;

static uint32_t shorten(uint64_t hash) {
    return (uint32_t)(hash * 0x9E3779B97F4A7C15 >> 32);
}

static index_bucket *bucket_of(const position_index *index, uint32_t hash) {
    return &index->buckets[hash & (index->bucket_count - 1)];
}

static void link_item(const position_index *index, size_t position) {
    indexed_item *item = &index->items.items[position];
    index_bucket *bucket = bucket_of(index, item->hash);
    uint32_t *link = bucket->last ? &index->items.items[bucket->last - 1].next : &bucket->first;
    *link = bucket->last = (uint32_t)position + 1;
    item->next = 0;
}

status position_index_add(arena *scope, position_index *index, uint64_t hash) {
    if (index->items.count == index->bucket_count) {
        size_t bucket_count = size_max(FEWEST_BUCKETS, 2 * index->bucket_count);
        index_bucket *buckets;
        TRY(NEW(scope, buckets, bucket_count));
        *index = (position_index){index->items, buckets, bucket_count};
        for (size_t position = 0; position < index->items.count; position++)
            link_item(index, position);
    }
    TRY(PUSH(scope, &index->items, (indexed_item){shorten(hash)}));
    link_item(index, index->items.count - 1);
    return OK;
}

static size_t follow_links(const position_index *index, uint32_t link, uint32_t hash) {
    while (link && index->items.items[link - 1].hash != hash)
        link = index->items.items[link - 1].next;
    return link ? link - 1 : index->items.count;
}

size_t first_position(const position_index *index, uint64_t hash) {
    return index->items.count ? follow_links(index, bucket_of(index, shorten(hash))->first, shorten(hash)) : 0;
}

size_t next_position(const position_index *index, size_t position) {
    if (position >= index->items.count) return position + 1;
    return follow_links(index, index->items.items[position].next, index->items.items[position].hash);
}
