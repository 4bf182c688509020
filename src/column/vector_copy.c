/* vector_copy.c: makes vectors independent of the memory that they arrived in. */
#include "column/vector.h"

static void *copy_bytes(arena *scope, const void *from, size_t count, size_t width) {
    void *to = arena_allocate(scope, count, width);
    if (to && count && width) memcpy(to, from, count * width);
    return to;
}

static status copy_nulls(arena *scope, vector *v) {
    if (v->nulls && !memchr(v->nulls, 1, v->count)) v->nulls = NULL;
    return v->nulls ? allocated(v->nulls = copy_bytes(scope, v->nulls, v->count, 1)) : OK;
}

WIDE_LOOPS bool strings_lie_end_to_end(const str *strings, const uint8_t *nulls, size_t count) {
    size_t gaps = 0;
    for (size_t i = 1; i < count; i++)
        gaps |= (uintptr_t)strings[i].data - (uintptr_t)strings[i - 1].data - strings[i - 1].size;
    for (size_t i = 0; nulls && i < count; i++)
        gaps |= strings[i].size & -(size_t)nulls[i];
    return gaps == 0;
}

/* From a size of `half` up to twice that. */
static inline void copy_in_halves(char *to, str from, size_t half) {
    memcpy(to, from.data, half);
    memcpy(to + from.size - half, from.data + from.size - half, half);
}

/* Most are too short to be worth a call. */
static inline void copy_string(char *to, str from) {
    if (from.size > 32)
        memcpy(to, from.data, from.size);
    else if (from.size >= 16)
        copy_in_halves(to, from, 16);
    else if (from.size >= 8)
        copy_in_halves(to, from, 8);
    else if (from.size >= 4)
        copy_in_halves(to, from, 4);
    else
        for (size_t i = 0; i < from.size; i++)
            to[i] = from.data[i];
}

WIDE_LOOPS static status copy_string_contents(arena *scope, str *strings, const uint8_t *nulls, size_t count) {
    size_t total = 0;
    for (size_t i = 0; nulls && i < count; i++)
        strings[i].size &= nulls[i] - (size_t)1;
    for (size_t i = 0; i < count; i++)
        total += strings[i].size;
    char *next;
    TRY(ALLOCATE(scope, next, total));
    bool moves_at_once = total > 0 && strings_lie_end_to_end(strings, NULL, count);
    if (moves_at_once) memcpy(next, strings->data, total);
    for (size_t i = 0; i < count; i++) {
        if (!moves_at_once) {
            __builtin_prefetch(strings[size_min(i + PREFETCH_ROWS / 2, count - 1)].data);
            copy_string(next, strings[i]);
        }
        strings[i].data = next;
        next += strings[i].size;
    }
    return OK;
}

/* Packs the ranges of `list`, and gives the child rows that they covered. */
static status pack_ranges(arena *temporary, vector *list, uint32_t **rows, size_t *total) {
    list_range *ranges = list->data;
    *total = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (vector_is_null(list, i)) ranges[i].count = 0;
        *total += ranges[i].count;
    }
    if (*total >= NO_ROW) return ERR_LIMIT_EXCEEDED;
    TRY(ALLOCATE(temporary, *rows, *total));
    uint32_t next = 0;
    for (size_t i = 0; i < list->count; i++) {
        for (uint32_t j = 0; j < ranges[i].count; j++)
            (*rows)[next + j] = ranges[i].start + j;
        ranges[i].start = next;
        next += ranges[i].count;
    }
    return OK;
}

static status copy_vector(arena *scope, arena *temporary, const vector *in, vector *out) {
    vector copy;
    TRY(vector_flatten(temporary, in, &copy));
    copy.stable = false;
    TRY(allocated(copy.data = copy_bytes(scope, copy.data, copy.count, type_width(copy.type))));
    TRY(copy_nulls(scope, &copy));
    storage layout = type_storage(copy.type);
    if (layout == STORE_BYTES) TRY(copy_string_contents(scope, copy.data, copy.nulls, copy.count));
    if (type_is_nested(copy.type)) {
        const vector *children = copy.children;
        uint32_t *rows = NULL;
        size_t total = 0;
        if (layout == STORE_LIST) TRY(pack_ranges(temporary, &copy, &rows, &total));
        TRY(NEW(scope, copy.children, copy.type.field_count));
        for (size_t i = 0; i < copy.type.field_count; i++) {
            vector child = children[i];
            if (rows) TRY(vector_take(temporary, &child, rows, total, &child));
            TRY(copy_vector(scope, temporary, &child, &copy.children[i]));
        }
    }
    *out = copy;
    return OK;
}

status vector_copy(arena *scope, const vector *in, vector *out) {
    arena temporary = {.budget = scope->budget};
    status outcome = copy_vector(scope, &temporary, in, out);
    arena_free(&temporary);
    return outcome;
}

static status keep_dictionary(keeper *holder, const dictionary *original, const dictionary **out) {
    enum { RECENT_DICTIONARIES = 256 };
    size_t known = holder->dictionaries.count;
    for (size_t age = 1; age <= size_min(known, RECENT_DICTIONARIES); age++) {
        *out = holder->dictionaries.items[known - age];
        if ((*out)->serial == original->serial) return OK;
    }
    dictionary *copy;
    TRY(NEW(holder->scope, copy, 1));
    str *entries = copy_bytes(holder->scope, original->entries, original->count, sizeof(str));
    TRY(allocated(entries));
    TRY(copy_string_contents(holder->scope, entries, NULL, original->count));
    *copy = (dictionary){.serial = original->serial, .count = original->count, .entries = entries};
    *out = copy;
    return PUSH(holder->scope, &holder->dictionaries, copy);
}

status vector_keep(keeper *holder, const vector *in, vector *out) {
    /* A nested vector's `children` array may be in scratch memory even when its buffers are not. */
    if (in->stable && in->form != FORM_CONSTANT && !type_is_nested(in->type)) {
        *out = *in;
        return OK;
    }
    if (in->form != FORM_DICTIONARY) return vector_copy(holder->scope, in, out);
    vector copy = *in;
    TRY(allocated(copy.data = copy_bytes(holder->scope, in->data, in->count, sizeof(uint32_t))));
    TRY(copy_nulls(holder->scope, &copy));
    if (!in->dictionary->stable) TRY(keep_dictionary(holder, in->dictionary, &copy.dictionary));
    *out = copy;
    return OK;
}

status batch_keep(keeper *holder, const batch *in, batch *out) {
    batch kept;
    TRY(batch_new(holder->scope, in->width, in->count, &kept));
    for (size_t i = 0; i < in->width; i++)
        TRY(vector_keep(holder, &in->columns[i], &kept.columns[i]));
    *out = kept;
    return OK;
}
