/* sort_flow.h: a stable sort of any number of rows, in memory or not. */
#pragma once

#include "exec/spill/spilling.h"

#define SORT_NEED ((footprint){.copies = 1, .row_bytes = 28})

typedef struct sort_request {
    const plan *node; /* for EXPLAIN ANALYZE */
    key_list keys;
    size_t width; /* the result has this many of the columns, from the first on */
    size_t limit; /* rows past this many may be left out */
} sort_request;

MUST_USE status sort_flow(execution *run, const sort_request *request, flow *rows, flow **out);

/* Sorts each of some piles, and gives them end to end, on disk. */
MUST_USE status sort_ranges(execution *run, const sort_request *request, const pile *ranges, size_t count, pile *out);
