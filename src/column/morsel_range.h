/* morsel_range.h: some of a flow's morsels, as a flow of their own. */
#pragma once

#include "column/flow.h"

typedef struct morsel_range {
    flow base;
    flow *whole;
    size_t first;
} morsel_range;

/* Its row estimate is 0, for the caller to raise. */
morsel_range morsel_range_of(flow *whole, size_t first, size_t count);
