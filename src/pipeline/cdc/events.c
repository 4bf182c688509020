/* events.c: finding keys among sorted events. */
#include "exec/spill/pile.h"
#include "pipeline/cdc/shard.h"

/* A worker holds a shard several times over while it rewrites it. */
enum { MORSELS_PER_SHARD = 2, MOST_SHARD_BYTES = 32 << 20, SHARDS_PER_WORKER_BUDGET = 16 };

status refs_of_batches(arena *scope, batch_list batches, size_t first, size_t end, ref_list *out) {
    *out = (ref_list){0};
    for (size_t i = first; i < end; i++)
        out->capacity += batches.items[i].count;
    TRY(ALLOCATE(scope, out->items, out->capacity));
    for (size_t i = first; i < end; i++)
        for (size_t row = 0; row < batches.items[i].count; row++)
            out->items[out->count++] = ref_make(i, row);
    return OK;
}

status event_key(arena *scope, const event_layout *layout, const row_store *store, row_ref event, str *out) {
    text key = {.scope = scope};
    for (size_t i = 0; i < layout->keys.count; i++) {
        const vector *values = &store->batches.items[ref_batch(event)].columns[layout->keys.items[i]];
        datum value;
        TRY(vector_get(scope, values, ref_row(event), &value));
        datum_write_key(&key, values->type, &value);
    }
    return text_finish(&key, out);
}

status events_seek(ctx *cx, const event_layout *layout, const row_store *store, ref_list events, str start,
                   size_t *out) {
    arena_mark mark = arena_save(&cx->scratch);
    *out = 0;
    for (size_t end = events.count; *out < end; arena_rewind(&cx->scratch, mark)) {
        size_t middle = *out + (end - *out) / 2;
        str key;
        TRY(event_key(&cx->scratch, layout, store, events.items[middle], &key));
        if (str_compare(key, start) < 0)
            *out = middle + 1;
        else
            end = middle;
    }
    return OK;
}

static size_t most_shard_rows(const ctx *cx, const row_store *store, ref_list events) {
    size_t budget = memory_limit(cx->runtime->budget) / cx->settings->threads / SHARDS_PER_WORKER_BUDGET;
    const batch *sample = &store->batches.items[ref_batch(events.items[events.count / 2])];
    size_t row_bytes = batch_bytes(sample) / sample->count + 1;
    size_t rows = size_min(budget, MOST_SHARD_BYTES) / row_bytes;
    return size_max(2, size_min(rows, MORSELS_PER_SHARD * cx->settings->morsel_rows));
}

/* As little of a key as sets it apart from the one before. */
static str shortest_start(str before, str key) {
    size_t shared = 0;
    while (shared < size_min(before.size, key.size) && before.data[shared] == key.data[shared])
        shared++;
    return str_slice(key, 0, size_min(shared + 1, key.size));
}

status events_cut(arena *scope, const ctx *cx, const event_layout *layout, const row_store *store, ref_list events,
                  str_list *out) {
    if (events.count == 0) return OK;
    size_t most = most_shard_rows(cx, store, events);
    size_t pieces = events.count <= most ? 1 : divide_up(events.count, most - most / 4); /* with room to grow */
    str last;
    TRY(event_key(scope, layout, store, events.items[0], &last));
    for (size_t piece = 1; piece < pieces; piece++) {
        size_t position = events.count * piece / pieces;
        str before, key;
        TRY(event_key(scope, layout, store, events.items[position - 1], &before));
        TRY(event_key(scope, layout, store, events.items[position], &key));
        if (str_equal(key, last)) continue;
        TRY(PUSH(scope, out, shortest_start(before, key)));
        last = key;
    }
    return OK;
}
