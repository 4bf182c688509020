#include "catalog/row_changes.h"

#include "catalog/delta/delta.h"
#include "function/evaluate.h"

status number_from(arena *scope, int64_t first, size_t count, vector *out) {
    TRY(vector_new(scope, type_of(TYPE_BIGINT), count, out));
    for (size_t i = 0; i < count; i++)
        ((int64_t *)out->data)[i] = first + (int64_t)i;
    return OK;
}

status scan_whole(ctx *cx, arena *scope, const table *source, flow **out) {
    scan_request all = {0};
    for (size_t i = 0; i < source->fields.count; i++)
        TRY(PUSH(scope, &all.fields, i));
    return source->scan(cx, scope, source, &all, out);
}

static size_t row_in_file(int64_t id) {
    return (size_t)id & (((size_t)1 << DELTA_ROW_BITS) - 1);
}

/* NULL if the change is none. */
static const change_clause *clause_of(const row_changes *changes, row_ref ref) {
    if (ref == NO_ROW) return NULL;
    const int32_t *numbers = changes->rows.batches.items[ref_batch(ref)].columns[CHANGE_CLAUSE].data;
    return numbers[ref_row(ref)] == NO_CLAUSE ? NULL : &changes->layout.clauses.items[numbers[ref_row(ref)]];
}

static status make_room(arena *scope, row_changes *changes, size_t file_count) {
    TRY(NEW(scope, changes->files, file_count));
    for (size_t i = 0; i < changes->rows.batches.count; i++) {
        const vector *ids = &changes->rows.batches.items[i].columns[CHANGE_ROW_ID];
        for (size_t row = 0; row < ids->count; row++) {
            if (vector_is_null(ids, row)) continue;
            int64_t id = ((const int64_t *)ids->data)[row];
            file_changes *place = &changes->files[id >> DELTA_ROW_BITS];
            place->row_count = size_max(place->row_count, row_in_file(id) + 1);
        }
    }
    for (file_changes *place = changes->files; place < changes->files + file_count; place++) {
        if (place->row_count == 0) continue;
        TRY(ALLOCATE(scope, place->refs, place->row_count));
        memset(place->refs, 0xFF, place->row_count * sizeof *place->refs);
    }
    return OK;
}

static status file_change(ctx *cx, row_changes *changes, int64_t id, row_ref ref) {
    file_changes *place = &changes->files[id >> DELTA_ROW_BITS];
    if (place->refs[row_in_file(id)] != NO_ROW) {
        if (changes->layout.allows_repeats) return OK;
        return fail(cx, ERR_MERGE_CARDINALITY_VIOLATION, NOWHERE,
                    "Several rows of the source match one row of the target. Leave one for each key.");
    }
    place->refs[row_in_file(id)] = ref;
    const change_clause *clause = clause_of(changes, ref);
    if (!clause) return OK;
    place->counts[clause->action]++;
    changes->counts[clause->action]++;
    return OK;
}

status row_changes_index(ctx *cx, arena *scope, change_layout layout, size_t file_count, row_store rows,
                         row_changes *out) {
    *out = (row_changes){.layout = layout, .rows = rows};
    TRY(make_room(scope, out, file_count));
    for (size_t i = 0; i < out->rows.batches.count; i++) {
        const vector *ids = &out->rows.batches.items[i].columns[CHANGE_ROW_ID];
        TRY(check_interrupt(cx));
        for (size_t row = 0; row < ids->count; row++) {
            if (vector_is_null(ids, row))
                TRY(PUSH(scope, &out->inserted, ref_make(i, row)));
            else
                TRY(file_change(cx, out, ((const int64_t *)ids->data)[row], ref_make(i, row)));
        }
    }
    out->counts[ROW_INSERT] = out->inserted.count;
    return OK;
}

/* The morsels of the old rows, then those of the inserted ones. */
typedef struct changed_flow {
    flow base;
    const row_changes *changes;
    index_list files;
    flow *old_rows;
} changed_flow;

typedef struct changing_receiver {
    receiver base;
    const changed_flow *owner;
    receiver *next;
} changing_receiver;

/* The rows of a batch that are updated. */
typedef struct update_list {
    uint32_t *positions;
    row_ref *refs;
    const change_clause **clauses;
    size_t count;
} update_list;

static status update_column(ctx *cx, const row_changes *changes, const update_list *updates, size_t column,
                            vector *values) {
    uint32_t *changed, *unchanged;
    row_ref *refs;
    size_t count = 0, total = values->count;
    TRY(ALLOCATE(&cx->scratch, changed, updates->count));
    TRY(ALLOCATE(&cx->scratch, refs, updates->count));
    for (size_t i = 0; i < updates->count; i++) {
        changed[count] = updates->positions[i];
        refs[count] = updates->refs[i];
        count += updates->clauses[i]->assigns[column];
    }
    if (count == 0) return OK;
    TRY(ALLOCATE(&cx->scratch, unchanged, total));
    for (size_t row = 0, passed = 0; row < total; row++) {
        unchanged[row - passed] = (uint32_t)row;
        passed += passed < count && changed[passed] == row;
    }
    patch parts[] = {{.positions = changed}, {.positions = unchanged}};
    type t = changes->layout.columns.items[column].type;
    TRY(store_gather(cx, &changes->rows, changes->layout.value_positions[column], t, refs, count, &parts[0].values));
    if (count == total) {
        *values = parts[0].values;
        return OK;
    }
    TRY(vector_take(&cx->scratch, values, unchanged, total - count, &parts[1].values));
    return merge_patches(cx, t, parts, COUNT_OF(parts), total, values);
}

static status push_changed(ctx *cx, receiver *base, const batch *rows) {
    const changing_receiver *self = (changing_receiver *)base;
    const row_changes *changes = self->owner->changes;
    const int64_t *ids = rows->columns[rows->width - 1].data;
    const file_changes *place = &changes->files[self->owner->files.items[ids[0] >> DELTA_ROW_BITS]];
    update_list updates = {0};
    uint32_t *kept;
    size_t kept_count = 0;
    TRY(ALLOCATE(&cx->scratch, kept, rows->count));
    TRY(ALLOCATE(&cx->scratch, updates.positions, rows->count));
    TRY(ALLOCATE(&cx->scratch, updates.refs, rows->count));
    TRY(ALLOCATE(&cx->scratch, updates.clauses, rows->count));
    for (size_t i = 0; i < rows->count; i++) {
        row_ref ref = row_in_file(ids[i]) < place->row_count ? place->refs[row_in_file(ids[i])] : NO_ROW;
        const change_clause *clause = clause_of(changes, ref);
        if (!clause || clause->action != ROW_DELETE) kept[kept_count++] = (uint32_t)i;
        if (!clause || clause->action != ROW_UPDATE) continue;
        updates.positions[updates.count] = (uint32_t)i;
        updates.refs[updates.count] = ref;
        updates.clauses[updates.count++] = clause;
    }
    batch result;
    TRY(batch_new(&cx->scratch, rows->width - 1, rows->count, &result));
    for (size_t column = 0; column < result.width; column++) {
        result.columns[column] = rows->columns[column];
        if (updates.count) TRY(update_column(cx, changes, &updates, column, &result.columns[column]));
    }
    if (kept_count < rows->count) TRY(batch_take(&cx->scratch, &result, kept, kept_count, &result));
    return emit(cx, self->next, &result);
}

static status emit_inserted(ctx *cx, const row_changes *changes, size_t start, size_t count, receiver *to) {
    arena_mark mark = arena_save(&cx->scratch);
    batch rows;
    TRY(batch_new(&cx->scratch, changes->layout.columns.count, count, &rows));
    for (size_t i = 0; i < rows.width; i++) {
        type t = changes->layout.columns.items[i].type;
        size_t position = changes->layout.value_positions[i];
        if (position)
            TRY(store_gather(cx, &changes->rows, position, t, changes->inserted.items + start, count,
                             &rows.columns[i]));
        else
            TRY(vector_new_null(&cx->scratch, t, count, &rows.columns[i]));
    }
    TRY(emit_in_batches(cx, to, &rows));
    arena_rewind(&cx->scratch, mark);
    return OK;
}

enum { INSERTED_MORSEL_ROWS = 16 * MAX_BATCH_ROWS };

static status read_changed(ctx *cx, flow *base, size_t morsel, receiver *to) {
    const changed_flow *self = (changed_flow *)base;
    flow *old_rows = self->old_rows;
    if (morsel < old_rows->morsel_count)
        return old_rows->read(cx, old_rows, morsel, &(changing_receiver){{push_changed}, self, to}.base);
    size_t start = (morsel - old_rows->morsel_count) * INSERTED_MORSEL_ROWS;
    size_t end = size_min(start + INSERTED_MORSEL_ROWS, self->changes->inserted.count);
    for (; start < end; start += MAX_BATCH_ROWS)
        TRY(emit_inserted(cx, self->changes, start, size_min(MAX_BATCH_ROWS, end - start), to));
    return OK;
}

status row_changes_apply(arena *scope, const row_changes *changes, index_list files, flow *old_rows, flow **out) {
    changed_flow *made;
    TRY(NEW(scope, made, 1));
    size_t inserted = changes->inserted.count;
    *made = (changed_flow){{.morsel_count = old_rows->morsel_count + divide_up(inserted, INSERTED_MORSEL_ROWS),
                            .row_estimate = old_rows->row_estimate + inserted,
                            .read = read_changed},
                           changes,
                           files,
                           old_rows};
    *out = &made->base;
    return OK;
}
