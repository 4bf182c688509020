/* rewrite.c: reads one shard, merges a task's events into it, and writes the shards that take its place.
 * Memory: the shard and the task's events, whole. Threads: one task each. */
#include "exec/sort/sort.h"
#include "pipeline/cdc/shard.h"

typedef struct rewrite {
    ctx *cx;
    arena *work, *results;
    const sharded_table *table;
    const event_layout *layout;
    rewrite_task *task;
    batch_list events; /* rows, then their ends, then the ledger, then changes */
    merge_job job;
} rewrite;

status shard_scan(ctx *cx, arena *scope, const sharded_table *self, shard_side side, delta_file_list files,
                  flow **out) {
    table *source;
    scan_request *request;
    TRY(delta_scan(cx, scope, &self->tables[side], files, WITHOUT_ROW_IDS, &source));
    TRY(NEW(scope, request, 1));
    if (side == SIDE_TARGET) request->fields = self->layout->target_columns;
    for (size_t i = 0; side == SIDE_LEDGER && i < source->fields.count; i++)
        TRY(PUSH(scope, &request->fields, i));
    return source->scan(cx, scope, source, request, out);
}

static status read_side(const rewrite *self, shard_side side, batch_list *out) {
    delta_file_list files = self->task->old->files[side];
    if (files.count == 0) return OK;
    flow *rows;
    row_store store;
    TRY(shard_scan(self->cx, self->work, self->table, side, files, &rows));
    TRY(store_collect(self->cx, self->work, rows, &store));
    *out = store.batches;
    return OK;
}

/* Gives the columns of a new batch of events, all blank. */
static status add_events(rewrite *self, size_t count, vector **columns) {
    batch events;
    TRY(batch_new(self->work, self->layout->fields.count, count, &events));
    for (size_t i = 0; i < events.width; i++)
        TRY(vector_slice(self->work, &self->layout->blanks[i], 0, count, &events.columns[i]));
    *columns = events.columns;
    return PUSH(self->work, &self->events, events);
}

static status add_rows(rewrite *self, batch_list rows, bool as_ends) {
    const event_layout *layout = self->layout;
    for (size_t i = 0; i < rows.count; i++) {
        vector *columns;
        TRY(add_events(self, rows.items[i].count, &columns));
        memcpy(columns, rows.items[i].columns, layout->width * sizeof *columns);
        if (layout->keeps_history) columns[sequence_field(layout)] = rows.items[i].columns[layout->width + as_ends];
        if (as_ends) columns[deleted_field(layout)] = layout->all_deleted;
    }
    return OK;
}

static status load_rows(rewrite *self) {
    const rewrite_task *task = self->task;
    batch_list rows = {0};
    ref_list *refs = &self->job.old[SIDE_TARGET];
    TRY(read_side(self, SIDE_TARGET, &rows));
    for (size_t i = 0; task->are_rows && i < task->incoming.count; i++)
        TRY(PUSH(self->work, &rows, task->incoming.items[i]));
    TRY(add_rows(self, rows, false));
    TRY(refs_of_batches(self->work, self->events, 0, rows.count, refs));
    if (task->are_rows || task->old->files[SIDE_TARGET].count > 1) {
        key_list order = self->layout->row_order;
        row_store store;
        TRY(store_create(self->cx, self->work, self->events, &store));
        TRY(sort_rows(self->cx, self->work, &store, order.items, order.count, &refs->items));
    }
    self->job.end_offset = ref_make(rows.count, 0);
    return self->layout->keeps_history ? add_rows(self, rows, true) : OK;
}

static status load_ledger(rewrite *self) {
    index_list fields = self->layout->ledger_fields;
    batch_list ledger = {0};
    size_t first = self->events.count;
    TRY(read_side(self, SIDE_LEDGER, &ledger));
    for (size_t i = 0; i < ledger.count; i++) {
        vector *columns;
        TRY(add_events(self, ledger.items[i].count, &columns));
        for (size_t j = 0; j < fields.count; j++)
            columns[fields.items[j]] = ledger.items[i].columns[j];
    }
    return refs_of_batches(self->work, self->events, first, self->events.count, &self->job.old[SIDE_LEDGER]);
}

static status load_changes(rewrite *self) {
    size_t first = self->events.count;
    for (size_t i = 0; !self->task->are_rows && i < self->task->incoming.count; i++) {
        const batch *changes = &self->task->incoming.items[i];
        vector *columns;
        TRY(add_events(self, changes->count, &columns));
        memcpy(columns, changes->columns, changes->width * sizeof *columns);
    }
    return refs_of_batches(self->work, self->events, first, self->events.count, &self->job.changes);
}

static status append_entries(const rewrite *self, vector *values, str_list *entries) {
    uint32_t *indices;
    TRY(ALLOCATE(self->work, indices, values->count));
    for (size_t row = 0; row < values->count; row++) {
        bool is_null = vector_is_null(values, row);
        indices[row] = is_null ? 0 : (uint32_t)entries->count;
        if (!is_null) TRY(PUSH(self->work, entries, vector_str(values, row)));
    }
    values->data = indices;
    return OK;
}

/* If the old rows have a dictionary, the other events' strings are added to it. The column then stays a dictionary as
 * it is gathered, and the writer hashes each entry and not each row. */
static status extend_dictionary(const rewrite *self, size_t position) {
    const vector *first = &self->events.items[0].columns[position];
    if (first->form != FORM_DICTIONARY) return OK;
    const dictionary *old = first->dictionary;
    str_list entries = {(str *)old->entries, old->count, old->count}; /* full, so they are copied to grow */
    dictionary *wider;
    TRY(NEW(self->work, wider, 1));
    for (size_t i = 0; i < self->events.count; i++) {
        vector *values = &self->events.items[i].columns[position];
        if (values->form != FORM_DICTIONARY || values->dictionary->serial != old->serial)
            TRY(append_entries(self, values, &entries));
        values->form = FORM_DICTIONARY;
        values->dictionary = wider;
    }
    *wider = (dictionary){next_serial(self->cx), entries.count, entries.items, .stable = true};
    return OK;
}

static status find_range(const rewrite *self, ref_list events, str start, str end, size_t *first, size_t *last) {
    *last = events.count;
    if (end.data) TRY(events_seek(self->cx, self->layout, &self->job.store, events, end, last));
    return events_seek(self->cx, self->layout, &self->job.store, refs_slice(events, 0, *last), start, first);
}

static status gather(const rewrite *self, size_t position, const row_ref *refs, size_t count, vector *out) {
    return store_gather(self->cx, &self->job.store, position, self->layout->fields.items[position].type, refs, count,
                        out);
}

static status gather_rows(const rewrite *self, const shard_events *merged, size_t first, batch *out) {
    const event_layout *layout = self->layout;
    const ref_list *period[] = {&merged->starts, &merged->ends};
    for (size_t i = 0; i < layout->target_columns.count; i++) {
        const ref_list *refs = i < layout->width ? &merged->sides[SIDE_TARGET] : period[i - layout->width];
        TRY(gather(self, size_min(i, sequence_field(layout)), refs->items + first, out->count,
                   &out->columns[layout->target_columns.items[i]]));
    }
    return OK;
}

static status gather_ledger(const rewrite *self, const shard_events *merged, size_t first, batch *out) {
    for (size_t i = 0; i < out->width; i++)
        TRY(gather(self, self->layout->ledger_fields.items[i], merged->sides[SIDE_LEDGER].items + first, out->count,
                   &out->columns[i]));
    return OK;
}

static status write_side(const rewrite *self, const shard_events *merged, shard_side side, str end, shard *out) {
    ctx *cx = self->cx;
    const delta_table *owner = &self->table->tables[side];
    size_t first, last;
    batch_list batches = {0};
    out->is_new[side] = true;
    TRY(find_range(self, merged->sides[side], out->start, end, &first, &last));
    if (first == last) return OK;
    arena_mark mark = arena_save(&cx->scratch);
    for (; first < last; first += MAX_BATCH_ROWS) {
        batch rows;
        TRY(batch_new(&cx->scratch, owner->metadata->columns.count, size_min(MAX_BATCH_ROWS, last - first), &rows));
        TRY((side == SIDE_TARGET ? gather_rows : gather_ledger)(self, merged, first, &rows));
        TRY(PUSH(&cx->scratch, &batches, rows));
    }
    row_store store;
    flow *rows;
    TRY(store_create(cx, &cx->scratch, batches, &store));
    TRY(store_scan(cx, &cx->scratch, &store, &rows));
    TRY(delta_write(cx, self->results, owner, owner->metadata, rows, &out->files[side]));
    arena_rewind(&cx->scratch, mark);
    return shard_tag_files(self->results, out->start, out->files[side]);
}

static status write_shards(rewrite *self, const shard_events *merged, const bool changed[SIDES]) {
    rewrite_task *task = self->task;
    shard_side longer = merged->sides[SIDE_LEDGER].count > merged->sides[SIDE_TARGET].count ? SIDE_LEDGER : SIDE_TARGET;
    str_list starts = {0};
    TRY(PUSH(self->work, &starts, task->start));
    if (changed[SIDE_TARGET] || changed[SIDE_LEDGER])
        TRY(events_cut(self->work, self->cx, self->layout, &self->job.store, merged->sides[longer], &starts));
    bool is_whole = starts.count == 1 && str_equal(task->start, task->old->start) && !task->end.data;
    for (size_t i = 0; i < starts.count; i++) {
        shard made = {0};
        TRY(str_copy(self->results, starts.items[i], &made.start));
        for (shard_side side = SIDE_TARGET; side < SIDES; side++) {
            task->keeps[side] = is_whole && !changed[side];
            if (task->keeps[side]) {
                made.files[side] = task->old->files[side];
                made.is_new[side] = task->old->is_new[side];
            } else {
                TRY(write_side(self, merged, side, i + 1 < starts.count ? starts.items[i + 1] : (str){0}, &made));
            }
        }
        TRY(PUSH(self->results, &task->made, made));
    }
    return OK;
}

status shard_rewrite(ctx *cx, arena *scope, const sharded_table *table, rewrite_task *task) {
    rewrite self = {cx, NULL, scope, table, table->layout, task, .job.layout = table->layout};
    TRY(arena_children(&cx->scratch, 1, &self.work));
    TRY(load_rows(&self));
    TRY(load_ledger(&self));
    TRY(load_changes(&self));
    for (size_t i = 0; i < self.layout->width && self.events.count > 0; i++)
        TRY(extend_dictionary(&self, i));
    TRY(store_create(cx, self.work, self.events, &self.job.store));
    for (ref_list *old = self.job.old; old < self.job.old + SIDES; old++) {
        size_t first, last;
        TRY(find_range(&self, *old, task->start, task->end, &first, &last));
        *old = refs_slice(*old, first, last);
    }
    shard_events merged;
    bool changed[SIDES] = {task->are_rows};
    TRY(merge_events(cx, self.work, &self.job, &merged, changed));
    return write_shards(&self, &merged, changed);
}
