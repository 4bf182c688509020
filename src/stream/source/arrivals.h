/* arrivals.h: tells which files of a folder are still being written, from the changes that were heard of. */
#pragma once

#include "base/folder_watch.h"

typedef struct file_news {
    uint64_t key;
    size_t order;
    int64_t ready_at; /* INT64_MAX while it is open for writing */
    bool was_written; /* since the last arrivals_forget */
} file_news;

typedef struct arrivals {
    folder_watch *watch;
    arena *scope;
    LIST(file_news) news;
    bool calls_for_listing;
} arrivals;

MUST_USE status arrivals_open(arena *scope, arrivals *out);
MUST_USE status arrivals_hear(ctx *cx, arrivals *self, int64_t now);

/* Between these two, arrivals_find gives the latest on a file, or NULL. Only unfinished files are then remembered. */
void arrivals_sort(arrivals *self);
void arrivals_forget(arrivals *self, int64_t now);
const file_news *arrivals_find(const arrivals *self, int folder, str name);

int compare_keys(const void *a, const void *b); /* of anything that starts with a uint64_t */
uint64_t key_of_name(str name, int folder);
