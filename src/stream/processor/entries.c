#include "stream/processor/entries.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t priority(const entry *one) {
    uintptr_t address = (uintptr_t)one;
    return XXH3_64bits(&address, sizeof address);
}

static entry **place_of(entry **root, str key) {
    for (int order; *root && (order = str_compare(key, entry_key(*root))) != 0;)
        root = order < 0 ? &(*root)->left : &(*root)->right;
    return root;
}

entry *entries_find(entry *root, str key) {
    return *place_of(&root, key);
}

static int compare_start(const entry *one, str prefix) {
    return str_compare(str_slice(entry_key(one), 0, size_min(one->key_size, prefix.size)), prefix);
}

static entry *first_beyond(entry *root, str prefix, str bound, int least_order) {
    entry *found = NULL;
    while (root) {
        bool is_beyond = str_compare(entry_key(root), bound) >= least_order;
        if (is_beyond) found = root;
        root = is_beyond ? root->left : root->right;
    }
    return found && compare_start(found, prefix) == 0 ? found : NULL;
}

entry *entries_first(entry *root, str prefix) {
    return first_beyond(root, prefix, prefix, 0);
}

entry *entries_next(entry *root, str prefix, str after) {
    return first_beyond(root, prefix, after, 1);
}

entry *entries_last(entry *root, str prefix) {
    entry *found = NULL;
    while (root) {
        int order = compare_start(root, prefix);
        if (order == 0) found = root;
        root = order > 0 ? root->left : root->right;
    }
    return found;
}

/* Goes down to where its priority belongs, and splits what was there around its key. */
static void insert(entry **place, entry *added) {
    str key = entry_key(added);
    for (uint64_t rank = priority(added); *place && priority(*place) > rank;)
        place = str_compare(key, entry_key(*place)) < 0 ? &(*place)->left : &(*place)->right;
    entry *rest = *place, **lower = &added->left, **higher = &added->right;
    while (rest) {
        if (str_compare(entry_key(rest), key) < 0) {
            *lower = rest;
            lower = &rest->right;
            rest = rest->right;
        } else {
            *higher = rest;
            higher = &rest->left;
            rest = rest->left;
        }
    }
    *lower = *higher = NULL;
    *place = added;
}

static void unlink_at(entry **place) {
    entry *lower = (*place)->left, *higher = (*place)->right;
    while (lower && higher) {
        if (priority(lower) > priority(higher)) {
            *place = lower;
            place = &lower->right;
            lower = lower->right;
        } else {
            *place = higher;
            place = &higher->left;
            higher = higher->left;
        }
    }
    *place = lower ? lower : higher;
}

void entries_remove(entry **root, str key) {
    entry **place = place_of(root, key);
    if (*place) unlink_at(place);
}

status entries_put(arena *scope, entry **root, str key, str value, entry **out) {
    if (key.size > MAX_VALUE_BYTES || value.size > MAX_VALUE_BYTES) return ERR_LIMIT_EXCEEDED;
    entry **place = place_of(root, key), *one = *place;
    if (!one || one->capacity < value.size) {
        /* A value that has grown once is likely to grow again. */
        size_t capacity = one ? value.size + value.size / 2 : value.size;
        entry *roomy = arena_allocate(scope, 1, sizeof *roomy + key.size + capacity);
        TRY(allocated(roomy));
        *roomy = (entry){.key_size = (uint32_t)key.size, .capacity = (uint32_t)capacity};
        memcpy(roomy->bytes, key.data, key.size);
        if (one) unlink_at(place);
        insert(root, one = roomy);
    }
    one->value_size = (uint32_t)value.size;
    if (value.size) memcpy(one->bytes + key.size, value.data, value.size);
    *out = one;
    return OK;
}

/* Each entry is the sizes of its key and value, its expiry, and its bytes. An empty key ends them. */
static void save_entries(archive *a, entry *root) {
    for (; root; root = root->right) {
        save_entries(a, root->left);
        ARCHIVE(a, root->key_size);
        ARCHIVE(a, root->value_size);
        ARCHIVE(a, root->expiry);
        archive_bytes(a, root->bytes, (size_t)root->key_size + root->value_size);
    }
}

static bool load_entry(archive *a, entry **root) {
    entry read = {0}, *added;
    ARCHIVE(a, read.key_size);
    if (read.key_size == 0) return false;
    ARCHIVE(a, read.value_size);
    ARCHIVE(a, read.expiry);
    size_t size = (size_t)read.key_size + read.value_size;
    if (size > a->unread.size) a->outcome = ERR_STREAMING_CHECKPOINT_DAMAGED;
    if (a->outcome != OK) return false;
    a->outcome = entries_put(a->loads_into, root, str_slice(a->unread, 0, read.key_size),
                             str_slice(a->unread, read.key_size, size), &added);
    if (a->outcome != OK) return false;
    added->expiry = read.expiry;
    a->unread = str_slice(a->unread, size, a->unread.size);
    return true;
}

void entries_archive(archive *a, entry **root) {
    if (a->loads_into) {
        while (load_entry(a, root))
            continue;
        return;
    }
    uint32_t end = 0;
    save_entries(a, *root);
    ARCHIVE(a, end);
}
