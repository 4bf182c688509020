/* list.h: what functions of arrays and maps share. Both are lists: a range for each row, into child vectors.
 * Most functions only decide which child rows their result has, so they never look at the elements' type. */
#pragma once

#include "function/evaluate.h"

/* The child rows of one row of a flat list; none for NULL. */
static inline list_range list_at(const vector *list, size_t row) {
    if (list->nulls && list->nulls[row]) return (list_range){0};
    return ((const list_range *)list->data)[row];
}

static inline bool list_has_null(const vector *list, size_t row) {
    list_range range = list_at(list, row);
    return list->children->nulls && memchr(list->children->nulls + range.start, 1, range.count);
}

/* For a function that is not strict: the same invocation, whose result is NULL in these rows. */
static inline invocation invocation_skipping(const invocation *in, const uint8_t *nulls) {
    invocation present = *in;
    present.nulls = nulls;
    return present;
}

MUST_USE status fail_too_many_elements(ctx *cx, span at);
MUST_USE status fail_position_zero(const invocation *in);

/* Refuses an array whose size an argument has asked for, before any memory is spent on it. */
MUST_USE status check_array_size(const invocation *in, int128 size);

/* Marks the rows where an array is NULL or has a NULL element. *out may be absent when there is none. */
MUST_USE status rows_with_nulls(ctx *cx, const vector *list, const uint8_t **out);

/* A struct vector that borrows flat `fields`. */
MUST_USE status struct_of_fields(ctx *cx, type t, const vector *fields, size_t count, vector *out);

/* A list of type `t` with the ranges and NULLs of `shape`, over other children, which are flattened. */
MUST_USE status list_with_children(ctx *cx, type t, const vector *shape, const vector *children, vector *out);

/* Sees each row of a flat vector as an array of that one value. */
MUST_USE status list_of_singles(ctx *cx, const vector *values, vector *out);

/* The same list, whose children hold exactly its elements, row after row. */
MUST_USE status list_pack(ctx *cx, const vector *list, vector *out);

/* Packs a list only if that shrinks its children, so that work on whole children costs no more than the rows need. */
MUST_USE status list_trim(ctx *cx, const vector *list, vector *out);

/* Gives `count` flat lists of one type the same children. */
MUST_USE status lists_share_children(ctx *cx, const vector *lists, size_t count, vector **out);

/* One flat vector with the rows of all the parts, of which there is at least one. */
MUST_USE status vectors_concatenate(ctx *cx, const vector *parts, size_t count, vector *out);

/* A field of a flat struct vector, NULL wherever the struct is. */
MUST_USE status struct_field(ctx *cx, const vector *structs, size_t index, vector *out);

/* A flat copy of `v` that is also NULL wherever `nulls`, which may be absent, says. */
MUST_USE status with_nulls(ctx *cx, const vector *v, const uint8_t *nulls, vector *out);

/* Collects the child rows of a result, one list after another. NO_ROW picks a NULL. */
typedef struct picker {
    const invocation *in;
    const vector *lists; /* what is picked from; they share their children */
    void *state;
    uint32_t *rows;
    size_t count, capacity;
} picker;

MUST_USE status pick_reserve(picker *p, size_t more);
MUST_USE status pick_range(picker *p, list_range range);
MUST_USE status pick_repeated(picker *p, uint32_t row, size_t times);

/* Needs a pick_reserve first. */
static inline void pick(picker *p, uint32_t row) {
    p->rows[p->count++] = row;
}

typedef status (*pick_fn)(picker *p, size_t row);

/* Calls `choose` for each row that is not skipped. The result has the ranges of the picks, and no children yet. */
MUST_USE status pick_shape(picker *p, pick_fn choose, vector *out);

/* The picked rows of one child. */
MUST_USE status pick_child(const picker *p, const vector *child, vector *out);

/* Both steps: a list of the call's type, picked from the children of `lists`. */
MUST_USE status pick_lists(const invocation *in, const vector *lists, pick_fn choose, void *state, vector *out);

/* A list whose row i holds row i of each of `count` lists of one type, in turn. */
MUST_USE status lists_concatenate(const invocation *in, const vector *lists, size_t count, vector *out);

/* Pads each row of `count` arrays to the longest of them. `shape` has the ranges, into each of `padded`. */
MUST_USE status lists_zip(const invocation *in, const vector *lists, size_t count, vector *shape, vector *padded);

/* An array for each row, of that row's values in columns[0], columns[stride], ... */
MUST_USE status list_of_columns(ctx *cx, type element, const vector *columns, size_t count, size_t stride, size_t rows,
                                vector *out);
