/* asof_spill.h: the as-of join when a side does not fit in memory. */
#pragma once

#include "exec/spill/split_rule.h"
#include "exec/spill/spool.h"

/* For each row of a side that is read whole: to partition it, and to index it. */
#define PARTITION_NEED ((footprint){.copies = 1, .row_bytes = 32})
#define INDEX_NEED ((footprint){.copies = 1, .row_bytes = 48})

/* asof_budget.c: the join in memory, by the best method or by one that holds only the right side. */
MUST_USE status asof_in_memory(execution *run, const plan *node, flow **inputs, flow **out);
MUST_USE status asof_streaming_left(execution *run, const plan *node, flow **inputs, flow **out);

MUST_USE status spill_asof(execution *run, const plan *node, spool **inputs, flow **out);

/* boundary_rows.c: for each key, the row that a left row beyond all of `rows` would match: the latest and last, or
 * looking forward the earliest and first. */
typedef struct boundary_rule {
    key_list keys;
    size_t time_column;
    bool forward;
    spill_file *file; /* where the result is written */
} boundary_rule;

MUST_USE status find_boundary_rows(ctx *cx, arena *scope, const boundary_rule *rule, const pile *rows, pile *out);
