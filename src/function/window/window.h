/* window.h: window expressions, and how the functions that exist only for them run. */
#pragma once

#include "function/function.h"

/* An EXPR_WINDOW's arguments, then its partition keys; its `order` is the window's. Lifting moves both to the plan.
 * The call's kind is EXPR_WINDOW too, so that nothing takes it for a GROUP BY aggregate.
 * A bound with an offset is, for ROWS, a literal that is negative for earlier rows. For RANGE it is the value of
 * the order key at that end of the frame. Other bounds are NULL. */
enum { WINDOW_CALL, WINDOW_START, WINDOW_END, WINDOW_ARGUMENT_COUNT };

/* Kept in the expression's variant. */
typedef struct window_frame {
    frame_kind kind;
    bound_kind start, end;
} window_frame;

static inline int64_t frame_to_variant(window_frame shape) {
    return shape.kind | shape.start << 8 | shape.end << 16;
}
static inline window_frame frame_of_window(const expr *window) {
    return (window_frame){window->variant & 0xFF, window->variant >> 8 & 0xFF, window->variant >> 16};
}
static inline const expr *window_call(const expr *window) {
    return window->args.items[WINDOW_CALL];
}
static inline bool frame_is_whole_partition(window_frame shape) {
    return shape.start == BOUND_UNBOUNDED_PRECEDING && shape.end == BOUND_UNBOUNDED_FOLLOWING;
}

/* The rest of a partition, where it is too large to be given whole. All zeros otherwise. */
typedef struct window_surroundings {
    size_t rows_before, rows_after;
    size_t peers_before, peers_after; /* those of them that tie with the first given row, and with the last */
    size_t groups_before;             /* of peers, that start among the rows before */
} window_surroundings;

/* Whole partitions, or one stretch of one, in order. Results go in cx->scratch. */
typedef struct window_rows {
    ctx *cx;
    const expr *call;
    const vector *operands; /* of any form */
    size_t count;
    index_list partitions;                     /* the first row of each, and last `count` */
    const uint8_t *starts_peers;               /* for each row: whether it does not tie with the one before */
    const uint32_t *frame_starts, *frame_ends; /* for functions that read the frame; neither ever decreases */
    const uint8_t *filtered_out;               /* by an aggregate's FILTER, if it has one */
    window_surroundings around;
    void *earlier_state,
        *later_state; /* of the surrounding rows, on the side where an aggregate's frame is unbounded */
} window_rows;

/* At most a batch of rows, each with the row that was picked for it. */
typedef struct picked_rows {
    ctx *cx;
    const expr *call;
    size_t count;
    const uint32_t *picks; /* NO_ROW where there is none */
    const vector *current, *picked;
} picked_rows;

typedef enum frame_rule {
    TAKES_ANY_FRAME,
    NEEDS_ROWS_SO_FAR,  /* ROWS from UNBOUNDED PRECEDING to CURRENT ROW */
    NEEDS_RANGE_SO_FAR, /* the same, with RANGE */
    TAKES_NO_FRAME,
} frame_rule;

/* The variant of a function that counts rows. */
enum { NUMBER_ROWS, RANK_WITH_GAPS, RANK_DENSELY };

typedef struct window_methods {
    /* Either this, which fills a vector that is ready for it... */
    void (*compute)(const window_rows *in, vector *out);

    /* ...or these two. Without `pick`, the row that is call->variant rows away is picked. */
    status (*pick)(const window_rows *in, uint32_t *picks);
    status (*combine)(const picked_rows *in, vector *out);

    frame_rule frame;
    bool takes_null_treatment;
    bool counts_rows; /* where no rows tie, it gives each row's number */
} window_methods;

/* NULL for an aggregate. */
static inline const window_methods *window_methods_of(const expr *call) {
    return call->function->kind == FUNCTION_WINDOW ? call->function->methods : NULL;
}

/* Picks the row that is call->variant rows away, counting only values that are not NULL under IGNORE NULLS. */
MUST_USE status pick_by_offset(const window_rows *in, uint32_t *picks);

#define WINDOW_FUNCTION(function_name, its_methods)                                                                    \
    .name = (function_name), .kind = FUNCTION_WINDOW, .methods = &(its_methods)
