/* value_list.h: one group's values, in the order in which they came. Zeroed is empty.
 * They lie as in a flat vector, so that a result is made by copying. Nested ones are datums. */
#pragma once

#include "function/aggregate/aggregate.h"

typedef struct value_list {
    char *values;
    uint8_t *nulls; /* absent until there is one */
    size_t count, capacity;
} value_list;

/* A flat vector that values are appended from. */
typedef struct value_source {
    vector flat;
    size_t width;    /* of a value in a list */
    bool needs_copy; /* its values point to memory that ends before the lists do */
} value_source;

MUST_USE status value_source_of(const aggregation *in, const vector *values, value_source *out);

/* Makes room for `more` values, within the limit on the size of arrays. */
MUST_USE status value_list_reserve(const aggregation *in, value_list *list, size_t width, size_t more);

MUST_USE status value_list_append_any(const aggregation *in, value_list *list, const value_source *from, size_t row);

MUST_USE static inline status value_list_append(const aggregation *in, value_list *list, const value_source *from,
                                                size_t row) {
    if (list->count == list->capacity || from->needs_copy || vector_is_null(&from->flat, row))
        return value_list_append_any(in, list, from, row);
    char *to = list->values + list->count++ * from->width;
    const char *value = (const char *)from->flat.data + row * from->width;
    switch (from->width) { /* a constant size makes the copy one move */
    case 4: memcpy(to, value, 4); break;
    case 8: memcpy(to, value, 8); break;
    case 16: memcpy(to, value, 16); break;
    default: memcpy(to, value, from->width);
    }
    return OK;
}

/* Appends each row that is not skipped to its group's list. The lists lie `stride` bytes apart. */
MUST_USE status value_lists_append(const aggregation *in, void *lists, size_t stride, const vector *values,
                                   const aggregate_rows *rows);

datum value_list_at(const value_list *list, type t, size_t index);

/* Some of the values as a flat vector, which points into the list. */
MUST_USE status value_list_slice(ctx *cx, const value_list *list, type t, size_t start, size_t count, vector *out);

void archive_value_list(archive *a, type t, value_list *list); /* as archive_datums does */
