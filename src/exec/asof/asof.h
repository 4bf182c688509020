/* asof.h: what the methods of ASOF JOIN share. docs/asof-join.md says when each is chosen. */
#pragma once

#include "column/key_table.h"
#include "exec/asof/second_axis.h"
#include "exec/asof/slice.h"
#include "exec/operator.h"

/* A batch of one side: the columns that are needed after matching, and its rows in normal form. */
typedef struct block {
    batch payload;
    piece rows;
    bool dead; /* no row has a time */
} block;

typedef LIST(block) block_list;

/* Consecutive blocks: a morsel of the input, or a like amount of what has been collected. */
typedef struct segment {
    size_t morsel, most_rows;
    int64_t min, max; /* no time lies outside these; min > max if there is none */
    block_list blocks;
} segment;

typedef LIST(segment) segment_list;

/* Everything here that has an order is in walk order: that of the input, or its reverse in a forward join. */
typedef struct side {
    struct asof_join *join;
    bool is_left;
    flow *input;        /* the payload, the time, the keys, and last a left side's filter */
    struct spool *held; /* under the input, unless the join is sure to fit in memory */
    column_list payload;
    size_t time_in_payload;           /* where the payload has the time as well, or NOT_FOUND */
    struct mapped_dictionary *recent; /* for each worker */
    segment_list segments;            /* from the input's bounds, or from collecting it */
    bool has_segments, collected;
    block_list blocks;      /* once collected */
    size_t row_count;       /* an estimate until then */
    datum_list wanted_keys; /* of a small left side: the values of its first key, to rule out right morsels */
    bool lists_keys;
} side;

/* The right side, ready to be searched. */
typedef struct right_index {
    time_index index;
    row_store store;
} right_index;

typedef struct asof_join {
    execution *run;
    const plan *node;
    side left, right;
    type left_time, right_time;
    key_table *keys;
    arena *arenas;               /* for each worker, as long as the join */
    expr *near_bound, *residual; /* the plan's, unless clocks change within the data */
    bool crosses_clock_change;
    bool streams_left; /* because it would not fit in memory */
    ruler measure;
    column_list tested;      /* what the bounds and the residual read */
    const right_index *kept; /* by the right side's table, which is then not read */

    /* In a chain of joins with one left side. */
    struct asof_join *left_keeper; /* the join that owns it, or else this one */
    time_index *left_index;        /* the keeper's, once some join has needed it */
} asof_join;

static inline bool is_forward(const asof_join *join) {
    return join->node->asof.forward;
}
static inline const ruler *nearest_ruler(const asof_join *join) {
    return join->node->asof.nearest ? &join->measure : NULL;
}

/* A strict join's left times are moved one tick, which makes it inclusive. */
static inline bool moves_left_times(const asof_join *join) {
    return join->node->asof.strict && !join->node->asof.nearest;
}

/* An implied tolerance only saves work: ON has the last word. */
static inline bool enforces_tolerance(const asof_join *join) {
    return join->node->asof.has_tolerance && !join->node->asof.tolerance_is_implied;
}
static inline size_t key_count(const asof_join *join) {
    return FIRST_KEY + key_table_count(join->keys);
}

/* What a block's rows are called in a store whose batches are in walk order. */
static inline uint32_t mirror_mask(const asof_join *join) {
    return is_forward(join) ? MAX_BATCH_ROWS - 1 : 0;
}
static inline rank rank_of(const asof_join *join, row_ref ref) {
    return (ref ^ mirror_mask(join)) + 1;
}
static inline rank first_rank(const asof_join *join, size_t batch_index, size_t rows) {
    return rank_of(join, ref_make(batch_index, is_forward(join) ? rows - 1 : 0));
}

static inline bool is_payload(const asof_join *join, column_id id) {
    return column_position(join->node->columns, id) != NOT_FOUND || column_position(join->tested, id) != NOT_FOUND;
}

/* asof.c: the steps of open_asof. */
MUST_USE status asof_join_create(execution *run, const plan *node, asof_join **out);
MUST_USE status asof_open_side(asof_join *join, side *s);             /* for operands that have order codes */
MUST_USE status asof_take_side(asof_join *join, side *s, flow *rows); /* the same, with its input open */
MUST_USE status asof_open_method(asof_join *join, flow **out);

size_t asof_cached_rows(const ctx *cx); /* so many rows, or an index of them, stay in cache */

/* Once the left side is open: what an index of so many right rows would do for the join. */
typedef enum index_need { INDEX_IS_NO_HELP, INDEX_HELPS, INDEX_IS_NEEDED } index_need;
index_need asof_index_need(const asof_join *join, size_t right_rows);

/* Leaves *out NULL unless the right side's table has an index, or should. */
MUST_USE status open_with_kept_index(execution *run, const plan *node, flow *left, flow **out);

/* kept_index.c. Sets join->kept, and stands in for opening the right side, if its table has an index or should. */
MUST_USE status use_kept_index(asof_join *join);

/* feature_chain.c. Leaves *out NULL unless the join ends a chain that is best run as one. */
MUST_USE status open_feature_chain(execution *run, const plan *top, flow **out);

/* index_right.c */
MUST_USE status index_right_side(asof_join *join, right_index *out);

/* The left and the right. With spools for them, opening gives STOP if a side that must be read whole does not fit. */
typedef struct asof_inputs {
    flow **rows;
    struct spool **held;
    bool streams_left;
} asof_inputs;

MUST_USE status asof_open_flows(execution *run, const plan *node, asof_inputs inputs, flow **out);

/* asof_budget.c */
MUST_USE status asof_within_budget(execution *run, const plan *node, flow **inputs, flow **out);
MUST_USE status side_reserve(side *s);

/* normalise.c */
MUST_USE status side_prepare(asof_join *join, side *s, flow *input, column_list columns, expr *time);
bool side_time_bounds(const side *s, size_t morsel, int64_t *min, int64_t *max);

/* Without a keeper, the block lives in scratch memory and in `rows`. */
MUST_USE status normalise(ctx *cx, side *s, const batch *rows, keeper *holder, block *out);

/* side.c */
MUST_USE status side_read_morsel(ctx *cx, side *s, size_t morsel, keeper *holder, block_list *out);
MUST_USE status side_find_segments(side *s); /* if the input has bounds */
MUST_USE status side_collect(side *s);
MUST_USE status side_cut_segments(side *s, size_t rows_each); /* of a collected side */
bool side_is_ordered(const side *s);                          /* no segment reaches past the next */
segment side_extent(const side *s);                           /* the least and greatest time of its segments */
bool right_morsel_is_useless(const asof_join *join, size_t morsel);

/* Of a collected side. The left's tags are positions from 0, and the right's are ranks in the store. */
MUST_USE status side_pieces(side *s, piece_list *out);
MUST_USE status side_store(side *s, row_store *out);

/* side_index.c. Of a collected side; its entries have its tags. */
MUST_USE status side_index(side *s, arena *scope, time_index *out);

/* operand.c. Replaces operands that have no 64-bit code with a BIGINT column that orders the same way. */
typedef struct operand {
    flow *input;
    column_list columns;
    expr *time;
} operand;

MUST_USE status encode_operands(execution *run, operand *left, operand *right);

/* output.c. `matches` is in walk order. */
MUST_USE status emit_matches(ctx *cx, const asof_join *join, const block *left, const rank *matches,
                             const row_store *right, receiver *to);

/* Which of the pairs (left_rows[i], refs[i]) satisfy the condition. */
MUST_USE status test_pairs(ctx *cx, const asof_join *join, const expr *condition, const batch *left,
                           const uint32_t *left_rows, const row_store *right, const row_ref *refs, size_t count,
                           uint8_t **holds);

/* A flow over a collected left side. `find` gives the matches of one block, in memory of its own or in scratch. */
typedef status (*match_finder)(ctx *cx, const void *state, const block *left, const rank **matches);
MUST_USE status open_matched(asof_join *join, const row_store *right, match_finder find, const void *state, flow **out);
MUST_USE status find_by_position(ctx *cx, const void *all_matches, const block *left, const rank **matches);

/* The methods. open_runs leaves *out NULL unless both sides are grouped by key. */
MUST_USE status open_sweep(asof_join *join, flow **out);
MUST_USE status open_partitioned(asof_join *join, flow **out);
MUST_USE status open_index_right(asof_join *join, flow **out);
MUST_USE status open_index_left(asof_join *join, flow **out);
MUST_USE status open_runs(asof_join *join, flow **out);

/* clock_change.c */
MUST_USE status allow_for_clock_changes(asof_join *join);
bool clock_changes_near(const asof_join *join, int64_t first_time, int64_t last_time);

/* residual.c. Moves each left row's entry outward to the closest one that satisfies all of ON, or to its guard. */
typedef struct candidates {
    const asof_join *join;
    const time_index *index;
    const row_store *right;
    const block *left;
    const uint32_t *keys;
    uint32_t *entries;
    const second_axes *axes;
    bool looks_ahead; /* outward is toward later entries */
} candidates;

MUST_USE status apply_residual(ctx *cx, const candidates *found);
