/* slice.h: the join of as many rows as fit the cache: a stretch of time, or a partition. */
#pragma once

#include "exec/asof/asof_kernels.h"

typedef struct slice {
    piece_list left, right; /* the right pieces in order of rank, without any row that an earlier slice has passed on */
    size_t key_count;
    bool passes_on; /* whether `latest` is wanted */
    int64_t until;
    const ruler *nearest; /* set when the match may be on either side */
    int64_t horizon;      /* with that and `passes_on`: other slices may have right rows after this, and none before */
} slice;

/* A left row whose nearest row may be in another slice. */
typedef struct open_row {
    int64_t time;
    uint32_t position, key;
    neighbours found;
} open_row;

typedef LIST(open_row) open_row_list;

typedef struct slice_result {
    rank *matches; /* for the left rows, in their order */
    rank *latest;  /* for each key, its last right row that is not after `until` */

    /* With `nearest` and `passes_on`. */
    neighbours *edges; /* for each key, `latest` and its first right row */
    open_row_list open;
} slice_result;

/* The result is in scratch memory. */
MUST_USE status slice_join(ctx *cx, const slice *rows, slice_result *out);

/* An index of left rows, for right rows to compete in. A row's tag is its position, from 1. */
MUST_USE status index_left_rows(ctx *cx, arena *scope, const slice *rows, time_index *out);

/* A contender for each gap or, looking both ways, the two that make its `neighbours`. */
MUST_USE status contenders_create(arena *scope, const time_index *index, bool both_ways, contender **out);

/* Hands each gap's winner on to the later left rows whose gaps are empty. Writes by_tag[0] too. */
void award_matches(const time_index *index, const contender *best, rank *by_tag);
void award_nearest(const slice *rows, const time_index *left, neighbours *gaps, slice_result *out);
