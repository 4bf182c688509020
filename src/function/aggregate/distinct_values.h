/* distinct_values.h: one group's distinct values, in the order in which they came. Zeroed is empty. */
#pragma once

#include "function/aggregate/aggregate.h"

typedef struct distinct_values {
    datum_list values;
    uint32_t *slots; /* indices plus 1, by hash; absent until there are too many values to scan */
    size_t slot_count;
} distinct_values;

/* Gives the value's index, adding a copy if it is new. */
MUST_USE status distinct_values_add(const aggregation *in, distinct_values *set, type t, const datum *value,
                                    size_t *index);

/* Appends a copy, within the limit on the size of arrays. */
MUST_USE status append_value(const aggregation *in, datum_list *list, type t, const datum *value);
