/* second_axis.h: inequalities in ON between a left value and a right one, such as f.known_at <= l.ts.
 * They let a walk through the index leap over the rows that fail them. The rows that it lands on are still tested. */
#pragma once

#include "exec/asof/time_index.h"
#include "exec/execute.h"

enum { MOST_AXES = 2 };

typedef struct second_axes second_axes;

typedef struct indexed_rows {
    const time_index *index;
    const row_store *store;
    column_list columns; /* of the store */
    uint32_t mirror_mask;
} indexed_rows;

/* Leaves *out NULL if the residual has no such inequality. */
MUST_USE status axes_build(execution *run, const plan *join, const expr *residual, const indexed_rows *right,
                           const second_axes **out);

typedef struct axis_limits {
    int64_t *of_row[MOST_AXES];
} axis_limits;

MUST_USE status axes_find_limits(ctx *cx, const second_axes *axes, const batch *left, column_list columns,
                                 axis_limits *out);

/* The first entry, from this one outward, that is a guard or may satisfy the inequalities for a left row. */
uint32_t axes_skip(const second_axes *axes, const axis_limits *limits, size_t row, uint32_t entry, bool looks_ahead);
