#include "exec/spill/spill_dictionary.h"

enum { MOST_ENTRIES = 1 << 16, BYTES_PER_ENTRY = 64, SHARE_OF_BUDGET = 128 };

/* The shared numbers of the entries of the dictionary that a worker met last. */
typedef struct translation {
    uint64_t serial;
    uint32_t *numbers;
    size_t capacity;
} translation;

static void destroy_lock(void *shared) {
    pthread_mutex_destroy(&((spill_dictionary *)shared)->lock);
}

status spill_dictionary_init(ctx *cx, arena *scope, spill_dictionary *out) {
    size_t bytes = memory_limit(scope->budget) / SHARE_OF_BUDGET;
    *out = (spill_dictionary){.growing = {.serial = next_serial(cx), .stable = true}, .bytes_left = bytes};
    out->most_entries = size_min(MOST_ENTRIES, bytes / BYTES_PER_ENTRY);
    pthread_mutex_init(&out->lock, NULL);
    TRY(arena_defer(scope, destroy_lock, out));
    TRY(arena_children(scope, 1, &out->scope));
    return NEW(scope, out->recent, cx->settings->threads);
}

static status add_entries(ctx *cx, spill_dictionary *shared, const str *entries, size_t count, uint32_t *numbers) {
    vector values = {.type = type_of(TYPE_BINARY), .count = count, .data = (void *)entries};
    TRY(key_table_add(cx, shared->numbers, &values, count, numbers));
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] != shared->current.count) continue;
        shared->is_full = numbers[i] == shared->most_entries || entries[i].size > shared->bytes_left;
        if (shared->is_full) return OK;
        shared->bytes_left -= entries[i].size;
        TRY(str_copy(shared->scope, entries[i], (str *)&shared->current.entries[numbers[i]]));
        shared->current.count++;
        shared->current.serial = next_serial(cx);
    }
    return OK;
}

static status start_entries(ctx *cx, spill_dictionary *shared) {
    str *entries;
    type bytes = type_of(TYPE_BINARY);
    TRY(ALLOCATE(shared->scope, entries, shared->most_entries));
    shared->growing.entries = shared->current.entries = entries;
    return key_table_create(cx, shared->scope, &bytes, 1, KEYS_PRIVATE, &shared->numbers);
}

/* Called with the lock held. Leaves mine->serial 0 if the entries find no room. */
static status translate(ctx *cx, spill_dictionary *shared, const dictionary *given, translation *mine) {
    mine->serial = 0;
    if (shared->is_full || given->count > shared->most_entries) return OK;
    if (!shared->numbers) TRY(start_entries(cx, shared));
    if (mine->capacity < given->count) {
        TRY(ALLOCATE(shared->scope, mine->numbers, 2 * given->count));
        mine->capacity = 2 * given->count;
    }
    for (size_t start = 0; start < given->count && !shared->is_full; start += MAX_BATCH_ROWS)
        TRY(add_entries(cx, shared, given->entries + start, size_min(MAX_BATCH_ROWS, given->count - start),
                        mine->numbers + start));
    if (!shared->is_full) mine->serial = given->serial;
    return OK;
}

status spill_dictionary_adopt(ctx *cx, spill_dictionary *shared, const vector *values, vector *out) {
    translation *mine = &shared->recent[cx->worker];
    if (values->dictionary == &shared->growing) {
        *out = *values;
        return OK;
    }
    if (mine->serial != values->dictionary->serial) {
        pthread_mutex_lock(&shared->lock);
        status outcome = translate(cx, shared, values->dictionary, mine);
        shared->is_full |= outcome != OK;
        pthread_mutex_unlock(&shared->lock);
        TRY(outcome);
    }
    if (!mine->serial) return vector_flatten(&cx->scratch, values, out);
    uint32_t *restrict indices;
    const uint32_t *given = values->data, *numbers = mine->numbers;
    TRY(ALLOCATE(&cx->scratch, indices, values->count));
    for (size_t i = 0, count = values->count; i < count; i++)
        indices[i] = numbers[given[i]];
    *out = *values;
    out->stable = false;
    out->data = indices;
    out->dictionary = &shared->growing;
    return OK;
}

dictionary spill_dictionary_snapshot(spill_dictionary *shared) {
    pthread_mutex_lock(&shared->lock);
    dictionary current = shared->current;
    pthread_mutex_unlock(&shared->lock);
    return current;
}
