/* spilled_join.h: what the hash join and the as-of join share when they spill. */
#pragma once

#include "exec/spill/spilling.h"

/* Embedded first. Each side's rows are its own columns, then what they are split by, then the left's position. */
typedef struct spilled_join {
    spilling base;
    plan *node; /* the join, as it is run on each part */
    expr_list stored[MOST_SIDES];

    /* The in-memory join, which must hold only its right side. */
    status (*open_streaming_left)(execution *run, const plan *node, flow **inputs, flow **out);
} spilled_join;

/* Finds the keys. The caller has filled in the operator's functions, and may then add to `stored`. */
MUST_USE status spilled_join_init(execution *run, const plan *node, spilled_join *op);
MUST_USE status spilled_join_run(execution *run, spilled_join *op, spool **inputs, flow **out);

/* For a part that cannot be split: joins its whole left side with one block of its right at a time, noting which left
 * rows have matched. An as-of join's blocks must be in order of time. */
MUST_USE status join_by_blocks(execution *run, spilled_join *op, const pile *left, const pile *right);
