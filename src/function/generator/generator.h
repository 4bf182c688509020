/* generator.h: functions that give any number of rows for each row. A call's type is a struct of its columns.
 * A generator only says where its values are, as ranges of vectors. exec/generate.c makes the rows. */
#pragma once

#include "function/collection/list.h"

/* The bits of a generator call's variant. */
enum {
    GENERATOR_OUTER = 1 << 0, /* a row that generates nothing gives one row of NULLs */
    GENERATOR_NUMBERED = 1 << 1,
};

/* For each input row, a range of `values`, padded with NULL up to the row's size.
 * A column without ranges numbers each input row's rows, from `first_number`. */
typedef struct generated_column {
    const list_range *ranges;
    vector values;
    int first_number;
} generated_column;

/* All of it starts zeroed, but for `wanted` and `row_count`. A column that is not wanted need not be filled in. */
typedef struct expansion {
    const bool *wanted;
    size_t row_count; /* of the input; a generator that lowers it is called again for the rest, with no frame */
    uint32_t *sizes;  /* how many rows each input row gives */
    generated_column *columns;
} expansion;

typedef struct generator_methods {
    status (*expand)(const invocation *in, expansion *out);
    bool only_in_from;
} generator_methods;

/* Makes a column of `values`, which are the rows of one of the list's children, and raises the sizes to the list's. */
MUST_USE status expand_list(ctx *cx, const vector *list, const vector *values, size_t index, expansion *out);
