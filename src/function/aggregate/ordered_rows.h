/* ordered_rows.h: one group's rows, held until they can be sorted by the call's `order`. Zeroed is empty. */
#pragma once

#include "function/aggregate/aggregate.h"

typedef struct ordered_row {
    held_value *operands; /* the first argument, then the keys */
    uint64_t position;
} ordered_row;

/* Its user may lower the count. The rows past it then give their room to later ones. */
typedef struct ordered_rows {
    LIST(ordered_row) made;
    size_t count;
} ordered_rows;

MUST_USE status ordered_rows_add(const aggregation *in, ordered_rows *rows, const aggregate_row *row);
MUST_USE status ordered_rows_sort(const aggregation *in, ordered_rows *rows); /* ties stay in input order */
void archive_ordered_rows(archive *a, const expr *call, void *state);

static inline const datum *ordered_operand(const ordered_rows *rows, size_t row, size_t operand) {
    return &rows->made.items[row].operands[operand].value;
}

int compare_by_key(sort_key key, const datum *a, const datum *b);
