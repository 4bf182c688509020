/* segment_cache.h: loads the segments of a sweep as its slices need them, and frees them behind it. */
#pragma once

#include "base/meeting.h"
#include "exec/asof/asof.h"

typedef struct segment_cache {
    side *side;
    meeting *place;
    struct cached_segment *entries;
    size_t retired;              /* every segment before this one */
    size_t wanted_end;           /* no later segment is loaded ahead */
    size_t reach;                /* nor any that is more than this past the retired ones */
    struct segment_cache *ahead; /* where a worker finds other loading to do rather than wait */
    size_t next_unclaimed;
} segment_cache;

MUST_USE status segment_cache_init(segment_cache *cache, side *s, meeting *place);

/* The segment's blocks stay loaded until the caller's scratch memory is rewound. */
MUST_USE status segment_acquire(ctx *cx, segment_cache *cache, size_t index);

/* With the lock held: no later slice needs the segments before `end`. */
void segments_retire(segment_cache *cache, size_t end);
