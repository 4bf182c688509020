/* margins.h: the rows around a block of one sorted partition that its frames and offsets reach into. */
#pragma once

#include "exec/window/windowing.h"

/* Moves *edge, a block's first or last chunk, outward over its margin. */
MUST_USE status widen_by_margin(ctx *cx, const windowing *all, const pile *rows, bool is_later, size_t *edge);
