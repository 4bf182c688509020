/* apply.c: deals a batch of changes out to the shards that they fall in.
 * Method:  the batch is sorted, on disk if need be, and taken in rounds that fit in memory. The result does not depend
 *          on how changes are batched, so a round may end anywhere. Files that other writers have left in the target
 *          are first sorted back into shards in the same way, if they may hold one of the round's keys.
 * Threads: a task for each shard, or for each part of one that gets many changes. */
#include "column/morsel_range.h"
#include "exec/sort/sort_flow.h"
#include "pipeline/cdc/shard.h"

typedef struct merge_round {
    arena *scope;
    sharded_table *table;
    bool are_rows;
    row_store store;
    ref_list refs;
    LIST(rewrite_task) tasks;
    arena *results; /* one for each worker */
} merge_round;

static status apply_sorted(ctx *cx, sharded_table *table, flow *incoming, bool are_rows);

static status seek(ctx *cx, const merge_round *self, str start, size_t *out) {
    return events_seek(cx, self->table->layout, &self->store, self->refs, start, out);
}

static status add_task(merge_round *self, rewrite_task task, size_t first, size_t end) {
    while (first < end) {
        row_ref ref = self->refs.items[first];
        const batch *whole = &self->store.batches.items[ref_batch(ref)];
        batch part;
        TRY(batch_slice(self->scope, whole, ref_row(ref), size_min(whole->count - ref_row(ref), end - first), &part));
        TRY(PUSH(self->scope, &task.incoming, part));
        first += part.count;
    }
    return PUSH(self->scope, &self->tasks, task);
}

static status add_shard_tasks(ctx *cx, merge_round *self, const shard *old, size_t first, size_t end) {
    str_list cuts = {0};
    TRY(events_cut(self->scope, cx, self->table->layout, &self->store, refs_slice(self->refs, first, end), &cuts));
    rewrite_task task = {old, old->start, .are_rows = self->are_rows};
    for (size_t i = 0, next; i < cuts.count; i++, first = next) {
        task.end = cuts.items[i];
        TRY(seek(cx, self, task.end, &next));
        TRY(add_task(self, task, first, next));
        task.start = task.end;
    }
    task.end = (str){0};
    return add_task(self, task, first, end);
}

static status plan_tasks(ctx *cx, merge_round *self) {
    shard_list shards = self->table->shards;
    for (size_t first = 0, end, owner = 0; first < self->refs.count; first = end) {
        str key;
        TRY(event_key(self->scope, self->table->layout, &self->store, self->refs.items[first], &key));
        while (owner + 1 < shards.count && str_compare(shards.items[owner + 1].start, key) <= 0)
            owner++;
        end = self->refs.count;
        if (owner + 1 < shards.count) TRY(seek(cx, self, shards.items[owner + 1].start, &end));
        TRY(add_shard_tasks(cx, self, &shards.items[owner], first, end));
    }
    return OK;
}

static status run_task(ctx *cx, void *job, size_t task) {
    merge_round *self = job;
    return shard_rewrite(cx, &self->results[cx->worker], self->table, &self->tasks.items[task]);
}

static status retire(ctx *cx, sharded_table *table, const shard *old, shard_side side) {
    if (old->is_new[side]) return shard_remove_files(cx, &table->tables[side], old->files[side]);
    for (size_t i = 0; i < old->files[side].count; i++)
        TRY(PUSH(table->scope, &table->replaced[side], old->files[side].items[i]));
    return OK;
}

static status replace_shards(ctx *cx, const merge_round *self) {
    sharded_table *table = self->table;
    shard_list next = {0};
    const rewrite_task *task = self->tasks.items, *end = task + self->tasks.count;
    for (const shard *old = table->shards.items; old < table->shards.items + table->shards.count; old++) {
        if (task == end || task->old != old) {
            TRY(PUSH(table->scope, &next, *old));
            continue;
        }
        for (shard_side side = SIDE_TARGET; side < SIDES; side++)
            if (!task->keeps[side]) TRY(retire(cx, table, old, side));
        for (; task < end && task->old == old; task++)
            for (size_t i = 0; i < task->made.count; i++)
                TRY(PUSH(table->scope, &next, task->made.items[i]));
    }
    table->shards = next;
    return OK;
}

/* Goes by the log's bounds of the first key. */
static status may_hold_keys(ctx *cx, const merge_round *self, const delta_file *stray, bool *out) {
    const event_layout *layout = self->table->layout;
    size_t key = layout->keys.items[0], first;
    bounds limits;
    bool is_bounded;
    TRY(delta_file_bounds(cx, self->scope, self->table->tables[SIDE_TARGET].metadata, stray,
                          layout->target_columns.items[key], &limits, &is_bounded));
    *out = true;
    if (!is_bounded) return OK;
    text least = {.scope = self->scope};
    str start;
    datum_write_key(&least, layout->fields.items[key].type, &limits.min);
    TRY(text_finish(&least, &start));
    TRY(seek(cx, self, start, &first));
    *out = first < self->refs.count;
    if (!*out) return OK;
    row_ref next = self->refs.items[first];
    datum value = vector_scalar(&self->store.batches.items[ref_batch(next)].columns[key], ref_row(next));
    *out = datum_compare(layout->fields.items[key].type, &value, &limits.max) <= 0;
    return OK;
}

static status take_in_strays(ctx *cx, const merge_round *self) {
    sharded_table *table = self->table;
    delta_file_list all = table->strays, taken = {0};
    table->strays.count = 0;
    for (size_t i = 0; i < all.count; i++) {
        const delta_file *stray = all.items[i];
        bool is_needed;
        TRY(may_hold_keys(cx, self, stray, &is_needed));
        if (is_needed) TRY(PUSH(self->scope, &taken, stray));
        TRY(PUSH(table->scope, is_needed ? &table->replaced[SIDE_TARGET] : &table->strays, stray));
    }
    if (taken.count == 0) return OK;
    flow *rows;
    TRY(shard_scan(cx, self->scope, table, SIDE_TARGET, taken, &rows));
    return apply_sorted(cx, table, rows, true);
}

static status fill_round(ctx *cx, merge_round *self, flow *sorted, size_t *next_morsel) {
    batch_list batches = {0};
    size_t allowance = spill_allowance(cx) / 4, bytes = 0;
    do {
        size_t count = size_min(cx->settings->threads, sorted->morsel_count - *next_morsel);
        morsel_range range = morsel_range_of(sorted, *next_morsel, count);
        row_store part;
        TRY(store_collect(cx, self->scope, &range.base, &part));
        for (size_t i = 0; i < part.batches.count; i++) {
            bytes += batch_bytes(&part.batches.items[i]);
            TRY(PUSH(self->scope, &batches, part.batches.items[i]));
        }
        *next_morsel += count;
    } while (*next_morsel < sorted->morsel_count && bytes < allowance && batches.count < MAX_STORED_BATCHES / 2);
    TRY(store_create(cx, self->scope, batches, &self->store));
    return refs_of_batches(self->scope, batches, 0, batches.count, &self->refs);
}

static status run_round(ctx *cx, merge_round *self) {
    if (!self->are_rows) TRY(take_in_strays(cx, self));
    TRY(plan_tasks(cx, self));
    TRY(arena_children(self->table->scope, cx->settings->threads, &self->results));
    TRY(parallel_for(cx, self->tasks.count, run_task, self));
    return replace_shards(cx, self);
}

static status apply_sorted(ctx *cx, sharded_table *table, flow *incoming, bool are_rows) {
    const event_layout *layout = table->layout;
    sort_request request = {.keys = are_rows ? layout->row_order : layout->event_order,
                            .width = are_rows ? layout->target_columns.count : layout->fields.count,
                            .limit = NO_LIMIT};
    arena *scopes;
    flow *sorted;
    TRY(arena_children(table->scope, 2, &scopes));
    execution run = {cx, &scopes[0]};
    TRY(sort_flow(&run, &request, incoming, &sorted));
    for (size_t morsel = 0; morsel < sorted->morsel_count; arena_free(&scopes[1])) {
        merge_round next = {&scopes[1], table, are_rows};
        TRY(fill_round(cx, &next, sorted, &morsel));
        TRY(run_round(cx, &next));
    }
    arena_free(run.scope);
    return OK;
}

status shards_apply(ctx *cx, sharded_table *self, flow *changes) {
    return apply_sorted(cx, self, changes, false);
}
