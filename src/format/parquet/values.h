/* values.h: a page's values, from any encoding to an array of the leaf's `width` each. */
#pragma once

#include "format/parquet/delta.h"
#include "format/parquet/runs.h"
#include "format/parquet/schema.h"

/* Set `leaf`, and `previous.scope` to an arena that lasts as long as the decoder. */
typedef struct value_decoder {
    const parquet_leaf *leaf;
    int64_t encoding;
    str input;
    size_t position; /* values given, where `input` stays whole */
    run_decoder runs;
    delta_decoder numbers, prefixes;
    text previous; /* the string that the next shares its prefix with */
} value_decoder;

MUST_USE status values_start(ctx *cx, value_decoder *values, int64_t encoding, str input);

static inline bool values_are_indices(const value_decoder *values) {
    return is_dictionary_encoding(values->encoding);
}

/* The result is in the page where that needs no work, and otherwise in `scope`. It is aligned for its type.
 * Dictionary indices come as uint32_t, unchecked. `count` is not 0. */
MUST_USE status values_decode(ctx *cx, arena *scope, value_decoder *values, size_t count, const void **out);
