#include "catalog/memory_table.h"

#include "catalog/column_rules.h"
#include "catalog/row_changes.h"
#include "column/key_table.h"
#include "column/row_store.h"
#include "format/table_cache.h"

enum { MOST_DICTIONARY_ENTRIES = 1 << 17, LEAST_ROWS_PER_ENTRY = 4 };

typedef struct stored_column {
    vector values;
    bounds range; /* NULLs when it is not known */
} stored_column;

typedef struct stored_batch {
    size_t first_row, count;
    stored_column *columns;
} stored_batch;

typedef LIST(stored_batch) stored_batch_list;

typedef struct memory_table {
    table base;
    arena *home;
    size_t stored_width;
    stored_batch_list batches;
} memory_table;

typedef struct memory_scan {
    flow base;
    stored_batch_list batches;
    index_list fields;
    size_t stored_width; /* a field past these is the row's position */
    morsel_cuts cuts;
} memory_scan;

static status read_morsel(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const memory_scan *scan = (memory_scan *)self;
    batch rows;
    TRY(batch_new(&cx->scratch, scan->fields.count, 0, &rows));
    for (size_t i = scan->cuts.starts.items[morsel]; i < scan->cuts.starts.items[morsel + 1]; i++) {
        const stored_batch *stored = &scan->batches.items[i];
        rows.count = stored->count;
        arena_mark mark = arena_save(&cx->scratch);
        for (size_t column = 0; column < rows.width; column++) {
            if (scan->fields.items[column] < scan->stored_width)
                rows.columns[column] = stored->columns[scan->fields.items[column]].values;
            else
                TRY(number_from(&cx->scratch, (int64_t)stored->first_row, rows.count, &rows.columns[column]));
        }
        TRY(emit_in_batches(cx, to, &rows));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

static size_t morsel_rows(const flow *self, size_t morsel) {
    const memory_scan *scan = (const memory_scan *)self;
    size_t rows = 0;
    for (size_t i = scan->cuts.starts.items[morsel]; i < scan->cuts.starts.items[morsel + 1]; i++)
        rows += scan->batches.items[i].count;
    return rows;
}

static bool morsel_bounds(const flow *self, size_t morsel, size_t column, bounds *out) {
    const memory_scan *scan = (const memory_scan *)self;
    size_t first = scan->cuts.starts.items[morsel];
    if (scan->fields.items[column] == scan->stored_width) return false;
    for (size_t i = first; i < scan->cuts.starts.items[morsel + 1]; i++) {
        const stored_column *stored = &scan->batches.items[i].columns[scan->fields.items[column]];
        if (stored->range.min.is_null) return false;
        if (i == first || datum_compare(stored->values.type, &stored->range.min, &out->min) < 0)
            out->min = stored->range.min;
        if (i == first || datum_compare(stored->values.type, &stored->range.max, &out->max) > 0)
            out->max = stored->range.max;
    }
    return true;
}

static status open_scan(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    memory_scan *scan;
    TRY(NEW(scope, scan, 1));
    scan->batches = ((const memory_table *)self)->batches;
    scan->fields = request->fields;
    scan->stored_width = ((const memory_table *)self)->stored_width;
    for (size_t i = 0; i < scan->batches.count; i++)
        TRY(cuts_add_batch(cx, scope, &scan->cuts, scan->batches.items[i].count));
    scan->base = (flow){.morsel_count = scan->cuts.morsel_count,
                        .row_estimate = self->row_estimate,
                        .read = read_morsel,
                        .most_rows = morsel_rows,
                        .find_bounds = morsel_bounds};
    *out = &scan->base;
    return cuts_finish(scope, &scan->cuts);
}

status memory_table_create(arena *home, str name, field_list fields, table **out) {
    memory_table *made;
    TRY(NEW(home, made, 1));
    *made = (memory_table){.base = {.fields = fields, .description = name, .scan = open_scan}, .home = home};
    made->stored_width = fields.count;
    *out = &made->base;
    return table_cache_create(home, fields.count, &made->base.cache);
}

status memory_table_numbered(arena *scope, const table *source, table **out) {
    memory_table *wider;
    TRY(NEW(scope, wider, 1));
    *wider = *(const memory_table *)source;
    wider->base.cache = NULL;
    wider->base.fields.capacity = source->fields.count; /* so that they are copied to grow */
    *out = &wider->base;
    return PUSH(scope, &wider->base.fields, ROW_ID_FIELD);
}

typedef struct append_job {
    const table *target;
    row_store rows;
    row_ref *refs; /* every row, in order */
    stored_batch_list batches;
    arena *arenas; /* one for each column, which keeps a column's batches next to each other */
} append_job;

static status gather_batch(ctx *cx, const append_job *job, size_t column, size_t index, vector *out) {
    const row_ref *refs = job->refs + index * cx->settings->batch_rows;
    TRY(check_interrupt(cx));
    return store_gather(cx, &job->rows, column, job->target->fields.items[column].type, refs,
                        job->batches.items[index].count, out);
}

static status find_range(ctx *cx, const vector *values, bounds *out) {
    *out = (bounds){NULL_DATUM, NULL_DATUM};
    if (!type_has_order_code(values->type)) return OK;
    const int64_t *codes;
    TRY(vector_order_codes(&cx->scratch, values, &codes));
    size_t least = SIZE_MAX, most = SIZE_MAX;
    for (size_t i = 0; i < values->count; i++) {
        if (vector_is_null(values, i)) continue;
        if (least == SIZE_MAX || codes[i] < codes[least]) least = i;
        if (most == SIZE_MAX || codes[i] > codes[most]) most = i;
    }
    if (least != SIZE_MAX) *out = (bounds){vector_scalar(values, least), vector_scalar(values, most)};
    return OK;
}

static status store_plain(ctx *cx, const append_job *job, size_t column, arena *home) {
    for (size_t i = 0; i < job->batches.count; i++) {
        arena_mark mark = arena_save(&cx->scratch);
        stored_column *stored = &job->batches.items[i].columns[column];
        TRY(gather_batch(cx, job, column, i, &stored->values));
        TRY(vector_copy(home, &stored->values, &stored->values));
        stored->values.stable = true;
        TRY(find_range(cx, &stored->values, &stored->range));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

static status encode_batch(ctx *cx, arena *home, key_table *known, const vector *values, str_list *entries,
                           vector *out) {
    uint32_t *ids;
    TRY(ALLOCATE(home, ids, values->count));
    TRY(key_table_add(cx, known, values, values->count, ids));
    for (size_t row = 0; row < values->count; row++) {
        if (ids[row] < entries->count) continue;
        str entry;
        TRY(str_copy(home, vector_is_null(values, row) ? STR("") : vector_str(values, row), &entry));
        TRY(PUSH(home, entries, entry));
    }
    *out = (vector){.type = values->type, .form = FORM_DICTIONARY, .stable = true, .count = values->count, .data = ids};
    if (!values->nulls) return OK;
    TRY(vector_allow_nulls(home, out));
    for (size_t row = 0; row < values->count; row++)
        out->nulls[row] = vector_is_null(values, row);
    return OK;
}

/* Gives up, with *stored false, once the strings prove too varied. */
static status store_encoded(ctx *cx, const append_job *job, size_t column, bool *stored) {
    arena *home = &job->arenas[column];
    size_t most_entries = size_min(MOST_DICTIONARY_ENTRIES, job->rows.row_count / LEAST_ROWS_PER_ENTRY);
    key_table *known;
    dictionary *shared;
    str_list entries = {0};
    TRY(key_table_create(cx, &cx->scratch, &job->target->fields.items[column].type, 1, KEYS_PRIVATE, &known));
    TRY(NEW(home, shared, 1));
    for (size_t i = 0; i < job->batches.count && entries.count <= most_entries; i++) {
        arena_mark mark = arena_save(&cx->scratch);
        stored_column *encoded = &job->batches.items[i].columns[column];
        vector values;
        TRY(gather_batch(cx, job, column, i, &values));
        TRY(encode_batch(cx, home, known, &values, &entries, &encoded->values));
        encoded->values.dictionary = shared;
        encoded->range = (bounds){NULL_DATUM, NULL_DATUM};
        arena_rewind(&cx->scratch, mark);
    }
    *shared = (dictionary){.serial = next_serial(cx), .count = entries.count, .entries = entries.items, .stable = true};
    *stored = entries.count <= most_entries;
    if (!*stored) arena_free(home);
    return OK;
}

static status store_column(ctx *cx, void *data, size_t column) {
    const append_job *job = data;
    bool stored = false;
    if (job->target->fields.items[column].type.id == TYPE_STRING) TRY(store_encoded(cx, job, column, &stored));
    return stored ? OK : store_plain(cx, job, column, &job->arenas[column]);
}

static status append_rows(ctx *cx, arena *scope, memory_table *target, append_job *job) {
    size_t width = target->base.fields.count, total = job->rows.row_count;
    TRY(ALLOCATE(scope, job->refs, total));
    for (size_t i = 0, next = 0; i < job->rows.batches.count; i++)
        for (size_t row = 0; row < job->rows.batches.items[i].count; row++)
            job->refs[next++] = ref_make(i, row);
    for (size_t start = 0; start < total; start += cx->settings->batch_rows) {
        stored_batch next = {target->base.row_estimate + start, size_min(cx->settings->batch_rows, total - start)};
        TRY(NEW(target->home, next.columns, width));
        TRY(PUSH(scope, &job->batches, next));
    }
    /* A few rows go straight into the table's own arena, so that many small INSERTs stay small. */
    if (total <= MAX_BATCH_ROWS / 16) {
        for (size_t column = 0; column < width; column++)
            TRY(store_plain(cx, job, column, target->home));
        return OK;
    }
    TRY(arena_children(target->home, width, &job->arenas));
    return parallel_for(cx, width, store_column, job);
}

status memory_table_append(ctx *cx, arena *scope, table *target, rule_list rules, flow *rows) {
    memory_table *self = (memory_table *)target;
    append_job job = {.target = target};
    TRY(store_collect(cx, scope, rows, &job.rows));
    for (size_t column = 0; column < rules.count; column++)
        for (size_t i = 0; i < job.rows.batches.count; i++)
            TRY(check_column_rules(cx, target->fields.items[column].name, rules.items[column],
                                   &job.rows.batches.items[i].columns[column]));
    arena_mark before = arena_save(self->home);
    stored_batch_list grown = self->batches;
    status outcome = append_rows(cx, scope, self, &job);
    for (size_t i = 0; i < job.batches.count && outcome == OK; i++)
        outcome = PUSH(self->home, &grown, job.batches.items[i]);
    if (outcome != OK) {
        arena_rewind(self->home, before);
        return outcome;
    }
    self->batches = grown;
    table_cache_clear(target->cache);
    target->row_estimate += job.rows.row_count;
    return OK;
}
