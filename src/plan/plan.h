/* plan.h: what a query computes. The binder builds it, the optimiser rewrites it, and execution only reads it. */
#pragma once

#include "format/table.h"
#include "function/expr.h"

typedef enum plan_kind {
    PLAN_SCAN,      /* made[i] is field scan.fields[i] of `table` */
    PLAN_VALUES,    /* `exprs` holds `limit` rows of made.count constants */
    PLAN_PROJECT,   /* made[i] = exprs[i]; nothing passes through */
    PLAN_FILTER,    /* condition */
    PLAN_AGGREGATE, /* key_columns[i] = keys[i], made[i] = the aggregate call exprs[i]; nothing passes through */
    PLAN_SORT,      /* order; only the first `limit` rows are needed */
    PLAN_LIMIT,     /* offset, limit */
    PLAN_JOIN,      /* join, keys[i] = right_keys[i], condition */
    PLAN_ASOF,      /* the same, and `asof` */
    PLAN_UNION,     /* made[i] is column i of each input in turn */
    PLAN_WINDOW,    /* made[i] = the window expression exprs[i], partitioned by `keys` in `order` */
    PLAN_GENERATE,  /* `made` are the columns of the generator call exprs[0]; `join` is INNER or LEFT */
    PLAN_STORED,    /* made[i] is field scan.fields[i] of the rows that the statement holds under `source` */
    PLAN_RECURSE,   /* input 0, then input 1 over the last rows added, which it reads as `source`, until it adds none */
    PLAN_WATERMARK, /* of a stream: keys[0], a column, is its event time, and comes at most `delay` out of order */
    PLAN_PROCESS,   /* of a stream: `made` is what `processor` yields from `exprs`, for each value of `keys` */
    PLAN_WINDOW_JOIN, /* made[i] = the aggregate call exprs[i] over the right rows of a left row's keys and window */
    PLAN_SESSIONS, /* of a stream: widens each row's span, the first two `keys`, to its session among the other keys */
} plan_kind;

enum { SESSION_START, SESSION_END, SESSION_BOUNDS };

/* The binder leaves all of ON in `condition`; the optimiser moves what it can to the keys and to here. */
typedef struct asof_match {
    expr *left_time, *right_time; /* of one type */
    bool forward, strict;
    expr *left_filter;           /* a left row that fails it has no match */
    expr *far_bound;             /* once it fails for a right row, it fails for all that are farther away */
    expr *near_bound;            /* once it holds for a right row, it holds for all that are farther away */
    const time_zone *wall_clock; /* the bounds keep those promises only while this zone's clocks do not change */
    bool nearest;                /* it looks both ways, and `forward` is false */

    /* No match is farther away than this: `real` for FLOAT and DOUBLE, or else `integer` in the units that both
     * operands are stored in. An implied one follows from terms of ON, which are still there to be tested. */
    datum tolerance;
    bool has_tolerance, tolerance_is_implied;

    /* A window runs from left_time through window_end, and may take in the row that prevails at its start. */
    expr *window_end;
    bool prevailing, excludes_start, excludes_end;
} asof_match;

#define NO_LIMIT SIZE_MAX

typedef struct plan {
    plan_kind kind;
    span at;
    LIST(struct plan *) inputs;

    /* What it emits, in this order: any of the columns that it makes or that pass through it. */
    column_list columns;

    column_list made, key_columns;
    expr_list exprs, keys, right_keys;
    LIST(bool) null_safe; /* for each join key: compared with <=> */
    expr *condition;
    sort_key_list order;
    size_t offset, limit;
    join_kind join;
    asof_match asof;
    const table *table;
    scan_request scan;
    int64_t delay; /* in microseconds */
    const struct stateful_processor *processor;

    /* A join with a `source` is dependent: its right input reads there the distinct values of the first
     * `domain_width` left keys. */
    uint64_t source;
    size_t domain_width;
    struct shared_plan *shared; /* what fills the source of a PLAN_STORED, unless an operator above does */
    size_t level_limit;         /* of PLAN_RECURSE, which may also stop after `limit` rows */
    bool at_most_one;           /* of a LEFT join: a second match is an error */
    bool is_tentative;          /* of a filter that is repeated further up: rows that make it fail pass */
    bool is_implied;            /* stands for a subquery, DISTINCT or a set operation, not for a clause of its kind */
    bool within_watermark;      /* of an aggregate that drops duplicates: it forgets a key after the delay */
    size_t size, height;        /* of the tree, as the binder built it */
} plan;

/* A CTE that is computed once, however often it is read. */
typedef struct shared_plan {
    plan *root;
    uint64_t source;
    size_t reads; /* counted by the optimiser */
    bool is_optimised;
    bool is_stream; /* known ahead, since a walk that entered it at each read could take exponential time */
} shared_plan;

static inline plan *plan_input(const plan *node, size_t index) {
    return node->inputs.items[index];
}

/* A node that passes on all the columns of its inputs, either of which may be NULL. */
MUST_USE status plan_new(arena *scope, plan_kind kind, plan *input, plan *right, plan **out);

MUST_USE status plan_add_input(arena *scope, plan *node, plan *input);

void plan_measure(plan *node); /* sets its size and height, after its inputs were replaced */
/* VALUES with new columns of the given names and types, and no rows yet. */
MUST_USE status plan_values(ctx *cx, arena *scope, field_list fields, plan **out);
/* What a SELECT without FROM reads: one row of no columns. */
MUST_USE status plan_empty_row(arena *scope, plan **out);
bool plan_is_empty_row(const plan *node);
/* A leaf with new columns of the given names and types. */
MUST_USE status plan_stored(ctx *cx, arena *scope, uint64_t source, column_list fields, plan **out);

/* Wraps *left in a join that has no keys or condition yet. */
MUST_USE status plan_join(arena *scope, join_kind kind, plan **left, plan *right);
MUST_USE status plan_add_key(arena *scope, plan *join, expr *left, expr *right, bool null_safe);

/* Adds an output column that `value` defines: a new one, a given one, or one of the input's. */
MUST_USE status plan_define(ctx *cx, arena *scope, plan *node, expr *value, column *out);
MUST_USE status plan_define_as(arena *scope, plan *node, expr *value, column defined);
MUST_USE status plan_pass(ctx *cx, arena *scope, plan *node, column_list columns);

/* These wrap *node. A NULL condition adds nothing. A projection's columns get new ids. */
MUST_USE status plan_filter(arena *scope, expr *condition, plan **node);
MUST_USE status plan_project(ctx *cx, arena *scope, expr_list exprs, plan **node);

/* These keep some columns of *node, ids too, in a projection that more may be defined in. The second keeps all and
 * adds one. */
MUST_USE status plan_keep(ctx *cx, arena *scope, column_list kept, plan **node);
MUST_USE status plan_extend(ctx *cx, arena *scope, expr *value, plan **node, column *out);

/* An aggregate with no keys or calls yet. */
MUST_USE status plan_aggregate(arena *scope, plan **node);
MUST_USE status plan_group_by(ctx *cx, arena *scope, plan *aggregate, expr *key, column *out);
/* Keeps one of each set of equal rows. */
MUST_USE status plan_distinct(ctx *cx, arena *scope, plan **node);

/* A tree that can be rewritten on its own. It has the same column ids, so a projection must give it new ones. */
MUST_USE status plan_copy(arena *scope, const plan *original, plan **out);

MUST_USE status column_references(ctx *cx, arena *scope, column_list columns, expr_list *out);

/* Visits the place of each expression that a node holds. */
typedef status (*expr_visitor)(void *state, expr **slot);
MUST_USE status plan_visit_exprs(plan *node, expr_visitor visit, void *state);

MUST_USE status plan_substitute(arena *scope, plan *node, column_list from, expr_list to); /* in this node alone */

/* Whether any expression in the tree reads one of the columns. */
bool plan_uses_any(const plan *root, column_list columns);
bool expr_is_true(const expr *e);                             /* the literal */
bool expr_calls_any(const expr *e, const char *const *names); /* they end with NULL */
#define CALLS_ANY(e, ...) expr_calls_any(e, (const char *const[]){__VA_ARGS__, NULL})
/* The variant_get with a constant path that `e` is, or is a cast of; otherwise NULL. */
const expr *variant_path_call(const expr *e);
bool expr_is_null_with(const expr *e, column_list columns); /* whenever all of those are NULL */

/* The estimated rows of all the tables that it reads; SIZE_MAX if one is a stream, or is yet to be made. */
size_t plan_rows_read(const plan *root);

bool plan_is_deterministic(const plan *root);
bool plan_reads_source(const plan *root, uint64_t source);

/* A condition as its AND terms, and back. No terms is a NULL condition. */
MUST_USE status split_conjuncts(arena *scope, expr *condition, expr_list *out);
MUST_USE status join_conjuncts(ctx *cx, arena *scope, expr_list terms, expr **out);

/* Whether a term compares something of the join's left input with something of its right, and which is which. */
bool compares_sides(const plan *join, const expr *term, expr **left, expr **right);

/* One line of EXPLAIN. */
void plan_describe(text *out, const plan *node);
