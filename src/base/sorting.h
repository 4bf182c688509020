/* sorting.h: qsort_r for arrays that grow with the data: it can be interrupted, and its spare room is counted. */
#pragma once

#include "base/context.h"

typedef int (*compare_fn)(const void *first, const void *second, void *argument);

/* After a failure the items are all still there, in some order. */
MUST_USE status sort_items(ctx *cx, void *items, size_t count, size_t size, compare_fn compare, void *argument);
