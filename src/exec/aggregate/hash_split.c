#include "exec/aggregate/hash_split.h"

#include "column/row_bytes.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static status hash_values(arena *scratch, const vector *flat, const int64_t **out) {
    if (type_has_order_code(flat->type)) return vector_order_codes(scratch, flat, out);
    int64_t *hashes;
    TRY(ALLOCATE(scratch, hashes, flat->count));
    const str *keys;
    TRY(value_bytes(scratch, flat, &keys));
    for (size_t i = 0; i < flat->count; i++)
        hashes[i] = (int64_t)XXH3_64bits(keys[i].data, keys[i].size);
    *out = hashes;
    return OK;
}

static status hash_by_dictionary(arena *scratch, const vector *column, const int64_t **out) {
    const dictionary *known = column->dictionary;
    const uint32_t *indices = column->data;
    const int64_t *by_entry;
    int64_t *restrict hashes;
    TRY(hash_values(scratch, &(vector){column->type, .count = known->count, .data = (void *)known->entries},
                    &by_entry));
    TRY(ALLOCATE(scratch, hashes, column->count));
    for (size_t i = 0, count = column->count; i < count; i++)
        hashes[i] = by_entry[indices[i]];
    *out = hashes;
    return OK;
}

/* Not the key table's own hash, or each part would crowd into one stretch of its table. */
static inline uint64_t mix(uint64_t word) {
    return (word ^ word >> 29) * 0xBF58476D1CE4E5B9U;
}

WIDE_LOOPS static status mix_column(arena *scratch, const vector *column, uint64_t *restrict hashes) {
    vector flat = *column;
    const int64_t *values;
    if (column->form == FORM_DICTIONARY && column->dictionary->count < column->count) {
        TRY(hash_by_dictionary(scratch, column, &values));
    } else {
        TRY(vector_flatten(scratch, column, &flat));
        TRY(hash_values(scratch, &flat, &values));
    }
    const uint8_t *nulls = flat.nulls;
    size_t count = flat.count;
    for (size_t i = 0; !nulls && i < count; i++)
        hashes[i] = mix(hashes[i] ^ (uint64_t)values[i]);
    for (size_t i = 0; nulls && i < count; i++)
        hashes[i] = mix(hashes[i] ^ ((uint64_t)values[i] & (nulls[i] - (uint64_t)1)));
    return OK;
}

status hash_rows(ctx *cx, const batch *keys, uint64_t **out) {
    TRY(NEW(&cx->scratch, *out, keys->count));
    for (size_t i = 0; i < keys->width; i++)
        TRY(mix_column(&cx->scratch, &keys->columns[i], *out));
    return OK;
}

unsigned choose_part_bits(size_t key_count) {
    enum { CACHED_KEYS = 1 << 14 };
    return (unsigned)size_min(MOST_PART_BITS, size_max(LEAST_PART_BITS, bit_width(key_count / CACHED_KEYS)));
}

status split_by_hash(ctx *cx, arena *scope, const batch *keys, unsigned part_bits, hash_split *out) {
    uint64_t *hashes;
    uint32_t next[1 << MOST_PART_BITS], *restrict starts, *restrict rows;
    size_t part_count = (size_t)1 << part_bits, count = keys->count, shift = 64 - part_bits;
    TRY(hash_rows(cx, keys, &hashes));
    TRY(NEW(scope, starts, part_count + 1));
    TRY(ALLOCATE(scope, rows, count));
    for (size_t i = 0; i < count; i++)
        starts[(hashes[i] >> shift) + 1]++;
    for (size_t part = 0; part < part_count; part++) {
        next[part] = starts[part];
        starts[part + 1] += starts[part];
    }
    for (size_t i = 0; i < count; i++)
        rows[next[hashes[i] >> shift]++] = (uint32_t)i;
    *out = (hash_split){rows, starts};
    return OK;
}
