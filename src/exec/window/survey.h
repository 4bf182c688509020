/* survey.h: one pass over a sorted partition on disk, after which any run of its chunks can be told what lies outside.
 */
#pragma once

#include "exec/window/windowing.h"

typedef struct partition_survey partition_survey;

MUST_USE status survey_partition(execution *run, const windowing *all, const pile *rows, partition_survey **out);

/* Fills in what surrounds chunks [first, end). */
MUST_USE status describe_block(arena *scope, const partition_survey *survey, size_t first, size_t end,
                               window_block *out);

/* Whether the survey can stand in for the rows at the unbounded ends of the column's frame. */
bool can_be_summarised(const window_column *column);

MUST_USE status rows_are_peers(ctx *cx, const windowing *all, const batch *a, size_t a_row, const batch *b,
                               size_t b_row, bool *out);
