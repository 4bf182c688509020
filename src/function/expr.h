/* expr.h: expressions whose names are resolved and whose types are known.
 * They are shared freely and not changed once built: a rewrite makes new nodes. */
#pragma once

#include "column/datum.h"
#include "sql/ast.h"

/* Unique within a statement. Expressions refer to columns by id, so moving them around a plan renumbers nothing. */
typedef uint64_t column_id;

typedef struct column {
    column_id id;
    str name;
    type type;
} column;

typedef LIST(column) column_list;
typedef struct expr expr;
typedef LIST(expr *) expr_list;

typedef struct sort_key {
    expr *key;
    bool descending, nulls_first;
} sort_key;

typedef LIST(sort_key) sort_key_list;

typedef enum expr_kind {
    EXPR_LITERAL,
    EXPR_COLUMN,
    EXPR_CALL,     /* of a scalar, aggregate, window or generator function; casts and CASE too */
    EXPR_LAMBDA,   /* args[0] over `parameters`; its type is the body's */
    EXPR_WINDOW,   /* lifted into a plan node by the binder */
    EXPR_SUBQUERY, /* lifted into a join by the binder */
} expr_kind;

struct expr {
    expr_kind kind;
    type type;
    span at;
    str name;        /* what Spark would call a column computed by this */
    bool is_aliased; /* the name is the user's own: an alias, a column's or a field's */
    expr_list args;
    datum value;
    column_id column;
    column_list parameters;

    /* Of calls. `variant` and `detail` are the function's own, and only `variant` tells two calls apart. */
    const struct function *function;
    int64_t variant;
    const void *detail;
    bool is_syntax; /* as in ast_expr */
    bool ansi;      /* the settings when it was bound */
    const time_zone *zone;

    /* Of aggregate and window calls. */
    bool distinct, ignore_nulls;
    expr *filter;
    sort_key_list order; /* WITHIN GROUP */
};

MUST_USE status expr_new(ctx *cx, arena *scope, expr_kind kind, type t, span at, expr **out);
MUST_USE status expr_literal(ctx *cx, arena *scope, type t, datum value, span at, expr **out);
MUST_USE status expr_column(ctx *cx, arena *scope, column source, span at, expr **out);
MUST_USE status expr_clone(arena *scope, const expr *original,
                           expr **out); /* with its own lists of the same children */
MUST_USE status expr_renamed(arena *scope, const expr *original, str name, expr **out);

/* The operands of any node: its arguments, then its WITHIN GROUP keys, then its FILTER. */
size_t expr_child_count(const expr *e);
expr **expr_child(const expr *e, size_t index);

bool expr_equal(const expr *a, const expr *b);            /* computes the same; names and positions aside */
const expr *expr_without_integer_widening(const expr *e); /* what is under casts to integers at least as wide */

typedef bool (*expr_test)(const expr *e, const void *argument);
const expr *expr_find(const expr *e, expr_test test, const void *argument); /* the first, top down */

/* Called top down. Setting *replacement replaces the node, whose children are then not visited. */
typedef status (*expr_rewriter)(void *state, expr *e, expr **replacement);
MUST_USE status expr_rewrite(arena *scope, expr *e, expr_rewriter rewrite, void *state, expr **out);

/* Replaces references to from[i] with to[i]. */
MUST_USE status expr_substitute(arena *scope, expr *e, column_list from, expr_list to, expr **out);

/* Adds the columns that `e` reads, lambda parameters aside, unless they are there already. */
MUST_USE status expr_collect_columns(arena *scope, const expr *e, column_list *out);
bool expr_uses_any(const expr *e, column_list columns);
bool expr_uses_only(const expr *e, column_list columns);
bool expr_is_deterministic(const expr *e);
bool expr_is_constant(const expr *e); /* deterministic, scalar, and reads no column */
bool expr_reads_clock(const expr *e);
bool expr_never_changes(const expr *e); /* constant, and on a stream too: it does not read the clock */
/* False only when no input can make it raise an error. */
bool expr_can_fail(const expr *e);
/* Whether the tree has at most this many nodes. It looks at no more than that. */
bool expr_fits(const expr *e, size_t most_nodes);
bool expr_calls(const expr *e, const char *function_name);

static inline bool expr_is_null(const expr *e) {
    return e->kind == EXPR_LITERAL && e->value.is_null;
}

#define NOT_FOUND SIZE_MAX
size_t column_position(column_list columns, column_id id);
static inline column new_column(ctx *cx, str name, type t) {
    return (column){next_serial(cx), name, t};
}
MUST_USE status columns_append(arena *scope, column_list *to, column_list more);
