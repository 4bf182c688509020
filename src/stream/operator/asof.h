/* asof.h: ASOF JOIN of two streams.
 * Method:    left rows wait until the right watermark reaches them. Then the batch operator joins them to the right
 *            rows that have just become certain, and to those few from each key's history that could match. A row
 *            that a later right row might still match better is parked under its key, and tried again.
 * Invariant: a key's history is in order of time, and older than any right row that still waits.
 * Memory:    the waiting and parked rows. Of the right rows below both watermarks, one for each key if the closest
 *            row always decides the match; otherwise all that are within the tolerance. */
#pragma once

#include "stream/operator/held_rows.h"
#include "stream/operator/keyed_state.h"
#include "stream/operator/plan_leaf.h"

enum { LEFT_INPUT, RIGHT_INPUT };

/* A key's deadlines: by the lesser watermark, by the right one, and only to find the least. */
enum { HISTORY_SHRINKS, PARKED_ROW_IS_FINAL, EARLIEST_PARKED_TIME };

#define UNLIMITED INT64_MAX

typedef struct asof_key {
    held_rows history; /* right rows, by time */
    held_rows parked;  /* left rows, by the right watermark at which their match is final */
    size_t unsorted;   /* so many of the last of those, until the end of the step that parks them */
} asof_key;

typedef struct stream_asof {
    stream_operator base;
    bool looks_back, looks_ahead;
    bool closest_decides; /* ON cannot send the search past the closest row */
    int64_t tolerance;    /* in microseconds, rounded up; or UNLIMITED */
    size_t left_filter;   /* among the left operands, or NOT_FOUND */

    /* The end of the input puts rows into the history early, so for a while after a restart older ones may follow. */
    int64_t latest_restored, right_given_through;

    /* The batch join reads each side's operands and last its key's id. If it looks ahead it is a LEFT join, and gives
     * all of the left side, then the right time. */
    plan *join;
    plan_leaf *leaves[2];
} stream_asof;

static inline asof_key *asof_key_of(const stream_asof *op, uint32_t id) {
    return keyed_slot(op->base.keyed, 0, id);
}

/* One side's rows for the batch join. A key that cannot match is NULL there. */
typedef struct asof_side {
    keyed_rows keyed;
    batch_list batches;
} asof_side;

static inline const vector *asof_side_ids(const asof_side *rows, size_t batch_index) {
    const batch *all = &rows->batches.items[batch_index];
    return &all->columns[all->width - 1];
}

/* asof_slice.c */
bool is_one_slice(const ctx *cx, const stream_asof *op, const asof_side *left, const asof_side *right);
MUST_USE status join_one_slice(const operator_step *in, const stream_asof *op, const asof_side *left,
                               const asof_side *right, id_list met, flow **out);

/* asof_history.c. `met` lists the keys of both sides. A candidate's rank is its key's id. */
MUST_USE status history_find_candidates(const operator_step *in, const stream_asof *op, const asof_side *left,
                                        id_list met, held_rows *out);
MUST_USE status history_add(const operator_step *in, const stream_asof *op, const asof_side *right, id_list met);
MUST_USE status history_trim(const operator_step *in, stream_asof *op, id_list met);

/* asof_parking.c. The first takes back the rows that are due, and all those of `changed` keys. */
MUST_USE status unpark_rows(const operator_step *in, const stream_asof *op, id_list changed, id_list *met,
                            held_rows *out);
MUST_USE status park_open_matches(const operator_step *in, const stream_asof *op, flow **joined);
MUST_USE status schedule_parked(ctx *cx, const stream_asof *op, uint32_t id);
int64_t watermark_of_parked(const stream_asof *op);
