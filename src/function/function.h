/* function.h: a function is a table row, which binding, DESCRIBE FUNCTION, the manual and the tests all read. */
#pragma once

#include "function/expr.h"

/* The rows that an expression is computed over. */
typedef struct frame {
    const batch *rows;
    column_list columns;       /* what rows->columns hold */
    const uint32_t *selection; /* which rows, in any order and with repeats; NULL for all of them */
    size_t count;
    bool is_careful; /* an operand is not computed where an earlier one is NULL; slower, so used after a failure */
} frame;

/* One evaluation of a call. Results, and any bytes that they point to, go in cx->scratch. */
typedef struct invocation {
    ctx *cx;
    const expr *call;
    const frame *input;
    const vector *args; /* flat, unless the function's flags say otherwise */
    size_t count;
    const uint8_t *nulls; /* with FN_STRICT: the rows where some argument is NULL, if there are any */
} invocation;

/* Computes one row. `out` starts zeroed. */
typedef status (*row_function)(const invocation *in, const datum *args, datum *out);

static inline bool invocation_skips(const invocation *in, size_t row) {
    return in->nulls && in->nulls[row];
}

typedef enum function_kind { FUNCTION_SCALAR, FUNCTION_AGGREGATE, FUNCTION_WINDOW, FUNCTION_GENERATOR } function_kind;

enum {
    FN_STRICT = 1 << 0, /* a NULL argument gives NULL; `row` is not called, and `batch` need not mark it */
    FN_NONDETERMINISTIC = 1 << 1,
    FN_LAZY = 1 << 2,             /* `batch` evaluates the arguments itself, over `input` */
    FN_ANY_FORM = 1 << 3,         /* `batch` takes constant and dictionary vectors as they are */
    FN_INFIX = 1 << 4,            /* its column is named (a op b) */
    FN_TRY = 1 << 5,              /* a data error from `row` gives NULL */
    FN_NULL_UNLESS_ANSI = 1 << 6, /* the same, but only with ANSI mode off */
    FN_NEVER_FAILS = 1 << 7,      /* so the optimiser may compute it for more rows than the query does */
    FN_INTERNAL = 1 << 8,         /* not callable from SQL, and not in the manual */
    FN_DIVIDES = 1 << 9,          /* the second argument is computed first, as Spark does with a divisor */
    FN_READS_CLOCK = 1 << 10,     /* constant in a statement, but on a stream only in each step */
    FN_SALTED = 1 << 11, /* rows with equal arguments must not share one result, though Spark calls it deterministic */
};

/* What `bind` may use and change. */
typedef struct binding {
    ctx *cx;
    arena *scope;
    expr *call; /* arguments already cast as the signature says; its type set if the signature gives one */
} binding;

typedef struct function {
    const char *name; /* lower case; rows with one name are overloads, and stand together */

    /* "(text STRING, from INT, length INT?) -> STRING". `?` marks optional parameters, `...` a repeated last one.
     * A parameter is a SQL type, which its argument is implicitly cast to; one of ANY, NUMERIC, INTEGRAL, DECIMAL,
     * DATETIME, ARRAY, MAP, STRUCT, LAMBDA; alternatives such as STRING|BINARY; or T, all of which share a
     * common type. The result is a SQL type, T, a parameter's name for its type, or anything else if `bind` sets it.
     * `!` after a parameter's types allows no cast but that of an untyped NULL. */
    const char *signature;
    function_kind kind;
    unsigned flags;
    int64_t variant; /* the call's first `variant`, for rows that share their code */

    /* Optional. Checks the call and finishes it, or replaces it through bind_as. */
    status (*bind)(binding *b);

    /* For calls with lambdas: the types of the parameters of args[index], given the arguments bound so far. */
    status (*lambda_types)(binding *b, size_t index, field_list *out);

    /* A scalar function has one of these, unless `bind` always replaces the call. */
    row_function row;
    status (*batch)(const invocation *in, vector *out);

    const void *methods; /* how a function of another kind runs */

    const char *doc;
    const char *example, *result; /* an expression, and what show() prints for it */
} function;

/* The first overload with this name, in any case; NULL if there is none. */
const function *function_find(str name);
const function *function_next(const function *previous); /* every row, starting from NULL */

/* A family is an array that ends with an empty row, and is listed in families.inc. */
#define X(family) extern const function family[];
#include "function/families.inc"
#undef X

/* Picks the overload, casts the arguments, names the result and runs `bind`.
 * `call` is a new EXPR_CALL holding the arguments, and the first overload as its function. */
MUST_USE status function_bind(ctx *cx, arena *scope, expr *call);

/* Puts arguments given as name => value in their places. `names` has an empty one for each positional argument. */
MUST_USE status function_place_arguments(ctx *cx, arena *scope, expr *call, const str *names);

/* Builds and binds a call to the function of that name. */
MUST_USE status expr_call_list(ctx *cx, arena *scope, const char *name, span at, expr_list args, expr **out);
#define EXPR_LIST(...)                                                                                                 \
    ((expr_list){.items = (expr *[]){__VA_ARGS__}, .count = sizeof((expr *[]){__VA_ARGS__}) / sizeof(expr *)})
#define expr_call(cx, scope, name, at, out, ...) expr_call_list(cx, scope, name, at, EXPR_LIST(__VA_ARGS__), out)

/* For `bind`. */
static inline expr *bind_arg(const binding *b, size_t index) {
    return b->call->args.items[index];
}
void bind_as(binding *b, const expr *replacement); /* the call becomes this, and keeps its own name */
MUST_USE status bind_as_literal(binding *b, type t, datum value);
MUST_USE status bind_as_call(binding *b, const char *name, expr_list args);
MUST_USE status bind_cast_arg(binding *b, size_t index, type to);
MUST_USE status bind_constant_arg(binding *b, size_t index, datum *out); /* fails unless it is constant */
MUST_USE status bind_fail_arg_type(binding *b, size_t index, const char *wanted);
MUST_USE status bind_name_call(binding *b, const char *shown_name, expr_list shown_args); /* shown_name(a, b) */
MUST_USE status bind_name_in_capitals(binding *b);

/* Spark shows an argument that was left out in the column's name. These supply args[index] if it is missing. */
MUST_USE status bind_default_arg(binding *b, size_t index, type_id id, datum value);
MUST_USE status bind_default_int(binding *b, size_t index, int32_t value);
MUST_USE status bind_default_string(binding *b, size_t index, str value);

/* The argument's value if it never changes and computes without error, and otherwise NULL. */
MUST_USE status bind_known_arg(binding *b, size_t index, datum *out);

/* The call becomes what `expand` builds from its arguments. The first may be used twice, yet rand() is drawn once. */
MUST_USE status bind_expansion(binding *b, status (*expand)(binding *b, expr **args, expr **out));
