/* operator.h: what operators share. */
#pragma once

#include "column/row_store.h"
#include "exec/execute.h"
#include "function/evaluate.h"

MUST_USE status open_scan(execution *run, const plan *node, flow **out);
MUST_USE status open_values(execution *run, const plan *node, flow **out);
MUST_USE status open_project(execution *run, const plan *node, flow **out);
MUST_USE status open_filter(execution *run, const plan *node, flow **out);
MUST_USE status open_limit(execution *run, const plan *node, flow **out);
MUST_USE status open_aggregate(execution *run, const plan *node, flow **out);
MUST_USE status open_sort(execution *run, const plan *node, flow **out);
MUST_USE status open_join(execution *run, const plan *node, flow **out);
MUST_USE status open_asof(execution *run, const plan *node, flow **out);
MUST_USE status open_window_join(execution *run, const plan *node, flow **out);
MUST_USE status open_union(execution *run, const plan *node, flow **out);
MUST_USE status open_window(execution *run, const plan *node, flow **out);
MUST_USE status open_generate(execution *run, const plan *node, flow **out);
MUST_USE status open_stored(execution *run, const plan *node, flow **out);
MUST_USE status open_recursion(execution *run, const plan *node, flow **out);

/* Reads a flow whose morsels must be started last first, and gives one that can be read in order. */
MUST_USE status flow_forwards(execution *run, const plan *node, flow **rows);

/* Keeps `limit` rows after the first `offset`, and reads little more than those. */
MUST_USE status limit_flow(execution *run, const plan *node, size_t offset, size_t limit, flow **rows);

/* False only if nothing above a node that is being opened can tell in what order it gives its rows. */
bool order_is_seen(const execution *run, const plan *node);

/* A run like `outer`, whose memory can be freed early with arena_free(inner->scope). */
MUST_USE status execution_nest(execution *outer, execution *inner);

/* For a join that is `at_most_one`. */
MUST_USE status fail_many_rows(ctx *cx, const plan *join);

/* A flow that turns each batch of its input into any number of batches. Embedded first in an operator's struct. */
typedef struct stage {
    flow base;
    flow *input;
    status (*push)(ctx *cx, struct stage *self, const batch *rows, receiver *to);
} stage;

/* The stage has its input's morsels, and no bounds unless the operator adds them. */
void stage_init(stage *self, flow *input, status (*push)(ctx *, stage *, const batch *, receiver *));
MUST_USE status stage_read(ctx *cx, flow *self, size_t morsel, receiver *to);

/* For a stage that never adds rows to a morsel. */
size_t stage_most_rows(const flow *self, size_t morsel);

/* Computes `exprs` over a flow of `columns`. Plain columns keep their bounds. */
MUST_USE status project_flow(arena *scope, flow *input, column_list columns, expr_list exprs, flow **out);

/* The `wanted` ones of a batch that holds `columns`, in scratch memory. */
MUST_USE status select_columns(ctx *cx, const batch *rows, column_list columns, column_list wanted, batch *out);

/* Whether the bounds of a morsel of `input`, which holds `columns`, leave any chance that `condition` is true. */
bool morsel_may_satisfy(const flow *input, size_t morsel, column_list columns, const expr *condition);

/* Under EXPLAIN ANALYZE, adds to the node's line: the method that it chose, say. */
MUST_USE status explain_note(execution *run, const plan *node, const char *note);

/* Lets notes on `stand_in` go to the node that it is run for. A node that is not opened itself shows `rows`. */
MUST_USE status explain_stand_in(execution *run, const plan *node, const plan *stand_in, size_t rows);

/* NULL unless the plan runs under EXPLAIN ANALYZE. */
scan_meter *explain_meter(const execution *run, const plan *node);
atomic_size_t *explain_spill_meter(const execution *run, const plan *node); /* of the bytes written */

/* Opens a node so that its rows and time are recorded. */
MUST_USE status open_profiled(execution *run, const plan *node, status (*open)(execution *, const plan *, flow **),
                              flow **out);
