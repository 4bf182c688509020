#include "function/aggregate/distinct_values.h"

#include "base/pacing.h"
#include "column/row_bytes.h"
#include "column/word_map.h"
#include "function/kernel.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct __attribute__((packed, aligned(4))) distinct_slot {
    uint64_t key;
    uint32_t place; /* the value's index plus 1; 0 in an empty slot */
} distinct_slot;

status keyed_source_of(const aggregation *in, const vector *values, keyed_source *out) {
    arena *scratch = &in->cx->scratch;
    const vector *flat = &out->values.flat;
    TRY(value_source_of(in, values, &out->values));
    out->keys_are_exact = type_has_order_code(flat->type);
    if (out->keys_are_exact) return vector_order_codes(scratch, flat, (const int64_t **)&out->keys);
    const str *bytes;
    uint64_t *hashes;
    TRY(value_bytes(scratch, flat, &bytes));
    TRY(ALLOCATE(scratch, hashes, flat->count));
    for (size_t row = 0; row < flat->count; row++)
        hashes[row] = XXH3_64bits(bytes[row].data, bytes[row].size);
    out->keys = hashes;
    return OK;
}

static size_t slot_count(const distinct_values *set) {
    return set->slots ? (size_t)1 << set->slot_bits : 0;
}

static inline distinct_slot *first_slot(const distinct_values *set, uint64_t key) {
    return set->slots + (mix_word(key) >> (64 - set->slot_bits));
}

static inline distinct_slot *next_slot(const distinct_values *set, const distinct_slot *slot) {
    return set->slots + ((size_t)(slot + 1 - set->slots) & (slot_count(set) - 1));
}

static void insert_slot(distinct_values *set, distinct_slot added) {
    distinct_slot *slot = first_slot(set, added.key);
    while (slot->place)
        slot = next_slot(set, slot);
    *slot = added;
}

static status insert_loaded_values(const aggregation *in, distinct_values *set, type t) {
    for (size_t start = 0; start < set->values.count; start += MAX_BATCH_ROWS) {
        arena_mark mark = arena_save(&in->cx->scratch);
        vector part;
        keyed_source loaded;
        TRY(value_list_slice(in->cx, &set->values, t, start, size_min(MAX_BATCH_ROWS, set->values.count - start),
                             &part));
        TRY(keyed_source_of(in, &part, &loaded));
        for (size_t i = 0; i < part.count; i++) {
            uint32_t place = (uint32_t)(start + i + 1);
            if (vector_is_null(&part, i))
                set->null_place = place;
            else
                insert_slot(set, (distinct_slot){loaded.keys[i], place});
        }
        arena_rewind(&in->cx->scratch, mark);
    }
    return OK;
}

/* The larger table is more than a quarter full, and at most half. */
static status grow_slots(const aggregation *in, distinct_values *set, type t) {
    distinct_values larger = *set;
    larger.slot_bits = bit_width(size_max(set->values.count, 2)) + 1;
    TRY(ALLOCATE(in->scope, larger.slots, (size_t)1 << larger.slot_bits));
    for (size_t i = 0; i < slot_count(&larger); i++) {
        TRY(check_interrupt_at(in->cx, i));
        larger.slots[i] = (distinct_slot){0};
    }
    if (!set->slots) TRY(insert_loaded_values(in, &larger, t));
    for (size_t i = 0; i < slot_count(set); i++) {
        TRY(check_interrupt_at(in->cx, i));
        if (set->slots[i].place) insert_slot(&larger, set->slots[i]);
    }
    *set = larger;
    return OK;
}

static status equals_member(ctx *cx, const distinct_values *set, size_t index, const vector *flat, size_t row,
                            bool *out) {
    if (type_storage(flat->type) == STORE_BYTES) {
        *out = str_equal(((const str *)set->values.values)[index], vector_str(flat, row));
        return OK;
    }
    datum member = value_list_at(&set->values, flat->type, index), value;
    TRY(vector_get(&cx->scratch, flat, row, &value));
    *out = datum_compare(flat->type, &member, &value) == 0;
    return OK;
}

static status add_null(const aggregation *in, distinct_values *set, const keyed_source *from, size_t row,
                       size_t *index) {
    if (!set->null_place) {
        TRY(value_list_append(in, &set->values, &from->values, row));
        set->null_place = (uint32_t)set->values.count;
    }
    *index = set->null_place - 1;
    return OK;
}

SPECIALISED status add_value(const aggregation *in, distinct_values *set, const keyed_source *from, size_t row,
                             size_t *index) {
    const vector *flat = &from->values.flat;
    if (4 * set->values.count >= 3 * slot_count(set)) TRY(grow_slots(in, set, flat->type));
    if (vector_is_null(flat, row)) return add_null(in, set, from, row, index);
    uint64_t key = from->keys[row];
    distinct_slot *slot = first_slot(set, key);
    for (; slot->place; slot = next_slot(set, slot)) {
        bool is_equal = slot->key == key;
        *index = slot->place - 1;
        if (is_equal && !from->keys_are_exact) TRY(equals_member(in->cx, set, *index, flat, row, &is_equal));
        if (is_equal) return OK;
    }
    *index = set->values.count;
    TRY(value_list_append(in, &set->values, &from->values, row));
    *slot = (distinct_slot){key, (uint32_t)set->values.count};
    return OK;
}

status distinct_values_add(const aggregation *in, distinct_values *set, const keyed_source *from, size_t row) {
    size_t index;
    return add_value(in, set, from, row, &index);
}

status distinct_values_add_rows(const aggregation *in, void *sets, size_t stride, const keyed_source *from,
                                const aggregate_rows *rows, size_t *restrict indices) {
    enum { ROWS_AHEAD = 16 };
    for (size_t row = 0, ahead = ROWS_AHEAD; row < rows->count; row++, ahead++) {
        if (ahead < rows->count && !is_skipped(rows, ahead)) {
            const distinct_values *coming = (void *)((char *)sets + group_of(rows, ahead) * stride);
            if (coming->slots) PREFETCH(first_slot(coming, from->keys[ahead]));
        }
        if (is_skipped(rows, row)) continue;
        TRY(add_value(in, (void *)((char *)sets + group_of(rows, row) * stride), from, row, &indices[row]));
    }
    return OK;
}
