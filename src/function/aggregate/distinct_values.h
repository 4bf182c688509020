/* distinct_values.h: one group's distinct values, in the order in which they came. Zeroed is empty. */
#pragma once

#include "function/aggregate/value_list.h"

typedef struct distinct_values {
    value_list values;
    struct distinct_slot *slots; /* a hash table; it is not archived, but made again when it is next needed */
    uint32_t slot_bits;
    uint32_t null_place; /* the index of NULL plus 1, or 0 */
} distinct_values;

typedef struct keyed_source {
    value_source values;
    const uint64_t *keys;
    bool keys_are_exact; /* they are order codes, rather than hashes */
} keyed_source;

MUST_USE status keyed_source_of(const aggregation *in, const vector *values, keyed_source *out);

/* Adds a copy of the row's value if it is new. */
MUST_USE status distinct_values_add(const aggregation *in, distinct_values *set, const keyed_source *from, size_t row);

/* Adds each row that is not skipped to its group's set, and gives its index there. The sets lie `stride` bytes apart.
 */
MUST_USE status distinct_values_add_rows(const aggregation *in, void *sets, size_t stride, const keyed_source *from,
                                         const aggregate_rows *rows, size_t *restrict indices);
