#include "stream/source/arrivals.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* A name that appears and is not written to within this time is a link to a file that is complete. */
enum { LINK_MICROSECONDS = 200000 };

status arrivals_open(arena *scope, arrivals *out) {
    *out = (arrivals){.scope = scope};
    return folder_watch_create(scope, &out->watch);
}

uint64_t key_of_name(str name, int folder) {
    return XXH3_64bits_withSeed(name.data, name.size, (uint64_t)folder);
}

int compare_keys(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static int compare_news(const void *a, const void *b) {
    int by_key = compare_keys(a, b);
    if (by_key) return by_key;
    return ((const file_news *)a)->order < ((const file_news *)b)->order ? -1 : 1;
}

status arrivals_hear(ctx *cx, arrivals *self, int64_t now) {
    change_list changes = {0};
    TRY(folder_watch_read(&cx->scratch, self->watch, &changes));
    for (const folder_change *change = changes.items; change < changes.items + changes.count; change++) {
        self->calls_for_listing |= change->kind != CHANGE_WRITING;
        if (change->kind == CHANGE_MISSED) {
            self->news.count = 0; /* or a file whose closing was missed would wait for ever */
            continue;
        }
        file_news next = {key_of_name(change->name, change->folder), self->news.count};
        if (change->kind == CHANGE_CREATED) next.ready_at = now + LINK_MICROSECONDS;
        if (change->kind == CHANGE_WRITING) next.ready_at = INT64_MAX;
        next.was_written = change->kind == CHANGE_WRITING || change->kind == CHANGE_FINISHED;
        TRY(PUSH(self->scope, &self->news, next));
    }
    return OK;
}

void arrivals_sort(arrivals *self) {
    file_news *all = self->news.items;
    size_t kept = 0;
    if (self->news.count) qsort(all, self->news.count, sizeof *all, compare_news);
    for (size_t i = 0; i < self->news.count; i++)
        if (i + 1 == self->news.count || all[i + 1].key != all[i].key) all[kept++] = all[i];
    self->news.count = kept;
}

const file_news *arrivals_find(const arrivals *self, int folder, str name) {
    uint64_t key = key_of_name(name, folder);
    return self->news.count ? bsearch(&key, self->news.items, self->news.count, sizeof(file_news), compare_keys) : NULL;
}

void arrivals_forget(arrivals *self, int64_t now) {
    size_t kept = 0;
    for (size_t i = 0; i < self->news.count; i++) {
        file_news old = self->news.items[i];
        if (old.ready_at <= now) continue;
        self->news.items[kept] = (file_news){old.key, kept, old.ready_at};
        kept++;
    }
    self->news.count = kept;
}
