/* key_table.c: turns key columns of any type into words or strings for word_map.
 * Method: each column is numbered on its own, so a dictionary is hashed once and not once a row.
 *         Two columns' ids then make one word, whose id pairs with the third column's, and so on. */
#include "column/key_table.h"

#include "column/word_map.h"

/* The ids of one dictionary's entries. In a private table they are filled in as rows use them. */
typedef struct dictionary_ids {
    uint64_t serial;
    uint32_t *ids;
    size_t capacity;
    bool for_adding;
} dictionary_ids;

typedef struct key_column {
    word_map values;
    word_map pairs;         /* of the earlier columns' id with this column's */
    dictionary_ids *recent; /* for each worker */
} key_column;

struct key_table {
    key_column *columns;
    size_t width;
    bool shared;
    arena *arenas; /* for each worker */
};

status key_table_create(ctx *cx, arena *scope, const type *types, size_t width, key_sharing sharing, key_table **out) {
    key_table *table;
    TRY(NEW(scope, table, 1));
    table->width = width;
    table->shared = sharing == KEYS_SHARED;
    TRY(arena_children(scope, cx->settings->threads, &table->arenas));
    TRY(NEW(scope, table->columns, width));
    for (size_t i = 0; i < width; i++) {
        key_column *column = &table->columns[i];
        TRY(word_map_init(scope, &column->values, table->shared));
        if (i > 0) TRY(word_map_init(scope, &column->pairs, table->shared));
        if (type_storage(types[i]) == STORE_BYTES) TRY(NEW(scope, column->recent, cx->settings->threads));
    }
    *out = table;
    return OK;
}

status key_table_reserve(ctx *cx, key_table *table, size_t count) {
    key_column *last = &table->columns[table->width - 1];
    return word_map_reserve(cx, table->width == 1 ? &last->values : &last->pairs, count);
}

size_t key_table_count(const key_table *table) {
    if (table->width == 0) return 1;
    const key_column *last = &table->columns[table->width - 1];
    return table->width == 1 ? last->values.count : last->pairs.count;
}

size_t key_table_bytes(const key_table *table) {
    size_t total = 0;
    for (size_t i = 0; i < table->width; i++)
        total += word_map_bytes(&table->columns[i].values) + word_map_bytes(&table->columns[i].pairs);
    return total;
}

/* Without the bytes that only repeat its sign, a number is nearly always short enough for the table's quick path. */
static str significant_bytes(const int128 *number) {
    uint128 magnitude = (uint128)(*number < 0 ? ~*number : *number);
    uint64_t high = (uint64_t)(magnitude >> 64);
    unsigned bits = high ? 64 + bit_width(high) : bit_width((uint64_t)magnitude);
    return (str){(const char *)number, bits / 8 + 1};
}

status key_bytes(arena *scope, const vector *flat, const str **out) {
    *out = flat->data;
    storage layout = type_storage(flat->type);
    if (layout == STORE_BYTES) return OK;
    str *strings;
    TRY(ALLOCATE(scope, strings, flat->count));
    for (size_t row = 0; row < flat->count; row++) {
        if (layout == STORE_INT128)
            strings[row] = significant_bytes((const int128 *)flat->data + row);
        else
            TRY(vector_row_key(scope, flat, row, &strings[row]));
    }
    *out = strings;
    return OK;
}

static status resolve_values(ctx *cx, key_column *column, const vector *values, bool add, uint32_t *ids) {
    vector flat;
    TRY(vector_flatten(&cx->scratch, values, &flat));
    map_keys keys = {.nulls = flat.nulls, .count = flat.count};
    if (type_has_order_code(flat.type)) {
        const int64_t *codes;
        TRY(vector_order_codes(&cx->scratch, &flat, &codes));
        keys.words = (const uint64_t *)codes;
    } else {
        TRY(key_bytes(&cx->scratch, &flat, &keys.strings));
    }
    return word_map_resolve(cx, &column->values, keys, add, ids);
}

static status map_dictionary(ctx *cx, key_table *table, key_column *column, const dictionary *entries, bool add,
                             uint32_t **out) {
    dictionary_ids *recent = &column->recent[cx->worker];
    if (recent->serial != entries->serial || recent->for_adding != add) {
        recent->serial = 0;
        if (recent->capacity < entries->count) {
            TRY(ALLOCATE(&table->arenas[cx->worker], recent->ids, 2 * entries->count));
            recent->capacity = 2 * entries->count;
        }
        for (size_t start = 0; start < entries->count; start += MAX_BATCH_ROWS) {
            map_keys keys = {.strings = entries->entries + start,
                             .count = size_min(MAX_BATCH_ROWS, entries->count - start)};
            TRY(word_map_resolve(cx, &column->values, keys, add && table->shared, recent->ids + start));
        }
        recent->serial = entries->serial;
        recent->for_adding = add;
    }
    *out = recent->ids;
    return OK;
}

static status resolve_dictionary(ctx *cx, key_table *table, key_column *column, const vector *values, bool add,
                                 uint32_t *ids) {
    uint32_t *entry_ids;
    TRY(map_dictionary(cx, table, column, values->dictionary, add, &entry_ids));
    const uint32_t *indices = values->data;
    size_t count = values->count;
    for (size_t i = 0; i < count; i++)
        ids[i] = entry_ids[indices[i]];
    if (!add && !values->nulls) return OK;

    /* NULLs, and entries that a private table has yet to meet, go the long way. */
    uint32_t *pending, *pending_ids;
    size_t pending_count = 0;
    TRY(ALLOCATE(&cx->scratch, pending, count));
    for (size_t i = 0; i < count; i++)
        if ((add && ids[i] == NO_ROW) || vector_is_null(values, i)) pending[pending_count++] = (uint32_t)i;
    if (pending_count == 0) return OK;
    vector rest;
    TRY(vector_take(&cx->scratch, values, pending, pending_count, &rest));
    TRY(ALLOCATE(&cx->scratch, pending_ids, pending_count));
    TRY(resolve_values(cx, column, &rest, add, pending_ids));
    for (size_t i = 0; i < pending_count; i++) {
        ids[pending[i]] = pending_ids[i];
        if (!vector_is_null(&rest, i)) entry_ids[indices[pending[i]]] = pending_ids[i];
    }
    return OK;
}

static status resolve_column(ctx *cx, key_table *table, size_t index, const vector *values, bool add, uint32_t *ids) {
    key_column *column = &table->columns[index];
    if (values->form == FORM_DICTIONARY) return resolve_dictionary(cx, table, column, values, add, ids);
    return resolve_values(cx, column, values, add, ids);
}

static status resolve(ctx *cx, key_table *table, const vector *keys, size_t count, bool add, uint32_t *ids) {
    if (table->width == 0) {
        memset(ids, 0, count * sizeof *ids);
        return OK;
    }
    arena_mark mark = arena_save(&cx->scratch);
    TRY(resolve_column(cx, table, 0, &keys[0], add, ids));
    for (size_t i = 1; i < table->width; i++) {
        uint32_t *column_ids;
        uint64_t *pairs;
        TRY(ALLOCATE(&cx->scratch, column_ids, count));
        TRY(ALLOCATE(&cx->scratch, pairs, count));
        TRY(resolve_column(cx, table, i, &keys[i], add, column_ids));
        for (size_t row = 0; row < count; row++)
            pairs[row] = (uint64_t)ids[row] << 32 | column_ids[row];
        TRY(word_map_resolve(cx, &table->columns[i].pairs, (map_keys){.words = pairs, .count = count}, add, ids));
    }
    arena_rewind(&cx->scratch, mark);
    return OK;
}

status key_table_add(ctx *cx, key_table *table, const vector *keys, size_t count, uint32_t *ids) {
    return resolve(cx, table, keys, count, true, ids);
}

status key_table_find(ctx *cx, key_table *table, const vector *keys, size_t count, uint32_t *ids) {
    return resolve(cx, table, keys, count, false, ids);
}

/* A private key table numbers keys as they first appear, so a row is the first of its key when it has the next id. */
status find_first_rows(ctx *cx, const uint32_t *ids, size_t known, size_t added, uint32_t **out) {
    TRY(ALLOCATE(&cx->scratch, *out, added));
    uint32_t *rows = *out;
    for (size_t row = 0, found = 0; found < added; row++) {
        rows[found] = (uint32_t)row;
        found += ids[row] == known + found;
    }
    return OK;
}
