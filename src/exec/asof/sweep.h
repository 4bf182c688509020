/* sweep.h: what sweep.c shares with lookahead.c, which runs its slices for NEAREST. */
#pragma once

#include "exec/asof/carry.h"
#include "exec/asof/segment_cache.h"
#include "exec/asof/sweep_plan.h"

typedef struct sweep {
    flow base;
    asof_join *join;
    sweep_plan plan;
    meeting place;
    segment_cache left, right;
    size_t turn; /* the slice that may use `carried` */
    carry carried;
    struct local_keys *locals; /* for each worker */
    struct lookahead *ahead;
} sweep;

typedef struct running_slice {
    size_t number;
    block_list left;
    cut from, until;
    slice rows;
    batch_list right_batches;
    LIST(uint32_t) global_keys; /* of each local key; empty when they are the same */
    slice_result found;
} running_slice;

static inline uint32_t global_key(const running_slice *s, uint32_t key) {
    return s->global_keys.count ? s->global_keys.items[key] : key;
}

/* Joins the slice of this number, in scratch memory, and leaves it holding the turn. */
MUST_USE status sweep_match(ctx *cx, sweep *op, running_slice *s);
void sweep_pass_turn(sweep *op, const running_slice *s); /* with the lock held */
MUST_USE status sweep_emit(ctx *cx, const sweep *op, const running_slice *s, receiver *to);

MUST_USE status lookahead_attach(sweep *op);
