#include "function/collection/element_set.h"

#include "base/pacing.h"
#include "column/key_table.h"
#include "column/word_map.h"
#include "value/format.h"

typedef struct element_slot {
    uint32_t generation, row;
} element_slot;

static status equality_codes(ctx *cx, const vector *flat, const int64_t **out) {
    if (type_has_order_code(flat->type)) return vector_order_codes(&cx->scratch, flat, out);
    key_table *table;
    uint32_t *ids;
    TRY(key_table_create(cx, &cx->scratch, &flat->type, 1, KEYS_PRIVATE, &table));
    TRY(ALLOCATE(&cx->scratch, ids, flat->count));
    for (size_t start = 0; start < flat->count; start += MAX_BATCH_ROWS) {
        vector part;
        if (start > 0) TRY(check_interrupt(cx));
        TRY(vector_slice(&cx->scratch, flat, start, size_min(MAX_BATCH_ROWS, flat->count - start), &part));
        TRY(key_table_add(cx, table, &part, part.count, ids + start));
    }
    return vector_as_int64(&cx->scratch, &(vector){.type = type_of(TYPE_INT), .count = flat->count, .data = ids}, out);
}

status element_set_create(ctx *cx, const vector *elements, element_set *out) {
    *out = (element_set){.scope = &cx->scratch, .nulls = elements->nulls};
    return equality_codes(cx, elements, &out->codes);
}

status element_set_reset(element_set *set, size_t count) {
    set->bits = bit_width(count) + 1;
    set->generation++;
    set->null_row = NO_ROW;
    if (set->capacity >> set->bits) return OK;
    set->capacity = (size_t)1 << set->bits;
    return NEW(set->scope, set->slots, set->capacity);
}

/* The slot that holds the value, or the empty one where it belongs. */
static element_slot *probe(const element_set *set, int64_t code) {
    size_t at = mix_word((uint64_t)code) >> (64 - set->bits), mask = ((size_t)1 << set->bits) - 1;
    while (set->slots[at].generation == set->generation && set->codes[set->slots[at].row] != code)
        at = (at + 1) & mask;
    return &set->slots[at];
}

uint32_t element_set_find(const element_set *set, uint32_t row) {
    if (set->nulls && set->nulls[row]) return set->null_row;
    const element_slot *slot = probe(set, set->codes[row]);
    return slot->generation == set->generation ? slot->row : NO_ROW;
}

uint32_t element_set_add(element_set *set, uint32_t row) {
    if (set->nulls && set->nulls[row]) {
        uint32_t earlier = set->null_row;
        if (earlier == NO_ROW) set->null_row = row;
        return earlier;
    }
    element_slot *slot = probe(set, set->codes[row]);
    if (slot->generation == set->generation) return slot->row;
    *slot = (element_slot){set->generation, row};
    return NO_ROW;
}

static uint32_t search_strings(const vector *elements, list_range range, str needle) {
    for (uint32_t at = range.start; at < range.start + range.count; at++)
        if (str_equal(((const str *)elements->data)[at], needle) && !vector_is_null(elements, at)) return at;
    return NO_ROW;
}

static uint32_t search_codes(const vector *elements, const int64_t *codes, list_range range, int64_t needle) {
    for (uint32_t at = range.start; at < range.start + range.count; at++)
        if (codes[at] == needle && !vector_is_null(elements, at)) return at;
    return NO_ROW;
}

static status comparable_codes(ctx *cx, const vector *elements, const vector *needles, const int64_t **element_codes,
                               const int64_t **needle_codes) {
    if (type_has_order_code(elements->type)) {
        TRY(equality_codes(cx, elements, element_codes));
        return equality_codes(cx, needles, needle_codes);
    }
    vector both;
    TRY(vectors_concatenate(cx, (vector[]){*elements, *needles}, 2, &both));
    TRY(equality_codes(cx, &both, element_codes));
    *needle_codes = *element_codes + elements->count;
    return OK;
}

status list_search(ctx *cx, const vector *list, const vector *needles, uint32_t **out) {
    vector searched = *list;
    const int64_t *element_codes = NULL, *needle_codes = NULL;
    bool are_strings = type_storage(needles->type) == STORE_BYTES;
    if (!are_strings) {
        TRY(list_trim(cx, list, &searched));
        TRY(comparable_codes(cx, searched.children, needles, &element_codes, &needle_codes));
    }
    TRY(ALLOCATE(&cx->scratch, *out, list->count));
    for (size_t row = 0; row < list->count; row++) {
        list_range range = vector_is_null(needles, row) ? (list_range){0} : list_at(&searched, row);
        uint32_t found = are_strings ? search_strings(searched.children, range, vector_str(needles, row))
                                     : search_codes(searched.children, element_codes, range, needle_codes[row]);
        (*out)[row] = found == NO_ROW ? NO_ROW : found - range.start + list_at(list, row).start;
    }
    return OK;
}

static status fail_repeated_key(const invocation *in, const vector *keys, size_t row) {
    datum key;
    TRY(vector_get(&in->cx->scratch, keys, row, &key));
    return fail(in->cx, ERR_DUPLICATED_MAP_KEY, in->call->at, "A map cannot have the key %s twice.",
                datum_sql(in->cx, keys->type, &key));
}

static void clear_zero_signs(vector *v) {
    for (size_t i = 0; i < v->type.field_count; i++)
        clear_zero_signs(&v->children[i]);
    for (size_t row = 0; v->type.id == TYPE_DOUBLE && row < v->count; row++)
        ((double *)v->data)[row] += 0.0;
    for (size_t row = 0; v->type.id == TYPE_FLOAT && row < v->count; row++)
        ((float *)v->data)[row] += 0.0F;
}

status drop_sign_of_zeros(ctx *cx, vector *values) {
    if (!type_contains(values->type, TYPE_FLOAT) && !type_contains(values->type, TYPE_DOUBLE)) return OK;
    TRY(vector_copy(&cx->scratch, values, values));
    clear_zero_signs(values);
    return OK;
}

status map_check_keys(const invocation *in, vector *map) {
    element_set seen;
    TRY(list_trim(in->cx, map, map));
    vector children[] = {map->children[0], map->children[1]}, *keys = &children[0];
    TRY(element_set_create(in->cx, keys, &seen));
    for (size_t row = 0; row < map->count; row++) {
        list_range range = list_at(map, row);
        TRY(element_set_reset(&seen, range.count));
        for (uint32_t at = range.start; at < range.start + range.count; at++) {
            TRY(check_interrupt_at(in->cx, at));
            if (vector_is_null(keys, at))
                return fail(in->cx, ERR_NULL_MAP_KEY, in->call->at, "A map's key cannot be NULL.");
            if (element_set_add(&seen, at) != NO_ROW) return fail_repeated_key(in, keys, at);
        }
    }
    TRY(drop_sign_of_zeros(in->cx, keys));
    return list_with_children(in->cx, map->type, map, children, map);
}
