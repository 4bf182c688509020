/* window.h: window functions on a stream, in order of event time. A function either reads a few earlier rows of its
 * partition (look_back.c), or sums up all of them in a slot (running.c). */
#pragma once

#include "stream/operator/keyed_state.h"
#include "stream/operator/ordering.h"
#include "stream/operator/plan_leaf.h"

/* Which of a partition's rows a later row may read. */
typedef struct reach {
    size_t rows;       /* so many of the last */
    size_t value;      /* or, unless this is NOT_FOUND, so many of those where this operand is not NULL */
    size_t from_bound; /* or, unless this is NOT_FOUND, those from the time that this operand gives for the last row */
} reach;

typedef struct stream_window {
    stream_operator base;
    sort_column_list order;
    column_list operands;

    /* Earlier rows are kept in slot 0, and go through the batch operator again ahead of the new ones. */
    LIST(reach) reaches;
    plan *replay;
    plan_leaf *replayed;

    expr_list running; /* each has the slot after the one before */
    uint64_t rows_seen;

    column_list made; /* the operands, the results that look back, and the running ones */
} stream_window;

enum { EARLIER_ROWS_SLOT, FIRST_RUNNING_SLOT };

/* look_back.c. The first leaves *taken false for a function that reads further than a bounded way back. */
MUST_USE status look_back_take(const operator_request *in, stream_window *op, size_t index, bool *taken);
MUST_USE status look_back_finish_plan(const operator_request *in, stream_window *op);
MUST_USE status look_back(const operator_step *in, stream_window *op, const keyed_rows *rows, id_list met,
                          timed_batch_list *out);
void look_back_forget(const stream_window *op); /* the partitions whose rows no later row can reach */

/* running.c. The last adds a column to each of `batches`, which hold the same rows as `rows`. */
bool can_run(const expr *window);
size_t running_slot_size(const expr *window);
void archive_running(archive *a, const expr *window, void *slot);
MUST_USE status add_running_column(const operator_step *in, const stream_window *op, size_t index,
                                   const keyed_rows *rows, const ordered_batches *ordered, timed_batch_list batches);
