#include "function/collection/list.h"

status fail_too_many_elements(ctx *cx, span at) {
    return fail(cx, ERR_LIMIT_EXCEEDED, at,
                "The arrays or maps in one batch of rows cannot have more than %d elements.", MAX_ARRAY_ELEMENTS);
}

status fail_position_zero(const invocation *in) {
    return fail(in->cx, ERR_INVALID_INDEX_OF_ZERO, in->call->at, "Positions start at 1, or at -1 from the end.");
}

status check_array_size(const invocation *in, int128 size) {
    enum { SPARK_ARRAY_LIMIT = INT32_MAX - 15 };
    if (size <= MAX_ARRAY_ELEMENTS) return OK;
    return fail(in->cx, size > SPARK_ARRAY_LIMIT ? ERR_COLLECTION_SIZE_LIMIT_EXCEEDED__PARAMETER : ERR_LIMIT_EXCEEDED,
                in->call->at, "%s cannot make an array of more than %d elements.", in->call->function->name,
                MAX_ARRAY_ELEMENTS);
}

status rows_with_nulls(ctx *cx, const vector *list, const uint8_t **out) {
    *out = list->nulls;
    if (!list->children->nulls) return OK;
    uint8_t *nulls;
    TRY(ALLOCATE(&cx->scratch, nulls, list->count));
    for (size_t row = 0; row < list->count; row++)
        nulls[row] = vector_is_null(list, row) || list_has_null(list, row);
    *out = nulls;
    return OK;
}

status struct_of_fields(ctx *cx, type t, const vector *fields, size_t count, vector *out) {
    *out = (vector){.type = t, .count = count, .children = (vector *)fields};
    return allocated(out->data = arena_allocate(&cx->scratch, count, 0));
}

status list_with_children(ctx *cx, type t, const vector *shape, const vector *children, vector *out) {
    vector list = {.type = t, .count = shape->count, .data = shape->data, .nulls = shape->nulls};
    TRY(ALLOCATE(&cx->scratch, list.children, t.field_count));
    for (size_t i = 0; i < t.field_count; i++)
        TRY(vector_flatten(&cx->scratch, &children[i], &list.children[i]));
    *out = list;
    return OK;
}

status list_of_singles(ctx *cx, const vector *values, vector *out) {
    list_range *ranges;
    type array;
    TRY(ALLOCATE(&cx->scratch, ranges, values->count));
    for (size_t row = 0; row < values->count; row++)
        ranges[row] = (list_range){(uint32_t)row, 1};
    TRY(type_array(&cx->scratch, values->type, &array));
    return list_with_children(cx, array, &(vector){.count = values->count, .data = ranges}, values, out);
}

static size_t count_elements(const vector *list) {
    size_t total = 0;
    for (size_t row = 0; row < list->count; row++)
        total += list_at(list, row).count;
    return total;
}

static status gather_elements(ctx *cx, const vector *list, size_t total, vector *children) {
    enum { AT_ONCE = 16 }; /* writing past a short list costs less than mispredicting its end */
    uint32_t *rows;
    TRY(ALLOCATE(&cx->scratch, rows, total + AT_ONCE));
    uint32_t *next = rows;
    for (size_t row = 0; row < list->count; row++) {
        list_range range = list_at(list, row);
        for (size_t done = 0; done < range.count; done += AT_ONCE)
            for (uint32_t i = 0; i < AT_ONCE; i++)
                next[done + i] = range.start + (uint32_t)done + i;
        next += range.count;
    }
    for (size_t i = 0; i < list->type.field_count; i++)
        TRY(vector_take(&cx->scratch, &list->children[i], rows, total, &children[i]));
    return OK;
}

status list_pack(ctx *cx, const vector *list, vector *out) {
    list_range *packed;
    TRY(ALLOCATE(&cx->scratch, packed, list->count));
    size_t total = 0, first = 0;
    bool contiguous = true;
    for (size_t row = 0; row < list->count; row++) {
        list_range range = list_at(list, row);
        if (total == 0 && range.count > 0) first = range.start;
        contiguous &= range.count == 0 || range.start == first + total;
        packed[row] = (list_range){(uint32_t)total, range.count};
        total += range.count;
    }
    if (total > MAX_ARRAY_ELEMENTS) return fail_too_many_elements(cx, NOWHERE);
    vector children[2], shape = {.count = list->count, .data = packed, .nulls = list->nulls};
    if (!contiguous) TRY(gather_elements(cx, list, total, children));
    for (size_t i = 0; contiguous && i < list->type.field_count; i++)
        TRY(vector_slice(&cx->scratch, &list->children[i], first, total, &children[i]));
    return list_with_children(cx, list->type, &shape, children, out);
}

status list_trim(ctx *cx, const vector *list, vector *out) {
    if (count_elements(list) < list->children[0].count) return list_pack(cx, list, out);
    *out = *list;
    return OK;
}

/* The children of all the parts, structs or lists, end to end. */
static status concatenate_children(ctx *cx, const vector *parts, size_t count, vector **out) {
    vector *column;
    TRY(ALLOCATE(&cx->scratch, column, count));
    TRY(ALLOCATE(&cx->scratch, *out, parts[0].type.field_count));
    for (size_t child = 0; child < parts[0].type.field_count; child++) {
        for (size_t i = 0; i < count; i++)
            column[i] = parts[i].children[child];
        TRY(vectors_concatenate(cx, column, count, &(*out)[child]));
    }
    return OK;
}

status lists_share_children(ctx *cx, const vector *lists, size_t count, vector **out) {
    vector *shared, *children;
    TRY(ALLOCATE(&cx->scratch, shared, count));
    for (size_t i = 0; i < count; i++)
        TRY(list_trim(cx, &lists[i], &shared[i]));
    TRY(concatenate_children(cx, shared, count, &children));
    uint32_t offset = 0;
    for (vector *list = shared; list < shared + count; list++) {
        list_range *moved;
        TRY(ALLOCATE(&cx->scratch, moved, list->count));
        for (size_t row = 0; row < list->count; row++) {
            moved[row] = list_at(list, row);
            moved[row].start += offset;
        }
        offset += (uint32_t)list->children[0].count;
        list->data = moved;
        list->children = children;
        list->stable = false;
    }
    *out = shared;
    return OK;
}

status vectors_concatenate(ctx *cx, const vector *parts, size_t count, vector *out) {
    if (count == 1) return vector_flatten(&cx->scratch, parts, out);
    vector *flat, whole = {.type = parts[0].type};
    TRY(ALLOCATE(&cx->scratch, flat, count));
    for (size_t i = 0; i < count; i++) {
        TRY(vector_flatten(&cx->scratch, &parts[i], &flat[i]));
        whole.count += parts[i].count;
    }
    if (whole.count > MAX_ARRAY_ELEMENTS) return fail_too_many_elements(cx, NOWHERE);
    if (type_storage(whole.type) == STORE_LIST) {
        TRY(lists_share_children(cx, flat, count, &flat));
        whole.children = flat[0].children;
    } else if (whole.type.id == TYPE_STRUCT) {
        TRY(concatenate_children(cx, flat, count, &whole.children));
    }
    size_t width = type_width(whole.type), filled = 0;
    TRY(allocated(whole.data = arena_allocate(&cx->scratch, whole.count, width)));
    for (const vector *part = flat; part < flat + count; part++) {
        if (filled > MAX_BATCH_ROWS) TRY(check_interrupt(cx));
        if (width && part->count) memcpy((char *)whole.data + filled * width, part->data, part->count * width);
        if (part->nulls) {
            TRY(vector_allow_nulls(&cx->scratch, &whole));
            memcpy(whole.nulls + filled, part->nulls, part->count);
        }
        filled += part->count;
    }
    *out = whole;
    return OK;
}

status with_nulls(ctx *cx, const vector *v, const uint8_t *nulls, vector *out) {
    TRY(vector_flatten(&cx->scratch, v, out));
    return result_add_nulls(&cx->scratch, nulls, out);
}

status struct_field(ctx *cx, const vector *structs, size_t index, vector *out) {
    return with_nulls(cx, &structs->children[index], structs->nulls, out);
}

status list_of_columns(ctx *cx, type element, const vector *columns, size_t count, size_t stride, size_t rows,
                       vector *out) {
    type array;
    vector *parts, stacked;
    uint32_t *order;
    TRY(type_array(&cx->scratch, element, &array));
    TRY(vector_new(&cx->scratch, array, rows, out));
    if (count == 0) return OK;
    TRY(ALLOCATE(&cx->scratch, parts, count));
    for (size_t i = 0; i < count; i++)
        parts[i] = columns[i * stride];
    TRY(vectors_concatenate(cx, parts, count, &stacked));
    TRY(ALLOCATE(&cx->scratch, order, stacked.count));
    for (size_t row = 0; row < rows; row++) {
        ((list_range *)out->data)[row] = (list_range){(uint32_t)(row * count), (uint32_t)count};
        for (size_t i = 0; i < count; i++)
            order[row * count + i] = (uint32_t)(i * rows + row);
    }
    return vector_take(&cx->scratch, &stacked, order, stacked.count, &out->children[0]);
}
