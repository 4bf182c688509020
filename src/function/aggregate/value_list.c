#include "function/aggregate/value_list.h"

#include "function/string/support.h"

enum { FIRST_CAPACITY = 4, BYTES_BETWEEN_CHECKS = 4 << 20 };

static size_t width_in_list(type t) {
    return type_is_nested(t) ? sizeof(datum) : type_width(t);
}

/* For a type that is not nested. */
static vector as_vector(const value_list *list, type t) {
    return (vector){.type = t, .count = list->count, .data = list->values, .nulls = list->nulls};
}

status value_source_of(const aggregation *in, const vector *values, value_source *out) {
    out->width = width_in_list(values->type);
    out->needs_copy =
        type_is_nested(values->type) || (type_storage(values->type) == STORE_BYTES && !in->borrows_strings);
    return vector_flatten(&in->cx->scratch, values, &out->flat);
}

static status copy_in_steps(ctx *cx, char *to, const char *from, size_t size) {
    for (size_t at = 0; at < size; at += BYTES_BETWEEN_CHECKS) {
        if (at > 0) TRY(check_interrupt(cx));
        memcpy(to + at, from + at, size_min(BYTES_BETWEEN_CHECKS, size - at));
    }
    return OK;
}

status value_list_reserve(const aggregation *in, value_list *list, size_t width, size_t more) {
    if (more <= list->capacity - list->count) return OK;
    if (more > MAX_ARRAY_ELEMENTS - list->count)
        return fail(in->cx, ERR_LIMIT_EXCEEDED, in->call->at, "%s cannot hold more than %d values for one group.",
                    in->call->function->name, MAX_ARRAY_ELEMENTS);
    size_t doubled = size_max(FIRST_CAPACITY, size_min(2 * list->capacity, MAX_ARRAY_ELEMENTS));
    value_list larger = {.count = list->count, .capacity = size_max(doubled, list->count + more)};
    TRY(ALLOCATE(in->scope, larger.values, larger.capacity * width));
    TRY(copy_in_steps(in->cx, larger.values, list->values, list->count * width));
    if (list->nulls) {
        TRY(NEW(in->scope, larger.nulls, larger.capacity));
        memcpy(larger.nulls, list->nulls, list->count);
    }
    *list = larger;
    return OK;
}

static void set_value(value_list *list, type t, size_t index, const datum *value) {
    vector all = as_vector(list, t);
    if (type_is_nested(t))
        ((datum *)list->values)[index] = *value;
    else
        vector_set_scalar(&all, index, value);
}

status value_list_append_any(const aggregation *in, value_list *list, const value_source *from, size_t row) {
    datum value;
    TRY(value_list_reserve(in, list, from->width, 1));
    TRY(vector_get(&in->cx->scratch, &from->flat, row, &value));
    if (from->needs_copy) TRY(datum_copy(in->scope, from->flat.type, &value, &value));
    if (value.is_null && !list->nulls) TRY(NEW(in->scope, list->nulls, list->capacity));
    set_value(list, from->flat.type, list->count++, &value);
    return OK;
}

/* Copies the strings of the rows that count into one block. */
static status keep_strings(const aggregation *in, const aggregate_rows *rows, value_source *from) {
    const str *given = from->flat.data;
    str *kept;
    char *next;
    size_t total = 0;
    TRY(ALLOCATE(&in->cx->scratch, kept, rows->count));
    for (size_t row = 0; row < rows->count; row++) {
        kept[row].size = is_skipped(rows, row) || vector_is_null(&from->flat, row) ? 0 : given[row].size;
        total += kept[row].size;
    }
    TRY(ALLOCATE(in->scope, next, total));
    for (size_t row = 0; row < rows->count; row++) {
        kept[row].data = next;
        next = put_bytes(next, (str){given[row].data, kept[row].size});
    }
    from->flat.data = kept;
    from->needs_copy = false;
    return OK;
}

status value_lists_append(const aggregation *in, void *lists, size_t stride, const vector *values,
                          const aggregate_rows *rows) {
    value_source from;
    TRY(value_source_of(in, values, &from));
    if (from.needs_copy && !type_is_nested(values->type)) TRY(keep_strings(in, rows, &from));
    if (!rows->groups && !rows->skipped && !from.flat.nulls && !from.needs_copy && rows->count > 0) {
        value_list *list = lists;
        TRY(value_list_reserve(in, list, from.width, rows->count));
        memcpy(list->values + list->count * from.width, from.flat.data, rows->count * from.width);
        list->count += rows->count;
        return OK;
    }
    for (size_t row = 0; row < rows->count; row++)
        if (!is_skipped(rows, row))
            TRY(value_list_append(in, (value_list *)((char *)lists + group_of(rows, row) * stride), &from, row));
    return OK;
}

datum value_list_at(const value_list *list, type t, size_t index) {
    vector all = as_vector(list, t);
    return type_is_nested(t) ? ((const datum *)list->values)[index] : vector_scalar(&all, index);
}

status value_list_slice(ctx *cx, const value_list *list, type t, size_t start, size_t count, vector *out) {
    if (type_is_nested(t)) return vector_from_datums(&cx->scratch, t, (const datum *)list->values + start, count, out);
    vector all = as_vector(list, t);
    return vector_slice(&cx->scratch, &all, start, count, out);
}

void archive_value_list(archive *a, type t, value_list *list) {
    archive_list(a, &list->values, &list->count, &list->capacity, width_in_list(t));
    for (size_t i = 0; i < list->count && a->outcome == OK; i++) {
        datum value = a->loads_into ? (datum){0} : value_list_at(list, t, i);
        archive_datum(a, t, &value);
        if (!a->loads_into) continue;
        if (value.is_null && !list->nulls) list->nulls = archive_room(a, list->capacity, 1);
        set_value(list, t, i, &value);
    }
}
