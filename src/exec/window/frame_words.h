/* frame_words.h: the commonest aggregates over frames, without a state for each row. */
#pragma once

#include "exec/window/frames.h"

/* Does what aggregate_frames does, if the call is a count, a sum or mean of doubles, or the least or greatest of 64-bit
 * values. The frames' ends must never decrease. */
MUST_USE status try_sliding_words(const window_rows *in, size_t frame_count, result_writer *out, bool *done);
