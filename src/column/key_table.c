/* key_table.c: turns key columns of any type into words or strings for word_map.
 * Method: each column is numbered on its own, so a dictionary is hashed once and not once a row.
 *         Two columns' ids then make one word, whose id pairs with the third column's, and so on.
 *         Where that would fill a large table at every step, each row is spelt as one string instead. */
#include "column/key_table.h"

#include "column/row_bytes.h"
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

typedef enum key_method { UNDECIDED, BY_COLUMN, BY_ROW } key_method;

struct key_table {
    key_column *columns;
    size_t width;
    word_map *whole; /* numbers whole keys: it is the last column's */
    _Atomic key_method method;
    bool shared;
    arena *arenas; /* for each worker */
};

status key_table_create(ctx *cx, arena *scope, const type *types, size_t width, key_sharing sharing, key_table **out) {
    key_table *table;
    TRY(NEW(scope, table, 1));
    table->width = width;
    table->method = width < 3 ? BY_COLUMN : UNDECIDED;
    table->shared = sharing == KEYS_SHARED;
    TRY(arena_children(scope, cx->settings->threads, &table->arenas));
    TRY(NEW(scope, table->columns, width));
    for (size_t i = 0; i < width; i++) {
        key_column *column = &table->columns[i];
        TRY(word_map_init(scope, &column->values, table->shared));
        if (i > 0) TRY(word_map_init(scope, &column->pairs, table->shared));
        table->whole = i > 0 ? &column->pairs : &column->values;
        if (type_storage(types[i]) == STORE_BYTES) TRY(NEW(scope, column->recent, cx->settings->threads));
    }
    *out = table;
    return OK;
}

void key_table_expect(key_table *table, size_t count) {
    table->whole->expected_count = count ? count + count / 8 + size_min(count, MAX_BATCH_ROWS) : 0;
}

size_t key_table_count(const key_table *table) {
    return table->whole ? table->whole->count : 1;
}

size_t key_table_bytes(const key_table *table) {
    size_t total = 0;
    for (size_t i = 0; i < table->width; i++)
        total += word_map_bytes(&table->columns[i].values) + word_map_bytes(&table->columns[i].pairs);
    return total;
}

static status resolve_values(ctx *cx, word_map *map, const vector *values, bool add, uint32_t *ids) {
    vector flat;
    TRY(vector_flatten(&cx->scratch, values, &flat));
    map_keys keys = {.nulls = flat.nulls, .count = flat.count};
    if (type_has_order_code(flat.type)) {
        const int64_t *codes;
        TRY(vector_order_codes(&cx->scratch, &flat, &codes));
        keys.words = (const uint64_t *)codes;
    } else {
        TRY(value_bytes(&cx->scratch, &flat, &keys.strings));
    }
    return word_map_resolve(cx, map, keys, add, ids);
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

/* True if some row gets NO_ROW, the only id with its top bit set. */
KEEP_SCALAR static bool take_entry_ids(const uint32_t *entry_ids, const uint32_t *indices, size_t count,
                                       uint32_t *restrict ids) {
    uint32_t all_bits = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        all_bits |= ids[i] = entry_ids[indices[i]];
    return all_bits > INT32_MAX;
}

static status resolve_dictionary(ctx *cx, key_table *table, key_column *column, const vector *values, bool add,
                                 uint32_t *ids) {
    uint32_t *entry_ids;
    TRY(map_dictionary(cx, table, column, values->dictionary, add, &entry_ids));
    const uint32_t *indices = values->data;
    size_t count = values->count;
    bool any_unknown = take_entry_ids(entry_ids, indices, count, ids);
    if (!(add && any_unknown) && !values->nulls) return OK;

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
    TRY(resolve_values(cx, &column->values, &rest, add, pending_ids));
    for (size_t i = 0; i < pending_count; i++) {
        ids[pending[i]] = pending_ids[i];
        if (!vector_is_null(&rest, i)) entry_ids[indices[pending[i]]] = pending_ids[i];
    }
    return OK;
}

static status resolve_column(ctx *cx, key_table *table, size_t index, const vector *values, bool add, uint32_t *ids) {
    key_column *column = &table->columns[index];
    if (values->form == FORM_DICTIONARY) return resolve_dictionary(cx, table, column, values, add, ids);
    return resolve_values(cx, &column->values, values, add, ids);
}

WIDE_LOOPS static void pair_up(const uint32_t *high, const uint32_t *low, size_t count, uint64_t *restrict pairs) {
    for (size_t row = 0; row < count; row++)
        pairs[row] = (uint64_t)high[row] << 32 | low[row];
}

static status resolve_by_column(ctx *cx, key_table *table, const vector *keys, size_t count, bool add, uint32_t *ids) {
    TRY(resolve_column(cx, table, 0, &keys[0], add, ids));
    for (size_t i = 1; i < table->width; i++) {
        uint32_t *column_ids;
        uint64_t *pairs;
        TRY(ALLOCATE(&cx->scratch, column_ids, count));
        TRY(ALLOCATE(&cx->scratch, pairs, count));
        TRY(resolve_column(cx, table, i, &keys[i], add, column_ids));
        pair_up(ids, column_ids, count, pairs);
        TRY(word_map_resolve(cx, &table->columns[i].pairs, (map_keys){.words = pairs, .count = count}, add, ids));
    }
    return OK;
}

static status resolve_by_row(ctx *cx, key_table *table, const vector *keys, size_t count, bool add, uint32_t *ids) {
    map_keys rows = {.count = count};
    TRY(whole_row_bytes(&cx->scratch, &(batch){count, table->width, (vector *)keys}, &rows.strings));
    return word_map_resolve(cx, table->whole, rows, add, ids);
}

/* While repeats are rare, n rows drawn from k keys have about n * n / 2k of them. */
double estimate_key_count(size_t rows, size_t distinct) {
    if (2 * distinct <= rows) return (double)distinct;
    return (double)rows * (double)rows / (double)(2 * (rows - distinct) + 1);
}

static status estimate_values(ctx *cx, const vector *values, size_t count, double *out) {
    enum { SAMPLE_ROWS = 256 };
    uint32_t ids[SAMPLE_ROWS];
    word_map *seen;
    vector sample;
    TRY(NEW(&cx->scratch, seen, 1));
    TRY(word_map_init(&cx->scratch, seen, false));
    TRY(vector_slice(&cx->scratch, values, 0, size_min(SAMPLE_ROWS, count), &sample));
    TRY(resolve_values(cx, seen, &sample, true, ids));
    *out = estimate_key_count(sample.count, seen->count);
    return OK;
}

/* Goes by the first rows, and by the combinations of values that all columns but the last would make. */
static status choose_method(ctx *cx, key_table *table, const vector *keys, size_t count) {
    enum { MOST_COMBINATIONS = 1 << 20 };
    double combinations = 1, values;
    for (size_t i = 0; i + 1 < table->width && combinations <= MOST_COMBINATIONS; i++) {
        TRY(estimate_values(cx, &keys[i], count, &values));
        combinations *= values;
    }
    key_method undecided = UNDECIDED;
    atomic_compare_exchange_strong(&table->method, &undecided, combinations > MOST_COMBINATIONS ? BY_ROW : BY_COLUMN);
    return OK;
}

static status resolve(ctx *cx, key_table *table, const vector *keys, size_t count, bool add, uint32_t *ids) {
    if (table->width == 0 || count == 0) {
        memset(ids, 0, count * sizeof *ids);
        return OK;
    }
    arena_mark mark = arena_save(&cx->scratch);
    if (table->method == UNDECIDED) TRY(choose_method(cx, table, keys, count));
    TRY((table->method == BY_ROW ? resolve_by_row : resolve_by_column)(cx, table, keys, count, add, ids));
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
    for (size_t row = 0, next = known; next < known + added; row++) {
        rows[next - known] = (uint32_t)row;
        next = size_max(next, ids[row] + (size_t)1);
    }
    return OK;
}
