/* sort_flow.h: a stable sort of any number of rows, in memory or not. */
#pragma once

#include "exec/spill/spilling.h"

typedef struct sort_request {
    const plan *node; /* for EXPLAIN ANALYZE */
    key_list keys;
    size_t width; /* the result has this many of the columns, from the first on */
    size_t limit; /* rows past this many may be left out */
} sort_request;

MUST_USE status sort_flow(execution *run, const sort_request *request, flow *rows, flow **out);

/* The result is on disk. `holder`, if given, is what holds `rows`; it is freed as soon as they have been read. */
MUST_USE status sort_pile(execution *run, const sort_request *request, pile rows, arena *holder, pile *out);
