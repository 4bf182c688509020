/* vector.h: columns of values, and batches of them.
 * A vector owns nothing and is never changed once built. Whoever is handed one may use it until that
 * call returns; to hold it longer, vector_keep it. The data under a NULL is arbitrary, except that
 * strings, list ranges and dictionary indices there are safe to follow. */
#pragma once

#include "column/type.h"

typedef enum vector_form {
    FORM_FLAT,
    FORM_CONSTANT,   /* `data`, `nulls` and a struct's children hold one row, which stands for all */
    FORM_DICTIONARY, /* `data` holds uint32_t indices into `dictionary`; strings and binaries only */
} vector_form;

/* Flat, not empty, and free of NULLs. Equal serials mean equal entries, so work on them can be cached. */
typedef struct dictionary {
    uint64_t serial;
    size_t count;
    const str *entries;
    bool stable;
} dictionary;

typedef struct vector {
    type type;
    vector_form form;
    bool stable; /* its buffers outlive the statement, so keeping it needs no copy */
    size_t count;
    void *data;
    uint8_t *nulls; /* a byte for each row, 1 for NULL; may be absent when there is none */
    union {
        struct vector *children; /* flat, one for each of the type's fields */
        const dictionary *dictionary;
    };
} vector;

/* At most MAX_BATCH_ROWS rows. */
typedef struct batch {
    size_t count, width;
    vector *columns;
} batch;

/* Among the rows to take, this one gives NULL. */
#define NO_ROW UINT32_MAX

static inline bool vector_is_null(const vector *v, size_t row) {
    return v->nulls && v->nulls[v->form == FORM_CONSTANT ? 0 : row];
}

size_t count_flags(const uint8_t *flags, size_t count); /* each 0 or 1, as NULL flags are */

/* Lists the rows whose flag is `wanted`, and says how many. `rows` has room for all. */
size_t find_flagged(const uint8_t *flags, size_t count, bool wanted, uint32_t *rows);

/* The row of a string or binary vector of any form. */
static inline str vector_str(const vector *v, size_t row) {
    if (v->form == FORM_DICTIONARY) return v->dictionary->entries[((const uint32_t *)v->data)[row]];
    return ((const str *)v->data)[v->form == FORM_CONSTANT ? 0 : row];
}

/* Flat and without NULLs. Numbers are uninitialised, strings and lists empty; a list's children have no rows. */
MUST_USE status vector_new(arena *scope, type t, size_t count, vector *out);
MUST_USE status vector_new_null(arena *scope, type t, size_t count, vector *out); /* constant */

/* Gives a flat vector under construction a `nulls` array, if it has none. */
MUST_USE status vector_allow_nulls(arena *scope, vector *v);

/* The results of these share memory with `in`, and `out` may be `in`. */
MUST_USE status vector_flatten(arena *scope, const vector *in, vector *out);
MUST_USE status vector_slice(arena *scope, const vector *in, size_t start, size_t count, vector *out);
MUST_USE status vector_take(arena *scope, const vector *in, const uint32_t *rows, size_t count, vector *out);
MUST_USE status vector_take_or_null(arena *scope, const vector *in, const uint32_t *rows, size_t count, vector *out);

/* A flat vector that shares nothing with `in` but its type. */
MUST_USE status vector_copy(arena *scope, const vector *in, vector *out);

/* Roughly the bytes of the strings and elements that the rows point to; 0 for a constant. */
size_t vector_weight(const vector *values);

/* As those of a copy do, and Arrow's. NULLs must be empty. */
bool strings_lie_end_to_end(const str *strings, const uint8_t *nulls, size_t count);

/* Holds vectors past the call that brought them, copying a dictionary once for all that share it. */
typedef struct keeper {
    arena *scope;
    LIST(const dictionary *) dictionaries;
} keeper;

/* The result is flat or a dictionary, and lives as long as the keeper's arena and the statement. */
MUST_USE status vector_keep(keeper *holder, const vector *in, vector *out);

MUST_USE status batch_new(arena *scope, size_t width, size_t count, batch *out); /* columns left to fill */
MUST_USE status batch_slice(arena *scope, const batch *in, size_t start, size_t count, batch *out);
MUST_USE status batch_take(arena *scope, const batch *in, const uint32_t *rows, size_t count, batch *out);
MUST_USE status batch_filter(arena *scope, const batch *in, const uint8_t *flags, bool wanted, batch *out);
MUST_USE status batch_lend(arena *scope, const batch *held, batch *out); /* marks what outlives the statement stable */
MUST_USE status batch_keep(keeper *holder, const batch *in, batch *out);
MUST_USE status batch_concatenate_columns(arena *scope, const batch *left, const batch *right, batch *out);

/* Widens a flat vector stored as 8 to 64-bit integers. The result is in->data itself when that is 64-bit. */
MUST_USE status vector_as_int64(arena *scope, const vector *in, const int64_t **out);
