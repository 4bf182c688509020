#include "column/vector.h"

WIDE_LOOPS size_t count_flags(const uint8_t *flags, size_t count) {
    uint32_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += flags[i];
    return total;
}

size_t find_flagged(const uint8_t *flags, size_t count, bool wanted, uint32_t *restrict rows) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        rows[found] = (uint32_t)i;
        found += (flags[i] != 0) == wanted;
    }
    return found;
}

status vector_new(arena *scope, type t, size_t count, vector *out) {
    storage layout = type_storage(t);
    bool holds_references = layout == STORE_BYTES || layout == STORE_LIST;
    vector made = {.type = t, .count = count};
    made.data = (holds_references ? arena_new : arena_allocate)(scope, count, type_width(t));
    TRY(allocated(made.data));
    if (type_is_nested(t)) TRY(NEW(scope, made.children, t.field_count));
    for (size_t i = 0; i < t.field_count; i++)
        TRY(vector_new(scope, type_child(t, i), layout == STORE_STRUCT ? count : 0, &made.children[i]));
    *out = made;
    return OK;
}

status vector_allow_nulls(arena *scope, vector *v) {
    return v->nulls ? OK : NEW(scope, v->nulls, v->count);
}

static status set_only_row_null(arena *scope, vector *v) {
    TRY(vector_allow_nulls(scope, v));
    v->nulls[0] = 1;
    memset(v->data, 0, type_width(v->type));
    for (size_t i = 0; v->type.id == TYPE_STRUCT && i < v->type.field_count; i++)
        TRY(set_only_row_null(scope, &v->children[i]));
    return OK;
}

status vector_new_null(arena *scope, type t, size_t count, vector *out) {
    TRY(vector_new(scope, t, 1, out));
    TRY(set_only_row_null(scope, out));
    out->form = FORM_CONSTANT;
    out->count = count;
    return OK;
}

static size_t row_width(const vector *v) {
    return v->form == FORM_DICTIONARY ? sizeof(uint32_t) : type_width(v->type);
}

/* Inlined for each width, so that the copy is one move. */
__attribute__((always_inline)) static inline void take_fixed(char *restrict to, const char *from, const uint32_t *rows,
                                                             size_t count, size_t width) {
    enum { STRIDE = 4, AHEAD = 192 };
    size_t i = 0;
    for (size_t first = 0; first < AHEAD && first < count; first += STRIDE)
        __builtin_prefetch(from + rows[first] * width);
    for (; i + AHEAD + STRIDE <= count; i += STRIDE) {
        __builtin_prefetch(from + rows[i + AHEAD] * width);
        for (size_t next = i; next < i + STRIDE; next++)
            memcpy(to + next * width, from + rows[next] * width, width);
    }
    for (; i < count; i++)
        memcpy(to + i * width, from + rows[i] * width, width);
}

KEEP_SCALAR static void *take_data(arena *scope, const void *from, const uint32_t *rows, size_t count, size_t width) {
    char *to = arena_allocate(scope, count, width);
    switch (to ? width : 0) {
    case 1: take_fixed(to, from, rows, count, 1); break;
    case 2: take_fixed(to, from, rows, count, 2); break;
    case 4: take_fixed(to, from, rows, count, 4); break;
    case 8: take_fixed(to, from, rows, count, 8); break;
    case 16: take_fixed(to, from, rows, count, 16); break;
    default: break;
    }
    return to;
}

status vector_take(arena *scope, const vector *in, const uint32_t *rows, size_t count, vector *out) {
    vector taken = *in;
    taken.count = count;
    if (in->form != FORM_CONSTANT) {
        taken.stable = false;
        TRY(allocated(taken.data = take_data(scope, in->data, rows, count, row_width(in))));
        if (in->nulls) TRY(allocated(taken.nulls = take_data(scope, in->nulls, rows, count, 1)));
        if (in->type.id == TYPE_STRUCT) {
            TRY(NEW(scope, taken.children, in->type.field_count));
            for (size_t i = 0; i < in->type.field_count; i++)
                TRY(vector_take(scope, &in->children[i], rows, count, &taken.children[i]));
        }
    }
    *out = taken;
    return OK;
}

WIDE_LOOPS status vector_take_or_null(arena *scope, const vector *in, const uint32_t *rows, size_t count, vector *out) {
    size_t missing = 0;
    for (size_t i = 0; i < count; i++)
        missing += rows[i] == NO_ROW;
    if (missing == 0) return vector_take(scope, in, rows, count, out);
    if (missing == count) return vector_new_null(scope, in->type, count, out);
    uint32_t *present;
    TRY(ALLOCATE(scope, present, count));
    for (size_t i = 0; i < count; i++)
        present[i] = rows[i] == NO_ROW ? 0 : rows[i];
    TRY(vector_take(scope, in, present, count, out));
    if (out->form == FORM_CONSTANT) TRY(vector_flatten(scope, out, out));
    TRY(vector_allow_nulls(scope, out));
    uint8_t *restrict nulls = out->nulls;
    for (size_t i = 0; i < count; i++)
        nulls[i] |= rows[i] == NO_ROW;
    return OK;
}

status vector_flatten(arena *scope, const vector *in, vector *out) {
    vector flat = *in;
    flat.form = FORM_FLAT;
    if (in->form == FORM_CONSTANT) {
        uint32_t *zeros;
        TRY(NEW(scope, zeros, in->count));
        if (flat.nulls && !flat.nulls[0]) flat.nulls = NULL;
        return vector_take(scope, &flat, zeros, in->count, out);
    }
    if (in->form == FORM_DICTIONARY) {
        flat.stable = false;
        flat.dictionary = NULL;
        TRY(allocated(flat.data = take_data(scope, in->dictionary->entries, in->data, in->count, sizeof(str))));
    }
    *out = flat;
    return OK;
}

status vector_slice(arena *scope, const vector *in, size_t start, size_t count, vector *out) {
    vector part = *in;
    part.count = count;
    if (in->form != FORM_CONSTANT) {
        if (in->data) part.data = (char *)in->data + start * row_width(in);
        if (in->nulls) part.nulls += start;
        if (in->type.id == TYPE_STRUCT) {
            TRY(NEW(scope, part.children, in->type.field_count));
            for (size_t i = 0; i < in->type.field_count; i++)
                TRY(vector_slice(scope, &in->children[i], start, count, &part.children[i]));
        }
    }
    *out = part;
    return OK;
}

WIDE_LOOPS status vector_as_int64(arena *scope, const vector *in, const int64_t **out) {
    storage layout = type_storage(in->type);
    if (layout == STORE_INT64) {
        *out = in->data;
        return OK;
    }
    int64_t *wide;
    size_t count = in->count;
    TRY(ALLOCATE(scope, wide, count));
    if (layout == STORE_INT32)
        for (size_t i = 0; i < count; i++)
            wide[i] = ((const int32_t *)in->data)[i];
    else if (layout == STORE_INT16)
        for (size_t i = 0; i < count; i++)
            wide[i] = ((const int16_t *)in->data)[i];
    else
        for (size_t i = 0; i < count; i++)
            wide[i] = (int64_t)((const int8_t *)in->data)[i];
    *out = wide;
    return OK;
}

status batch_new(arena *scope, size_t width, size_t count, batch *out) {
    *out = (batch){.count = count, .width = width};
    return NEW(scope, out->columns, width);
}

status batch_slice(arena *scope, const batch *in, size_t start, size_t count, batch *out) {
    batch part;
    TRY(batch_new(scope, in->width, count, &part));
    for (size_t i = 0; i < in->width; i++)
        TRY(vector_slice(scope, &in->columns[i], start, count, &part.columns[i]));
    *out = part;
    return OK;
}

status batch_take(arena *scope, const batch *in, const uint32_t *rows, size_t count, batch *out) {
    batch taken;
    TRY(batch_new(scope, in->width, count, &taken));
    for (size_t i = 0; i < in->width; i++)
        TRY(vector_take(scope, &in->columns[i], rows, count, &taken.columns[i]));
    *out = taken;
    return OK;
}

status batch_filter(arena *scope, const batch *in, const uint8_t *flags, bool wanted, batch *out) {
    uint32_t *rows;
    TRY(ALLOCATE(scope, rows, in->count));
    size_t count = find_flagged(flags, in->count, wanted, rows);
    if (count < in->count) return batch_take(scope, in, rows, count, out);
    *out = *in;
    return OK;
}

status batch_lend(arena *scope, const batch *held, batch *out) {
    TRY(batch_new(scope, held->width, held->count, out));
    for (size_t i = 0; i < held->width; i++) {
        out->columns[i] = held->columns[i];
        out->columns[i].stable = true;
    }
    return OK;
}

status batch_concatenate_columns(arena *scope, const batch *left, const batch *right, batch *out) {
    batch both;
    TRY(batch_new(scope, left->width + right->width, left->count, &both));
    for (size_t i = 0; i < left->width; i++)
        both.columns[i] = left->columns[i];
    for (size_t i = 0; i < right->width; i++)
        both.columns[left->width + i] = right->columns[i];
    *out = both;
    return OK;
}
