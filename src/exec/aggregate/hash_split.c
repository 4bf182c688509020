#include "exec/aggregate/hash_split.h"

#include "column/key_table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static status hash_values(arena *scratch, const vector *flat, const int64_t **out) {
    if (type_has_order_code(flat->type)) return vector_order_codes(scratch, flat, out);
    int64_t *hashes;
    TRY(ALLOCATE(scratch, hashes, flat->count));
    const str *keys;
    TRY(key_bytes(scratch, flat, &keys));
    for (size_t i = 0; i < flat->count; i++)
        hashes[i] = (int64_t)XXH3_64bits(keys[i].data, keys[i].size);
    *out = hashes;
    return OK;
}

/* Not the key table's own hash, or each part would crowd into one stretch of its table. */
static status mix_column(arena *scratch, const vector *column, uint64_t *restrict hashes) {
    vector flat;
    const int64_t *values;
    TRY(vector_flatten(scratch, column, &flat));
    TRY(hash_values(scratch, &flat, &values));
    for (size_t i = 0; i < flat.count; i++) {
        uint64_t mixed = hashes[i] ^ (flat.nulls && flat.nulls[i] ? 0 : (uint64_t)values[i]);
        hashes[i] = (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9U;
    }
    return OK;
}

static size_t part_of(uint64_t hash) {
    return hash >> (64 - HASH_PART_BITS);
}

status hash_rows(ctx *cx, const batch *keys, uint64_t **out) {
    TRY(NEW(&cx->scratch, *out, keys->count));
    for (size_t i = 0; i < keys->width; i++)
        TRY(mix_column(&cx->scratch, &keys->columns[i], *out));
    return OK;
}

status split_by_hash(ctx *cx, arena *scope, const batch *keys, hash_split *out) {
    uint64_t *hashes;
    TRY(hash_rows(cx, keys, &hashes));
    *out = (hash_split){0};
    for (size_t i = 0; i < keys->count; i++)
        out->starts[part_of(hashes[i]) + 1]++;
    uint32_t next[HASH_PARTS];
    for (size_t part = 0; part < HASH_PARTS; part++) {
        next[part] = out->starts[part];
        out->starts[part + 1] += out->starts[part];
    }
    TRY(ALLOCATE(scope, out->rows, keys->count));
    for (size_t i = 0; i < keys->count; i++)
        out->rows[next[part_of(hashes[i])]++] = (uint32_t)i;
    return OK;
}
