/* deadlines.h: a time for each of some numbered things, from which the earliest is taken. Zeroed is empty.
 * Method: a binary heap that knows each thing's place, so that a time can be changed or cleared. */
#pragma once

#include "base/arena.h"

typedef struct deadline {
    int64_t time;
    uint32_t id;
} deadline;

typedef struct deadlines {
    LIST(deadline) heap;
    LIST(uint32_t) places; /* for each id: its index in the heap plus 1, or 0 */
} deadlines;

MUST_USE status deadlines_set(arena *scope, deadlines *all, uint32_t id, int64_t time);
void deadlines_clear(deadlines *all, uint32_t id);
bool deadlines_find(const deadlines *all, uint32_t id, int64_t *time);

/* INT64_MAX if there is none. */
int64_t deadlines_earliest(const deadlines *all);

/* Removes the earliest, if it is no later than `limit`. Of equal times, the lowest id is first. */
bool deadlines_take_due(deadlines *all, int64_t limit, uint32_t *id);
