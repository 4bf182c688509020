/* partition_nearest.h: NEAREST across buckets of time, where a row's neighbours may lie in other buckets. */
#pragma once

#include "exec/asof/slice.h"

/* Consecutive buckets. Its open rows have their positions in the whole left side. */
typedef struct seam {
    neighbours *edges;
    open_row_list waiting;    /* for a later row */
    open_row_list unfinished; /* they have a later row, and no earlier one yet */
} seam;

/* Turns positions in a bucket into positions in the whole left side. */
MUST_USE status place_open_rows(ctx *cx, piece_list pages, open_row_list open);

/* Takes in the next bucket, and writes the matches that are settled, by position. */
MUST_USE status seam_extend(arena *scope, seam *so_far, const slice *rows, const slice_result *found, rank *matches);

MUST_USE status seams_close(arena *scope, const ruler *by, seam *seams, size_t count, size_t key_count, rank *matches);
