/* spilling.h: runs an operator whose input does not fit in memory.
 * Method:  the input is split into parts on disk: by hash, and then by range wherever a part is still too large. The
 *          in-memory operator runs on one part after another, with every thread, and its results go back to disk.
 *          Where their order matters, rows carry their position in the input, and are sorted by it at the end.
 * Memory:  the allowance while it runs, and next to nothing once it is open, so the operators of a plan take turns. */
#pragma once

#include "exec/spill/split_rule.h"
#include "exec/spill/spool.h"

enum { MOST_SIDES = 2 };

/* The rows of some keys, from each input. */
typedef struct spill_part {
    pile sides[MOST_SIDES];
    bool has_one_key;
    size_t depth; /* how many times its rows have been split */
} spill_part;

/* Rows of the first side can get one more column, last, for their position: that of their morsel, as morsel_position
 * gives it, plus their place there. To restore the order, the operator passes it on after its `result_width` columns.
 */
typedef enum position_use { NO_POSITIONS, GIVE_POSITIONS, RESTORE_ORDER } position_use;

/* Embedded first in an operator's own struct. */
typedef struct spilling {
    const plan *node; /* for EXPLAIN ANALYZE */
    size_t side_count;
    key_list keys[MOST_SIDES];
    footprint needs[MOST_SIDES];

    /* The in-memory operator. `run` ends with the part. */
    status (*open_part)(execution *run, struct spilling *self, const spill_part *part, flow **inputs, flow **out);

    /* Optional: deals with a part that is too large, by way of the functions below. By default it is split, or is run
     * as it is if it has one key. */
    status (*tackle)(execution *run, struct spilling *self, const spill_part *part);

    position_use positions;
    size_t result_width;
    bool needs_first_side; /* a part that has none of it gives no rows */
    bool is_sequential;    /* a part is read as one morsel */
    size_t most_rows;      /* if not 0: no part need run once there are this many results */

    arena *scope;
    spill_file *file;
    pile results;
    split_rule by_position; /* when the order is to be restored, results go to `ranges` instead */
    pile *ranges;
    size_t part_count;
} spilling;

/* Readies a struct whose first fields are filled in. Its results last as long as `run`. */
MUST_USE status spilling_start(execution *run, spilling *op);

/* Works through all the rows of a spool for each side, which are released. `rows`, if given, are stages over them to
 * read instead. */
MUST_USE status spill_spools(execution *run, spilling *op, spool **inputs, flow **rows);

/* Runs a part if it fits, and tackles it otherwise. */
MUST_USE status spill_conquer(execution *run, spilling *op, const spill_part *part);
MUST_USE status spill_run_part(execution *run, spilling *op, const spill_part *part);
MUST_USE status spill_split(execution *run, spilling *op, const spill_part *part); /* by key, and conquers the pieces */

MUST_USE status spill_split_by(execution *run, spilling *op, const spill_part *part, const split_rule *rule);
size_t spill_part_cost(const spilling *op, const spill_part *part);

/* Between these two an operator can run in a way of its own. The second adds `results`, and frees inner->scope. */
MUST_USE status spill_begin_part(execution *run, execution *inner);
MUST_USE status spill_end_part(execution *inner, spilling *op, flow *results);

/* A rule that cuts a part by range into pieces that should fit, and those pieces, in run->scope. */
MUST_USE status spill_choose_ranges(execution *run, const spilling *op, const spill_part *part, const key_list *keys,
                                    split_rule *out);
MUST_USE status spill_divide(execution *run, const spilling *op, const spill_part *part, const split_rule *rule,
                             const key_list *keys, spill_part **out);

/* The end of the longest run of chunks from `first` on that fits the allowance; at least one chunk. */
size_t spill_block_end(const ctx *cx, const pile *rows, footprint need, size_t first);

MUST_USE status spill_add_results(execution *run, spilling *op, flow *rows);

MUST_USE status spilling_finish(execution *run, spilling *op, flow **out);

/* Where a morsel's first row stands in the input. */
enum { MORSEL_ROW_BITS = 38 };
static inline uint64_t morsel_position(size_t morsel) {
    return ((uint64_t)morsel << MORSEL_ROW_BITS) + 1;
}
