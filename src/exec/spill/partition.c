/* partition.c
 * Method:  rows gather in a buffer with the part of each. One counting sort then brings each part's rows together,
 *          to be written as a chunk.
 * Threads: a task takes a stretch of consecutive morsels, enough to fill its buffer. */
#include "exec/spill/partition.h"

#include "exec/spill/spool.h"

enum {
    BUFFER_BYTES_PER_PART = 40 << 10, /* enough for chunks worth a system call, and no more, for the cache's sake */
    LEAST_BUFFERED_PARTS = 8,
    BUFFER_SHARE = 6,
    LIKELY_ROW_BYTES = 24,
    MOST_STRETCH_MORSELS = 16
};

typedef struct placed_chunk {
    chunk rows;
    uint64_t bytes : 48, part : 16;
} placed_chunk;

/* What one emptying of a buffer wrote. */
typedef struct delivery {
    size_t count;
    struct delivery *next;
    placed_chunk chunks[];
} delivery;

typedef struct partitioner {
    flow *source;
    const split_rule *rule;
    key_list keys;
    spill_file *file;
    size_t buffer_bytes, stretch_morsels, stretch_count;
    arena *buffers, *records; /* for each worker */
    delivery **stretches;
} partitioner;

typedef struct dealer {
    const partitioner *job;
    delivery **last;
    keeper holder;
    batch_list batches;
    LIST(uint16_t *) parts; /* for each batch, and each of its rows */
    size_t row_count, bytes;
    arena *entry_memory;
    uint64_t serial;       /* of the dictionary that a lone key came in last */
    uint16_t *entry_parts; /* for each of its entries */
} dealer;

/* Afterwards, part p is the rows from starts[p] up to starts[p + 1]. */
static status sort_by_part(ctx *cx, const dealer *hand, uint32_t *restrict starts, batch *out) {
    uint32_t *places;
    TRY(ALLOCATE(&cx->scratch, places, hand->row_count));
    /* Each row's place within its part, and then in all. */
    uint32_t *restrict next = places;
    for (size_t i = 0; i < hand->batches.count; i++) {
        const uint16_t *parts = hand->parts.items[i];
        for (size_t row = 0, count = hand->batches.items[i].count; row < count; row++)
            *next++ = starts[parts[row] + 1]++;
    }
    for (size_t part = 1; part <= hand->job->rule->part_count; part++)
        starts[part] += starts[part - 1];
    next = places;
    for (size_t i = 0; i < hand->batches.count; i++) {
        const uint16_t *parts = hand->parts.items[i];
        for (size_t row = 0, count = hand->batches.items[i].count; row < count; row++)
            *next++ += starts[parts[row]];
    }
    row_store store;
    TRY(store_create(cx, &cx->scratch, hand->batches, &store));
    TRY(batch_new(&cx->scratch, hand->batches.items->width, hand->row_count, out));
    for (size_t i = 0; i < out->width; i++)
        TRY(store_scatter(cx, &store, i, places, &out->columns[i]));
    return OK;
}

static status write_rows(ctx *cx, spill_file *file, const batch *all, size_t start, size_t count, placed_chunk *out) {
    arena_mark mark = arena_save(&cx->scratch);
    batch rows;
    TRY(batch_slice(&cx->scratch, all, start, count, &rows));
    out->bytes = batch_bytes(&rows);
    TRY(spill_write(cx, file, &rows, &out->rows));
    arena_rewind(&cx->scratch, mark);
    return OK;
}

static status empty_buffer(ctx *cx, dealer *hand) {
    const partitioner *job = hand->job;
    size_t part_count = job->rule->part_count, step = cx->settings->batch_rows, chunk_count = 0;
    uint32_t *starts;
    batch sorted;
    TRY(NEW(&cx->scratch, starts, part_count + 1));
    TRY(sort_by_part(cx, hand, starts, &sorted));
    for (size_t part = 0; part < part_count; part++)
        chunk_count += divide_up(starts[part + 1] - starts[part], step);
    delivery *written = arena_new(&job->records[cx->worker], 1, sizeof *written + chunk_count * sizeof(placed_chunk));
    TRY(allocated(written));
    for (size_t part = 0; part < part_count; part++) {
        for (size_t start = starts[part], end = starts[part + 1]; start < end; start += step) {
            placed_chunk *next = &written->chunks[written->count++];
            next->part = part;
            TRY(write_rows(cx, job->file, &sorted, start, size_min(step, end - start), next));
        }
    }
    *hand->last = written;
    hand->last = &written->next;
    arena_rewind(hand->holder.scope, (arena_mark){0});
    *hand = (dealer){job,          hand->last,       {hand->holder.scope}, .entry_memory = hand->entry_memory,
                     hand->serial, hand->entry_parts};
    return OK;
}

static status map_entries(ctx *cx, dealer *hand, const vector *key) {
    vector entries = {key->type, .count = key->dictionary->count, .data = (void *)key->dictionary->entries};
    arena_rewind(hand->entry_memory, (arena_mark){0});
    TRY(ALLOCATE(hand->entry_memory, hand->entry_parts, entries.count));
    hand->serial = key->dictionary->serial;
    return split_rule_apply(cx, hand->job->rule, hand->job->keys, &(batch){entries.count, 1, &entries},
                            hand->entry_parts);
}

static status find_parts(ctx *cx, dealer *hand, const batch *rows, uint16_t *restrict parts) {
    enum { MOST_ENTRIES_PER_ROW = 16 };
    batch values;
    TRY(select_keys(cx, rows, hand->job->keys, &values));
    const vector *key = values.columns;
    bool is_mapped = values.width == 1 && key->form == FORM_DICTIONARY && !key->nulls;
    if (is_mapped && hand->serial != key->dictionary->serial) {
        is_mapped = key->dictionary->count <= MOST_ENTRIES_PER_ROW * rows->count;
        if (is_mapped) TRY(map_entries(cx, hand, key));
    }
    if (!is_mapped) return split_rule_apply(cx, hand->job->rule, hand->job->keys, &values, parts);
    const uint32_t *indices = key->data;
    const uint16_t *entry_parts = hand->entry_parts;
    for (size_t row = 0, count = rows->count; row < count; row++)
        parts[row] = entry_parts[indices[row]];
    return OK;
}

static status deal_batch(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    (void)morsel;
    dealer *hand = sink;
    arena *buffer = hand->holder.scope;
    uint16_t *parts;
    batch kept;
    TRY(ALLOCATE(buffer, parts, rows->count));
    TRY(find_parts(cx, hand, rows, parts));
    TRY(spill_share_dictionaries(cx, hand->job->file, rows, &kept));
    TRY(batch_keep(&hand->holder, &kept, &kept));
    TRY(PUSH(buffer, &hand->batches, kept));
    TRY(PUSH(buffer, &hand->parts, parts));
    hand->row_count += rows->count;
    hand->bytes += batch_bytes(&kept) + rows->count * (sizeof *parts + sizeof(row_ref));
    return hand->bytes >= hand->job->buffer_bytes ? empty_buffer(cx, hand) : OK;
}

static status deal_stretch(ctx *cx, void *data, size_t task) {
    const partitioner *job = data;
    size_t stretch = job->source->backwards ? job->stretch_count - 1 - task : task;
    dealer hand = {job, &job->stretches[stretch], {&job->buffers[cx->worker]}};
    TRY(arena_children(&cx->scratch, 1, &hand.entry_memory));
    size_t end = size_min((stretch + 1) * job->stretch_morsels, job->source->morsel_count);
    for (size_t morsel = stretch * job->stretch_morsels; morsel < end; morsel++)
        TRY(flow_read_morsel(cx, job->source, morsel, deal_batch, &hand));
    return hand.row_count ? empty_buffer(cx, &hand) : OK;
}

static status stack_chunks(arena *scope, const partitioner *job, pile *parts) {
    for (size_t stretch = 0; stretch < job->stretch_count; stretch++)
        for (const delivery *written = job->stretches[stretch]; written; written = written->next)
            for (size_t i = 0; i < written->count; i++)
                parts[written->chunks[i].part].chunks.capacity++;
    for (size_t part = 0; part < job->rule->part_count; part++)
        TRY(ALLOCATE(scope, parts[part].chunks.items, parts[part].chunks.capacity));
    for (size_t stretch = 0; stretch < job->stretch_count; stretch++)
        for (const delivery *written = job->stretches[stretch]; written; written = written->next)
            for (const placed_chunk *next = written->chunks; next < written->chunks + written->count; next++)
                TRY(pile_add(scope, &parts[next->part], next->rows, next->bytes));
    return OK;
}

static void plan_stretches(const ctx *cx, partitioner *job) {
    size_t threads = cx->settings->threads, morsels = job->source->morsel_count;
    size_t morsel_rows = size_max(1, job->source->row_estimate / size_max(1, morsels));
    job->buffer_bytes = size_min(BUFFER_BYTES_PER_PART * size_max(job->rule->part_count, LEAST_BUFFERED_PARTS),
                                 spill_allowance(cx) / BUFFER_SHARE / threads);
    size_t wanted = size_min(job->buffer_bytes / LIKELY_ROW_BYTES / morsel_rows, MOST_STRETCH_MORSELS);
    job->stretch_morsels = job->source->backwards ? 1 : size_max(1, size_min(wanted, morsels / threads));
    job->stretch_count = divide_up(morsels, job->stretch_morsels);
}

status partition_flow(ctx *cx, arena *scope, flow *source, const split_rule *rule, key_list keys, spill_file *file,
                      pile **out) {
    partitioner job = {source, rule, keys, file};
    arena *temporary;
    plan_stretches(cx, &job);
    TRY(arena_children(scope, 1, &temporary));
    TRY(arena_children(temporary, cx->settings->threads, &job.buffers));
    TRY(arena_children(temporary, cx->settings->threads, &job.records));
    TRY(NEW(temporary, job.stretches, job.stretch_count));
    TRY(parallel_for(cx, job.stretch_count, deal_stretch, &job));
    TRY(NEW(scope, *out, rule->part_count));
    TRY(stack_chunks(scope, &job, *out));
    arena_free(temporary);
    return spill_flush(cx, file);
}
