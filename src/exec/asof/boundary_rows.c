/* boundary_rows.c: one pass finds where each key's row is, and a second fetches those rows. */
#include "column/key_table.h"
#include "exec/asof/asof_spill.h"

#include <stdlib.h>

typedef struct leader {
    int64_t code; /* of its time; or, for a type that has none, `bytes` */
    str bytes;
    uint64_t place; /* a chunk's number above a row's, plus 1; 0 for none */
} leader;

typedef struct boundary_search {
    const boundary_rule *rule;
    arena *scope;
    key_table *keys;
    LIST(leader) leaders;
} boundary_search;

static status number_keys(ctx *cx, boundary_search *search, const batch *rows, uint32_t **ids) {
    batch keys;
    TRY(select_keys(cx, rows, search->rule->keys, &keys));
    if (!search->keys) {
        type *types;
        TRY(ALLOCATE(&cx->scratch, types, keys.width));
        for (size_t i = 0; i < keys.width; i++)
            types[i] = keys.columns[i].type;
        TRY(key_table_create(cx, search->scope, types, keys.width, KEYS_PRIVATE, &search->keys));
    }
    TRY(ALLOCATE(&cx->scratch, *ids, rows->count));
    TRY(key_table_add(cx, search->keys, keys.columns, rows->count, *ids));
    while (search->leaders.count < key_table_count(search->keys))
        TRY(PUSH(search->scope, &search->leaders, (leader){0}));
    return OK;
}

static status survey_chunk(ctx *cx, boundary_search *search, chunk source, size_t index) {
    batch rows;
    uint32_t *ids;
    const int64_t *codes = NULL;
    TRY(chunk_read(cx, source, &rows));
    TRY(number_keys(cx, search, &rows, &ids));
    const vector *times = &rows.columns[search->rule->time_column];
    if (type_has_order_code(times->type)) TRY(vector_order_codes(&cx->scratch, times, &codes));
    for (size_t row = 0; row < rows.count; row++) {
        if (vector_is_null(times, row)) continue;
        leader *best = &search->leaders.items[ids[row]];
        str bytes = {0};
        if (!codes) TRY(vector_row_key(&cx->scratch, times, row, &bytes));
        bool is_earlier = codes ? codes[row] < best->code : str_compare(bytes, best->bytes) < 0;
        if (best->place && is_earlier != search->rule->forward) continue;
        best->place = (index << BATCH_ROW_BITS | row) + 1;
        if (codes) best->code = codes[row];
        if (!codes) TRY(str_copy(search->scope, bytes, &best->bytes));
    }
    return check_interrupt(cx);
}

static int compare_places(const void *a, const void *b) {
    uint64_t first = ((const leader *)a)->place, second = ((const leader *)b)->place;
    return (first > second) - (first < second);
}

static status fetch_leaders(ctx *cx, const boundary_search *search, const pile *rows, batch_list *out) {
    const leader *next = search->leaders.items, *end = next + search->leaders.count;
    keeper holder = {search->scope};
    qsort(search->leaders.items, search->leaders.count, sizeof(leader), compare_places);
    while (next < end && !next->place)
        next++;
    while (next < end) {
        arena_mark mark = arena_save(&cx->scratch);
        size_t index = (next->place - 1) >> BATCH_ROW_BITS, count = 0;
        uint32_t picks[MAX_BATCH_ROWS];
        for (; next < end && (next->place - 1) >> BATCH_ROW_BITS == index; next++)
            picks[count++] = (next->place - 1) % MAX_BATCH_ROWS;
        batch found;
        TRY(chunk_read(cx, rows->chunks.items[index], &found));
        TRY(batch_take(&cx->scratch, &found, picks, count, &found));
        TRY(batch_keep(&holder, &found, &found));
        TRY(PUSH(search->scope, out, found));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

/* They come a few to a batch, and leave in full ones. */
static status write_leaders(ctx *cx, arena *scope, spill_file *file, batch_list found, pile *out) {
    row_store store;
    row_ref refs[MAX_BATCH_ROWS];
    TRY(store_create(cx, &cx->scratch, found, &store));
    for (size_t i = 0, count = 0; i < found.count; i++) {
        for (size_t row = 0; row < found.items[i].count; row++) {
            refs[count++] = ref_make(i, row);
            if (count < cx->settings->batch_rows && out->row_count + count < store.row_count) continue;
            batch rows;
            TRY(store_gather_rows(cx, &store, found.items->width, refs, count, &rows));
            TRY(pile_write(cx, scope, out, file, &rows));
            count = 0;
        }
    }
    return OK;
}

status find_boundary_rows(ctx *cx, arena *scope, const boundary_rule *rule, const pile *rows, pile *out) {
    *out = (pile){0};
    if (rows->row_count == 0) return OK;
    arena_mark start = arena_save(&cx->scratch);
    boundary_search search = {rule};
    batch_list found = {0};
    TRY(arena_children(&cx->scratch, 1, &search.scope));
    for (size_t i = 0; i < rows->chunks.count; i++) {
        arena_mark mark = arena_save(&cx->scratch);
        TRY(survey_chunk(cx, &search, rows->chunks.items[i], i));
        arena_rewind(&cx->scratch, mark);
    }
    TRY(fetch_leaders(cx, &search, rows, &found));
    TRY(write_leaders(cx, scope, rule->file, found, out));
    arena_rewind(&cx->scratch, start);
    return OK;
}
