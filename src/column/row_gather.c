/* row_gather.c: picks rows from many batches at once.
 * Method: each column has a dense table of its batches' buffers, so a pick costs one likely cache miss. */
#include "column/row_store.h"

enum { ROWS_BETWEEN_CHECKS = 1 << 18 };

typedef struct column_index {
    const vector **parts;
    const char **data;
    const uint8_t **nulls;        /* absent when no batch has any */
    const dictionary *dictionary; /* set when every batch uses this one */
    bool mixed_forms;             /* some batches have dictionaries, and not all the same one */
    struct column_index *fields;  /* of a struct */
} column_index;

/* `parts` has the column's vector in each batch. */
static status index_column(arena *scope, const vector **parts, size_t count, column_index *out) {
    const dictionary *shared = parts[0]->form == FORM_DICTIONARY ? parts[0]->dictionary : NULL;
    out->parts = parts;
    TRY(ALLOCATE(scope, out->data, count));
    for (size_t i = 0; i < count; i++) {
        const vector *v = parts[i];
        out->data[i] = v->data;
        if (v->nulls && !out->nulls) TRY(NEW(scope, out->nulls, count));
        if (v->nulls) out->nulls[i] = v->nulls;
        uint64_t serial = v->form == FORM_DICTIONARY ? v->dictionary->serial : 0;
        out->mixed_forms |= serial != (shared ? shared->serial : 0);
    }
    out->dictionary = out->mixed_forms ? NULL : shared;
    if (parts[0]->type.id != TYPE_STRUCT) return OK;
    TRY(NEW(scope, out->fields, parts[0]->type.field_count));
    for (size_t field = 0; field < parts[0]->type.field_count; field++) {
        const vector **children;
        TRY(ALLOCATE(scope, children, count));
        for (size_t i = 0; i < count; i++)
            children[i] = &parts[i]->children[field];
        TRY(index_column(scope, children, count, &out->fields[field]));
    }
    return OK;
}

status store_create(ctx *cx, arena *scope, batch_list batches, row_store *out) {
    if (batches.count > MAX_STORED_BATCHES)
        return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "One operator cannot hold more than %d batches of rows.",
                    MAX_STORED_BATCHES);
    *out = (row_store){.batches = batches};
    for (size_t i = 0; i < batches.count; i++)
        out->row_count += batches.items[i].count;
    size_t width = batches.count ? batches.items[0].width : 0;
    TRY(NEW(scope, out->columns, width));
    for (size_t column = 0; column < width; column++) {
        const vector **parts;
        TRY(ALLOCATE(scope, parts, batches.count));
        for (size_t i = 0; i < batches.count; i++)
            parts[i] = &batches.items[i].columns[column];
        TRY(index_column(scope, parts, batches.count, &out->columns[column]));
    }
    return OK;
}

static inline const char *place_of(const char *const *data, row_ref ref, size_t width) {
    return data[ref_batch(ref)] + ref_row(ref) * width;
}

WIDE_LOOPS static bool is_one_stretch(const row_ref *refs, size_t count) {
    if (refs[count - 1] - refs[0] != count - 1 || ref_batch(refs[0]) != ref_batch(refs[count - 1])) return false;
    row_ref strays = 0;
    for (row_ref i = 0; i < (row_ref)count; i++)
        strays |= refs[i] ^ (refs[0] + i);
    return strays == 0;
}

__attribute__((always_inline)) static inline void gather_fixed(char *restrict to, const char *const *data,
                                                               const row_ref *refs, size_t count, size_t width) {
    const char *places[MAX_BATCH_ROWS];
    for (size_t first = 0; first < count; first += MAX_BATCH_ROWS) {
        size_t rows = size_min(MAX_BATCH_ROWS, count - first), lead = size_min(rows, PREFETCH_ROWS);
        if (is_one_stretch(refs + first, rows)) {
            memcpy(to + first * width, place_of(data, refs[first], width), rows * width);
            continue;
        }
        for (size_t i = 0; i < lead; i++)
            __builtin_prefetch(places[i] = place_of(data, refs[first + i], width));
#pragma GCC unroll 4
        for (size_t i = lead; i < rows; i++) {
            __builtin_prefetch(places[i] = place_of(data, refs[first + i], width));
            memcpy(to + (first + i - lead) * width, places[i - lead], width);
        }
        for (size_t i = rows - lead; i < rows; i++)
            memcpy(to + (first + i) * width, places[i], width);
    }
}

KEEP_SCALAR static void gather_data(char *to, const char *const *data, const row_ref *refs, size_t count,
                                    size_t width) {
    switch (width) {
    case 1: gather_fixed(to, data, refs, count, 1); break;
    case 2: gather_fixed(to, data, refs, count, 2); break;
    case 4: gather_fixed(to, data, refs, count, 4); break;
    case 8: gather_fixed(to, data, refs, count, 8); break;
    default: gather_fixed(to, data, refs, count, 16);
    }
}

static status gather_lists(ctx *cx, const column_index *index, type t, const row_ref *refs, size_t count, vector *out) {
    datum *values;
    TRY(ALLOCATE(&cx->scratch, values, count));
    for (size_t i = 0; i < count; i++) {
        values[i] = NULL_DATUM;
        if (refs[i] == NO_ROW) continue;
        TRY(vector_get(&cx->scratch, index->parts[ref_batch(refs[i])], ref_row(refs[i]), &values[i]));
    }
    return vector_from_datums(&cx->scratch, t, values, count, out);
}

/* Marks the missing rows NULL, and points them at the first stored row so that no loop need test for them. */
WIDE_LOOPS static status replace_missing(arena *scope, const row_ref **refs, vector *out) {
    const row_ref *wanted = *refs;
    size_t count = out->count;
    unsigned any_missing = 0;
    for (size_t i = 0; i < count; i++)
        any_missing |= wanted[i] == NO_ROW;
    if (!any_missing) return OK;
    row_ref *restrict present;
    uint8_t *restrict nulls;
    TRY(ALLOCATE(scope, present, count));
    TRY(ALLOCATE(scope, nulls, count));
    for (size_t i = 0; i < count; i++) {
        nulls[i] = wanted[i] == NO_ROW;
        present[i] = wanted[i] == NO_ROW ? 0 : wanted[i];
    }
    out->nulls = nulls;
    *refs = present;
    return OK;
}

static void gather_strings(const vector *const *parts, const row_ref *refs, size_t count, str *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = vector_str(parts[ref_batch(refs[i])], ref_row(refs[i]));
}

static void gather_nulls(const uint8_t *const *batches, const row_ref *refs, size_t count, uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++) {
        const uint8_t *nulls = batches[ref_batch(refs[i])];
        if (nulls) out[i] |= nulls[ref_row(refs[i])];
    }
}

static status gather_column(ctx *cx, const column_index *index, type t, const row_ref *refs, size_t count,
                            vector *out) {
    arena *scope = &cx->scratch;
    if (type_storage(t) == STORE_LIST) return gather_lists(cx, index, t, refs, count, out);
    size_t width = index->dictionary ? sizeof(uint32_t) : type_width(t);
    *out = (vector){.type = t,
                    .count = count,
                    .form = index->dictionary ? FORM_DICTIONARY : FORM_FLAT,
                    .dictionary = index->dictionary};
    TRY(allocated(out->data = arena_allocate(scope, count, width)));
    if (index->fields) TRY(ALLOCATE(scope, out->children, t.field_count));
    for (size_t i = 0; index->fields && i < t.field_count; i++)
        TRY(gather_column(cx, &index->fields[i], type_child(t, i), refs, count, &out->children[i]));
    TRY(replace_missing(scope, &refs, out));
    if (index->nulls) TRY(vector_allow_nulls(scope, out));
    for (size_t start = 0; start < count; start += ROWS_BETWEEN_CHECKS) {
        if (start > 0) TRY(check_interrupt(cx));
        size_t step = size_min(ROWS_BETWEEN_CHECKS, count - start);
        if (index->mixed_forms)
            gather_strings(index->parts, refs + start, step, (str *)out->data + start);
        else if (!index->fields)
            gather_data((char *)out->data + start * width, index->data, refs + start, step, width);
        if (index->nulls) gather_nulls(index->nulls, refs + start, step, out->nulls + start);
    }
    return OK;
}

status store_gather(ctx *cx, const row_store *store, size_t column, type t, const row_ref *refs, size_t count,
                    vector *out) {
    if (store->row_count == 0) return vector_new_null(&cx->scratch, t, count, out);
    return gather_column(cx, &store->columns[column], t, refs, count, out);
}

status store_gather_rows(ctx *cx, const row_store *store, size_t width, const row_ref *refs, size_t count, batch *out) {
    TRY(batch_new(&cx->scratch, width, count, out));
    for (size_t i = 0; i < width; i++)
        TRY(store_gather(cx, store, i, store->batches.items->columns[i].type, refs, count, &out->columns[i]));
    return OK;
}

__attribute__((always_inline)) static inline void scatter_fixed(char *restrict to, const char *from,
                                                                const uint32_t *places, size_t count, size_t width) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        char *place = to + places[i] * width;
        __builtin_prefetch(place + CACHE_LINE, 1);
        memcpy(place, from + i * width, width);
    }
}

KEEP_SCALAR static void scatter_data(char *to, const char *from, const uint32_t *places, size_t count, size_t width) {
    switch (width) {
    case 1: scatter_fixed(to, from, places, count, 1); break;
    case 2: scatter_fixed(to, from, places, count, 2); break;
    case 4: scatter_fixed(to, from, places, count, 4); break;
    case 8: scatter_fixed(to, from, places, count, 8); break;
    default: scatter_fixed(to, from, places, count, 16);
    }
}

static status scatter_by_gathering(ctx *cx, const row_store *store, size_t column, const uint32_t *places,
                                   vector *out) {
    row_ref *refs;
    TRY(ALLOCATE(&cx->scratch, refs, store->row_count));
    for (size_t i = 0; i < store->batches.count; i++)
        for (size_t row = 0; row < store->batches.items[i].count; row++)
            refs[*places++] = ref_make(i, row);
    return store_gather(cx, store, column, store->batches.items->columns[column].type, refs, store->row_count, out);
}

status store_scatter(ctx *cx, const row_store *store, size_t column, const uint32_t *places, vector *out) {
    const column_index *index = &store->columns[column];
    const vector *first = &store->batches.items->columns[column];
    if (type_is_nested(first->type) || index->mixed_forms) return scatter_by_gathering(cx, store, column, places, out);
    size_t width = index->dictionary ? sizeof(uint32_t) : type_width(first->type);
    *out = (vector){first->type, first->form, .count = store->row_count, .dictionary = index->dictionary};
    TRY(allocated(out->data = arena_allocate(&cx->scratch, out->count, width)));
    if (index->nulls) TRY(vector_allow_nulls(&cx->scratch, out));
    for (size_t i = 0; i < store->batches.count; places += store->batches.items[i++].count) {
        size_t count = store->batches.items[i].count;
        scatter_data(out->data, index->data[i], places, count, width);
        if (index->nulls && index->nulls[i])
            scatter_data((char *)out->nulls, (const char *)index->nulls[i], places, count, 1);
    }
    return OK;
}
