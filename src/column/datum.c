#include "column/datum.h"

#include <stdlib.h>

/* Written in place: a datum that is built in parts and then copied whole stalls the processor. */
static inline void read_scalar(const vector *v, size_t row, datum *value) {
    memset(value, 0, sizeof *value);
    value->is_null = vector_is_null(v, row);
    if (value->is_null) return;
    size_t at = v->form == FORM_CONSTANT ? 0 : row;
    switch (type_storage(v->type)) {
    case STORE_INT8: value->integer = (int64_t)((const int8_t *)v->data)[at]; break;
    case STORE_INT16: value->integer = ((const int16_t *)v->data)[at]; break;
    case STORE_INT32: value->integer = ((const int32_t *)v->data)[at]; break;
    case STORE_INT64:
        if (v->type.id == TYPE_DECIMAL)
            value->decimal = ((const int64_t *)v->data)[at];
        else
            value->integer = ((const int64_t *)v->data)[at];
        break;
    case STORE_INT128: value->decimal = ((const int128 *)v->data)[at]; break;
    case STORE_FLOAT: value->real = ((const float *)v->data)[at]; break;
    case STORE_DOUBLE: value->real = ((const double *)v->data)[at]; break;
    case STORE_BYTES: value->bytes = vector_str(v, at); break;
    case STORE_INTERVAL: value->interval = ((const calendar_interval *)v->data)[at]; break;
    case STORE_LIST:
    case STORE_STRUCT: break;
    }
}

datum vector_scalar(const vector *v, size_t row) {
    datum value;
    read_scalar(v, row, &value);
    return value;
}

void vector_set_scalar(vector *v, size_t row, const datum *value) {
    static const datum zero = {0};
    if (v->nulls) v->nulls[row] = value->is_null;
    if (value->is_null) value = &zero;
    switch (type_storage(v->type)) {
    case STORE_INT8: ((int8_t *)v->data)[row] = (int8_t)value->integer; break;
    case STORE_INT16: ((int16_t *)v->data)[row] = (int16_t)value->integer; break;
    case STORE_INT32: ((int32_t *)v->data)[row] = (int32_t)value->integer; break;
    case STORE_INT64: ((int64_t *)v->data)[row] = datum_order_code(v->type, value); break;
    case STORE_INT128: ((int128 *)v->data)[row] = value->is_null ? 0 : value->decimal; break;
    case STORE_FLOAT: ((float *)v->data)[row] = (float)value->real; break;
    case STORE_DOUBLE: ((double *)v->data)[row] = value->real; break;
    case STORE_BYTES: ((str *)v->data)[row] = value->bytes; break;
    case STORE_INTERVAL: ((calendar_interval *)v->data)[row] = value->interval; break;
    case STORE_LIST:
    case STORE_STRUCT: break;
    }
}

/* A nested value's items are those of its first child, then those of its second, and so on. */
static size_t items_per_child(type t, const datum *value) {
    return t.id == TYPE_STRUCT ? 1 : value->count;
}

status vector_get(arena *scope, const vector *v, size_t row, datum *out) {
    if (!type_is_nested(v->type) || vector_is_null(v, row)) {
        read_scalar(v, row, out);
        return OK;
    }
    size_t at = v->form == FORM_CONSTANT ? 0 : row;
    bool is_struct = v->type.id == TYPE_STRUCT;
    list_range range = is_struct ? (list_range){(uint32_t)at, 1} : ((const list_range *)v->data)[at];
    datum value = {.count = is_struct ? v->type.field_count : range.count};
    TRY(ALLOCATE(scope, value.items, (size_t)range.count * v->type.field_count));
    datum *next = value.items;
    for (size_t child = 0; child < v->type.field_count; child++)
        for (size_t i = 0; i < range.count; i++)
            TRY(vector_get(scope, &v->children[child], range.start + i, next++));
    *out = value;
    return OK;
}

static status build_struct_children(arena *scope, const datum *values, vector *out) {
    datum *column;
    TRY(ALLOCATE(scope, column, out->count));
    for (size_t child = 0; child < out->type.field_count; child++) {
        for (size_t row = 0; row < out->count; row++)
            column[row] = values[row].is_null ? NULL_DATUM : values[row].items[child];
        TRY(vector_from_datums(scope, type_child(out->type, child), column, out->count, &out->children[child]));
    }
    return OK;
}

static status build_list_children(arena *scope, const datum *values, vector *out) {
    list_range *ranges = out->data;
    size_t total = 0;
    for (size_t row = 0; row < out->count; row++) {
        size_t count = values[row].is_null ? 0 : values[row].count;
        ranges[row] = (list_range){(uint32_t)total, (uint32_t)count};
        total += count;
    }
    if (total >= NO_ROW) return ERR_LIMIT_EXCEEDED;
    datum *column;
    TRY(ALLOCATE(scope, column, total));
    for (size_t child = 0; child < out->type.field_count; child++) {
        for (size_t row = 0; row < out->count; row++)
            for (size_t i = 0; i < ranges[row].count; i++)
                column[ranges[row].start + i] = values[row].items[child * ranges[row].count + i];
        TRY(vector_from_datums(scope, type_child(out->type, child), column, total, &out->children[child]));
    }
    return OK;
}

status vector_from_datums(arena *scope, type t, const datum *values, size_t count, vector *out) {
    TRY(vector_new(scope, t, count, out));
    for (size_t row = 0; row < count; row++) {
        if (values[row].is_null) TRY(vector_allow_nulls(scope, out));
        vector_set_scalar(out, row, &values[row]);
    }
    if (t.id == TYPE_STRUCT) return build_struct_children(scope, values, out);
    return type_is_nested(t) ? build_list_children(scope, values, out) : OK;
}

status vector_constant(arena *scope, type t, const datum *value, size_t count, vector *out) {
    TRY(vector_from_datums(scope, t, value, 1, out));
    out->form = FORM_CONSTANT;
    out->count = count;
    return OK;
}

status datum_copy(arena *scope, type t, const datum *value, datum *out) {
    datum original = *value;
    *out = original;
    if (original.is_null) return OK;
    if (type_storage(t) == STORE_BYTES) return str_copy(scope, original.bytes, &out->bytes);
    if (!type_is_nested(t)) return OK;
    size_t per_child = items_per_child(t, &original);
    TRY(ALLOCATE(scope, out->items, per_child * t.field_count));
    for (size_t i = 0; i < per_child * t.field_count; i++)
        TRY(datum_copy(scope, type_child(t, i / per_child), &original.items[i], &out->items[i]));
    return OK;
}

static int compare_wide(int128 a, int128 b) {
    return (a > b) - (a < b);
}

static int128 interval_order_code(calendar_interval interval) {
    uint128 code = (uint32_t)interval.months;
    code = code << 32 | (uint32_t)interval.days;
    return (int128)(code << 64 | (uint64_t)interval.microseconds);
}

static int compare_nested(type t, const datum *a, const datum *b) {
    size_t a_count = items_per_child(t, a), b_count = items_per_child(t, b);
    for (size_t i = 0; i < size_min(a_count, b_count); i++) {
        for (size_t child = 0; child < t.field_count; child++) {
            int order =
                datum_compare(type_child(t, child), &a->items[child * a_count + i], &b->items[child * b_count + i]);
            if (order) return order;
        }
    }
    return compare_wide(a_count, b_count);
}

int datum_compare(type t, const datum *a, const datum *b) {
    if (a->is_null || b->is_null) return b->is_null - a->is_null;
    switch (type_storage(t)) {
    case STORE_INT128: return compare_wide(a->decimal, b->decimal);
    case STORE_BYTES: return str_compare(a->bytes, b->bytes);
    case STORE_INTERVAL: return compare_wide(interval_order_code(a->interval), interval_order_code(b->interval));
    case STORE_LIST:
    case STORE_STRUCT: return compare_nested(t, a, b);
    default: return compare_wide(datum_order_code(t, a), datum_order_code(t, b));
    }
}

bool type_has_order_code(type t) {
    return type_storage(t) <= STORE_INT64 || type_is_floating(t);
}

int64_t datum_order_code(type t, const datum *value) {
    if (type_is_floating(t)) return double_order_code(value->real);
    return t.id == TYPE_DECIMAL ? (int64_t)value->decimal : value->integer;
}

WIDE_LOOPS status vector_order_codes(arena *scope, const vector *flat, const int64_t **out) {
    if (!type_is_floating(flat->type)) return vector_as_int64(scope, flat, out);
    int64_t *codes;
    size_t count = flat->count;
    TRY(ALLOCATE(scope, codes, count));
    if (flat->type.id == TYPE_FLOAT)
        for (size_t i = 0; i < count; i++)
            codes[i] = double_order_code(((const float *)flat->data)[i]);
    else
        for (size_t i = 0; i < count; i++)
            codes[i] = double_order_code(((const double *)flat->data)[i]);
    *out = codes;
    return OK;
}

static void write_big_endian(text *out, int128 number, size_t width) {
    char *bytes = text_extend(out, width);
    if (!bytes) return;
    for (size_t i = 0; i < width; i++)
        bytes[i] = (char)((uint128)number >> (8 * (width - 1 - i)));
    bytes[0] ^= (char)0x80;
}

/* A zero byte is written as 00 FF, so that the terminator 00 00 sorts before any continuation. */
static void write_terminated(text *out, str bytes) {
    const char *zero;
    while (bytes.size && (zero = memchr(bytes.data, 0, bytes.size))) {
        size_t through = (size_t)(zero - bytes.data) + 1;
        text_append(out, str_slice(bytes, 0, through));
        text_append_char(out, (char)0xFF);
        bytes = str_slice(bytes, through, bytes.size);
    }
    text_append(out, bytes);
    text_repeat(out, 0, 2);
}

static int compare_strs(const void *a, const void *b) {
    return str_compare(*(const str *)a, *(const str *)b);
}

/* Two maps with the same entries are one key, whatever order the entries are in. */
static void write_sorted_entries(text *out, type t, const datum *map) {
    str *entries;
    out->failed |= NEW(out->scope, entries, map->count) != OK;
    for (size_t i = 0; i < map->count && !out->failed; i++) {
        text entry = {.scope = out->scope};
        datum_write_key(&entry, type_child(t, 0), &map->items[i]);
        datum_write_key(&entry, type_child(t, 1), &map->items[map->count + i]);
        out->failed = text_finish(&entry, &entries[i]) != OK;
    }
    if (out->failed) return;
    qsort(entries, map->count, sizeof *entries, compare_strs);
    for (size_t i = 0; i < map->count; i++)
        text_append(out, entries[i]);
}

void datum_write_key(text *out, type t, const datum *value) {
    enum { END_OF_ITEMS, NULL_MARK, VALUE_MARK };
    text_append_char(out, value->is_null ? NULL_MARK : VALUE_MARK);
    if (value->is_null) return;
    switch (type_storage(t)) {
    case STORE_INT128: write_big_endian(out, value->decimal, sizeof(int128)); break;
    case STORE_INTERVAL: write_big_endian(out, interval_order_code(value->interval), sizeof(int128)); break;
    case STORE_BYTES: write_terminated(out, value->bytes); break;
    case STORE_LIST:
    case STORE_STRUCT: {
        size_t count = items_per_child(t, value);
        if (t.id == TYPE_MAP) write_sorted_entries(out, t, value);
        for (size_t i = 0; i < count && t.id != TYPE_MAP; i++)
            for (size_t child = 0; child < t.field_count; child++)
                datum_write_key(out, type_child(t, child), &value->items[child * count + i]);
        text_append_char(out, END_OF_ITEMS);
        break;
    }
    default: write_big_endian(out, datum_order_code(t, value), type_is_floating(t) ? sizeof(int64_t) : type_width(t));
    }
}

status vector_row_key(arena *scope, const vector *v, size_t row, str *out) {
    datum value;
    TRY(vector_get(scope, v, row, &value));
    text key = {.scope = scope};
    datum_write_key(&key, v->type, &value);
    return text_finish(&key, out);
}
