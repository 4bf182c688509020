/* aggregate.h: how an aggregate function runs, under GROUP BY and in windows alike.
 * A state is plain bytes that may be moved, and all zeros is the state of no rows. */
#pragma once

#include "column/archive.h"
#include "function/function.h"

typedef struct aggregation {
    ctx *cx;
    arena *scope; /* for whatever states point to */
    const expr *call;
    bool borrows_strings; /* the operands outlive the states */
} aggregation;

/* The operands of a call are its arguments, then its WITHIN GROUP keys. */
typedef struct aggregate_rows {
    const vector *operands;
    size_t count;
    const uint32_t *groups; /* which state each row belongs to; NULL for the first */
    const uint8_t *skipped; /* with FN_STRICT or IGNORE NULLS: the rows where an operand is NULL, if any */
    uint64_t position;      /* of the first row. Positions grow in input order, and 0 is none. */
    bool may_regroup; /* there is one group, and its rows are split among states anyway, so its sums may round in any
                         fixed way */
} aggregate_rows;

typedef struct aggregate_row {
    const datum *operands;
    uint64_t position;
} aggregate_row;

typedef struct aggregate_methods {
    size_t state_size;

    /* One of these. `update` gets flat operands unless the function has FN_ANY_FORM. */
    status (*update)(const aggregation *in, void *states, const aggregate_rows *rows);
    status (*add)(const aggregation *in, void *state, const aggregate_row *row);

    /* Either state may hold the earlier rows. Afterwards `into` may share memory with `from`, and takes no more rows.
     * A function that has no merge is given all of a group's rows, in input order. */
    void (*merge)(const aggregation *in, void *into, const void *from);

    /* The state can still take rows afterwards. The result may point into it, or into cx->scratch. */
    status (*finish)(const aggregation *in, void *state, datum *out);

    /* Optional: a quicker way to the results of many states, as for aggregate_finish. */
    status (*finish_many)(const aggregation *in, void *states, const uint32_t *which, size_t count, vector *out);

    /* Saves or loads a state, as a stream must. Without this, the function is refused there. */
    void (*archive)(archive *a, const expr *call, void *state);

    /* Optional, for a function that cannot merge: a way to follow a window's frame without reading all of it again.
     * The first is given every row, and the second each frame in turn. Neither end of the frame moves back. */
    status (*start_sliding)(const aggregation *in, const aggregate_rows *rows, void **slider);
    status (*slide)(const aggregation *in, void *slider, size_t start, size_t end, datum *out);

    /* Optional: whether Spark refuses the call in a window that has an order or a frame. */
    bool (*needs_whole_partition)(const expr *call);

    /* Optional: what stands in for the function in a window that is in ascending order of its second argument. */
    const function *when_ordered;

    bool rounds;               /* a floating-point result depends on how the rows were split among states */
    bool ignores_order;        /* any other result is the same whatever the order of the rows */
    bool takes_within_group;   /* `bind` finds the keys in call->order */
    bool takes_null_treatment; /* IGNORE NULLS and RESPECT NULLS */
    bool ignores_nulls;        /* unless told to respect them */
} aggregate_methods;

static inline const aggregate_methods *aggregate_methods_of(const expr *call) {
    return call->function->methods;
}
static inline bool aggregate_rounds(const expr *call) {
    return aggregate_methods_of(call)->rounds && type_is_floating(call->type);
}
static inline bool aggregate_sees_order(const expr *call) {
    return !aggregate_methods_of(call)->ignores_order || type_is_floating(call->type) || type_is_nested(call->type) ||
           !expr_is_deterministic(call);
}
static inline size_t aggregate_operand_count(const expr *call) {
    return call->args.count + call->order.count;
}
static inline void *aggregate_state(const expr *call, void *states, size_t index) {
    return (char *)states + index * aggregate_methods_of(call)->state_size;
}
static inline size_t group_of(const aggregate_rows *rows, size_t row) {
    return rows->groups ? rows->groups[row] : 0;
}
static inline bool is_skipped(const aggregate_rows *rows, size_t row) {
    return rows->skipped && rows->skipped[row];
}

/* For a state that points to nothing. */
void archive_plain_state(archive *a, const expr *call, void *state);

/* Narrows `rows`, which stand for those of `input`, to those that pass the call's FILTER, and computes their operands.
 */
MUST_USE status aggregate_read_operands(ctx *cx, const expr *call, frame input, aggregate_rows *rows);

/* Adds rows whose operands are of any form. Rows that come in with `skipped` set stay skipped. */
MUST_USE status aggregate_update(const aggregation *in, void *states, aggregate_rows rows);

MUST_USE status aggregate_skip_nulls(arena *scope, const vector *operand, aggregate_rows *rows);

/* The results of the states that `which` lists, or else of the first `count`, in cx->scratch. */
MUST_USE status aggregate_finish(const aggregation *in, void *states, const uint32_t *which, size_t count, vector *out);

/* A value that a state remembers. It reuses the room of the one that it replaces, unless strings are borrowed. */
typedef struct held_value {
    datum value;
    char *room;
    size_t room_size;
} held_value;

MUST_USE status hold_value(const aggregation *in, type t, const datum *value, held_value *out);

/* The start of a table row. */
#define AGGREGATE(function_name, its_methods)                                                                          \
    .name = (function_name), .kind = FUNCTION_AGGREGATE, .methods = &(its_methods)
