/* ordered_rows.h: one group's rows, held until they can be sorted by the call's `order`. Zeroed is empty. */
#pragma once

#include "function/aggregate/aggregate.h"

/* Each has the first argument, then the keys. */
typedef LIST(aggregate_row) ordered_rows;

MUST_USE status ordered_rows_add(const aggregation *in, ordered_rows *rows, const aggregate_row *row);
MUST_USE status ordered_rows_sort(const aggregation *in, ordered_rows *rows); /* ties stay in input order */
void archive_ordered_rows(archive *a, const expr *call, void *state);

/* `a` and `b` are the keys alone. */
int compare_order_keys(const expr *call, const datum *a, const datum *b);
