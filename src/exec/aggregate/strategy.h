/* strategy.h: the ways to turn morsels into groups. Each appends the groups of its tables to `out`, and leaves the rows
 * that it has no room for in `input`, which has then overflowed. */
#pragma once

#include "exec/aggregate/group_table.h"
#include "exec/spill/spilling.h"

static inline bool needs_whole_groups(const expr *call) {
    return call->distinct || !aggregate_methods_of(call)->merge;
}

/* Reads the first *morsels_read morsels: all, unless there turn out to be so many groups that splitting is better.
 * A group may be in several tables. */
MUST_USE status group_in_lanes(execution *run, const grouping *what, spool *input, size_t *morsels_read,
                               new_groups_list *out);

/* Reads the morsels from `first` on. One table sees all of a group's rows there, in order. Groups that `out` has
 * already must be merged, and take in their equals. */
MUST_USE status group_by_splitting(execution *run, const grouping *what, spool *input, size_t first,
                                   new_groups_list *out);

/* Chooses between those two, and merges the groups. */
MUST_USE status make_groups(execution *run, const grouping *what, spool *input, new_groups_list *out);

MUST_USE status open_groups(execution *run, const plan *node, new_groups_list groups, flow **out);

/* Finishes what make_groups could not. `early` is what it made. */
MUST_USE status spill_groups(execution *run, const plan *node, const grouping *what, spool *input,
                             new_groups_list early, flow **out);
