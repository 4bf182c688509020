/* execute.h: plans to flows.
 * Opening an operator does all that must happen before its first row: an aggregate reads its whole input there,
 * and a join builds its table. So an operator chooses its method from what it has seen, in ordinary code. */
#pragma once

#include "plan/plan.h"

typedef struct execution {
    ctx *cx;
    arena *scope;               /* lives until the last row has been read */
    struct profile *profile;    /* under EXPLAIN ANALYZE */
    struct stored_rows *stored; /* what PLAN_STORED leaves read */
    struct execution *parent;   /* of one level of a recursion */
    const plan *unordered;      /* a node that is being opened for one that cannot tell the order of its rows */
    bool is_part;               /* of an operator that has spilled */
} execution;

/* The flow's batches hold node->columns. */
MUST_USE status open_plan(execution *run, const plan *node, flow **out);

/* The same, for a caller that reads a few morsels at a time: they can always be started first first. */
MUST_USE status open_in_order(execution *run, const plan *node, flow **out);

/* The plan as text, a line for each node; with `analyze`, after running it. */
MUST_USE status explain_plan(ctx *cx, arena *scope, const plan *root, bool analyze, str *out);
