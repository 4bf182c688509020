/* table_cache.h: what operators have built from a table's rows, kept between statements.
 * An item that is not in use is given up when the budget runs short, and all of them when the rows change. */
#pragma once

#include "base/context.h"

typedef struct table_cache table_cache;

typedef struct cache_item {
    arena memory;
    void *value;  /* in `memory`; NULL if nothing has been built, or it was given up */
    size_t bytes; /* no more than `memory` holds */
    size_t requests;
    bool *wanted_fields; /* for each of the table's; it outlasts the value, as `requests` does */
} cache_item;

MUST_USE status table_cache_create(arena *home, size_t field_count, table_cache **out);
void table_cache_clear(table_cache *cache);

/* The item with this key, which is the caller's alone until `scope` ends; or NULL if it is someone else's now. */
MUST_USE status table_cache_take(table_cache *cache, str key, arena *scope, cache_item **out);

void cache_item_empty(cache_item *item);
