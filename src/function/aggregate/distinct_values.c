#include "function/aggregate/distinct_values.h"

#include "base/pacing.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { SCANNED_VALUES = 8 };

status append_value(const aggregation *in, datum_list *list, type t, const datum *value) {
    if (list->count == MAX_ARRAY_ELEMENTS)
        return fail(in->cx, ERR_LIMIT_EXCEEDED, in->call->at, "%s cannot hold more than %d values for one group.",
                    in->call->function->name, MAX_ARRAY_ELEMENTS);
    datum copy;
    TRY(datum_copy(in->scope, t, value, &copy));
    return PUSH(in->scope, list, copy);
}

static status hash_value(arena *scratch, type t, const datum *value, uint64_t *out) {
    int64_t code = 0;
    str bytes = {(const char *)&code, sizeof code};
    if (!value->is_null && type_has_order_code(t)) {
        code = datum_order_code(t, value);
    } else if (!value->is_null && type_storage(t) == STORE_BYTES) {
        bytes = value->bytes;
    } else {
        text key = {.scope = scratch};
        datum_write_key(&key, t, value);
        TRY(text_finish(&key, &bytes));
    }
    *out = XXH3_64bits(bytes.data, bytes.size);
    return OK;
}

/* The slot that has the value, or else the empty one where it belongs. */
static status find_slot(arena *scratch, const distinct_values *set, type t, const datum *value, uint32_t **out) {
    uint64_t at;
    arena_mark mark = arena_save(scratch);
    TRY(hash_value(scratch, t, value, &at));
    arena_rewind(scratch, mark);
    for (;; at++) {
        *out = &set->slots[at & (set->slot_count - 1)];
        if (!**out || datum_compare(t, &set->values.items[**out - 1], value) == 0) return OK;
    }
}

static status grow_slots(const aggregation *in, distinct_values *set, type t) {
    set->slot_count = (size_t)2 << bit_width(set->values.count);
    TRY(NEW(in->scope, set->slots, set->slot_count));
    for (size_t i = 0; i < set->values.count; i++) {
        uint32_t *slot;
        TRY(check_interrupt_at(in->cx, i));
        TRY(find_slot(&in->cx->scratch, set, t, &set->values.items[i], &slot));
        *slot = (uint32_t)i + 1;
    }
    return OK;
}

status distinct_values_add(const aggregation *in, distinct_values *set, type t, const datum *value, size_t *index) {
    size_t count = set->values.count;
    if (count < SCANNED_VALUES) {
        for (*index = 0; *index < count; ++*index)
            if (datum_compare(t, &set->values.items[*index], value) == 0) return OK;
        return append_value(in, &set->values, t, value);
    }
    uint32_t *slot;
    if (2 * count >= set->slot_count) TRY(grow_slots(in, set, t));
    TRY(find_slot(&in->cx->scratch, set, t, value, &slot));
    if (!*slot) {
        TRY(append_value(in, &set->values, t, value));
        *slot = (uint32_t)set->values.count;
    }
    *index = *slot - 1;
    return OK;
}
