/* entries.h: all that a processor keeps for one grouping key, as one ordered map from bytes to bytes.
 * Method: a treap, whose priorities come from the entries' addresses so that no choice of keys can unbalance it.
 * Memory: an entry that is replaced or removed stays in its arena, which keyed_state.h empties now and then. */
#pragma once

#include "column/archive.h"

typedef struct entry {
    struct entry *left, *right;
    int64_t expiry; /* in milliseconds, if its state has a TTL */
    uint32_t key_size, value_size, capacity;
    char bytes[]; /* the key, and then the value */
} entry;

static inline str entry_key(const entry *one) {
    return (str){one->bytes, one->key_size};
}
static inline str entry_value(const entry *one) {
    return (str){one->bytes + one->key_size, one->value_size};
}
static inline size_t entry_bytes(const entry *one) {
    return sizeof *one + one->key_size + one->capacity;
}

entry *entries_find(entry *root, str key);

/* Of the entries whose keys start with `prefix`: the first, the last, and the one after a key; or NULL. */
entry *entries_first(entry *root, str prefix);
entry *entries_last(entry *root, str prefix);
entry *entries_next(entry *root, str prefix, str after);

/* Adds or replaces an entry, in its old memory if the value fits. */
MUST_USE status entries_put(arena *scope, entry **root, str key, str value, entry **out);
void entries_remove(entry **root, str key);

void entries_archive(archive *a, entry **root);
