#include "function/expr.h"

#include "function/function.h"
#include "value/format.h"

#include <math.h>

status expr_new(ctx *cx, arena *scope, expr_kind kind, type t, span at, expr **out) {
    TRY(ALLOCATE(scope, *out, 1));
    **out = (expr){.kind = kind, .type = t, .at = at, .ansi = cx->settings->ansi, .zone = cx->settings->zone};
    return OK;
}

status expr_literal(ctx *cx, arena *scope, type t, datum value, span at, expr **out) {
    TRY(expr_new(cx, scope, EXPR_LITERAL, t, at, out));
    (*out)->value = value;
    text name = {.scope = scope};
    format_datum(&name, t, &value, STYLE_COLUMN_NAME, cx->settings->zone);
    return text_finish(&name, &(*out)->name);
}

status expr_column(ctx *cx, arena *scope, column source, span at, expr **out) {
    TRY(expr_new(cx, scope, EXPR_COLUMN, source.type, at, out));
    (*out)->column = source.id;
    (*out)->name = source.name;
    (*out)->is_aliased = true;
    return OK;
}

status expr_clone(arena *scope, const expr *original, expr **out) {
    expr *copy;
    TRY(ALLOCATE(scope, copy, 1));
    *copy = *original;
    copy->args = (expr_list){0};
    copy->order = (sort_key_list){0};
    for (size_t i = 0; i < original->args.count; i++)
        TRY(PUSH(scope, &copy->args, original->args.items[i]));
    for (size_t i = 0; i < original->order.count; i++)
        TRY(PUSH(scope, &copy->order, original->order.items[i]));
    *out = copy;
    return OK;
}

status expr_renamed(arena *scope, const expr *original, str name, expr **out) {
    TRY(expr_clone(scope, original, out));
    (*out)->name = name;
    return OK;
}

size_t expr_child_count(const expr *e) {
    return e->args.count + e->order.count + (e->filter != NULL);
}

expr **expr_child(const expr *e, size_t index) {
    if (index < e->args.count) return &e->args.items[index];
    index -= e->args.count;
    return index < e->order.count ? &e->order.items[index].key : (expr **)&e->filter;
}

/* Lambda parameters of one expression, paired with the other's, innermost first. */
typedef struct renaming {
    const expr *a, *b;
    const struct renaming *outer;
} renaming;

static bool same_column(column_id a, column_id b, const renaming *lambdas) {
    for (; lambdas; lambdas = lambdas->outer) {
        size_t position = column_position(lambdas->a->parameters, a);
        if (position != NOT_FOUND) return position == column_position(lambdas->b->parameters, b);
    }
    return a == b;
}

static bool same_literal(type t, const datum *a, const datum *b) {
    if (datum_compare(t, a, b) != 0) return false;
    return a->is_null || !type_is_floating(t) || !signbit(a->real) == !signbit(b->real);
}

static bool equal_under(const expr *a, const expr *b, const renaming *lambdas) {
    if (a->kind != b->kind || !type_equal(a->type, b->type)) return false;
    if (a->kind == EXPR_COLUMN) return same_column(a->column, b->column, lambdas);
    if (a->kind == EXPR_LITERAL) return same_literal(a->type, &a->value, &b->value);
    if (a->function != b->function || a->variant != b->variant || a->ansi != b->ansi || a->zone != b->zone ||
        a->distinct != b->distinct || a->ignore_nulls != b->ignore_nulls || a->args.count != b->args.count ||
        a->order.count != b->order.count || !a->filter != !b->filter)
        return false;
    for (size_t i = 0; i < a->order.count; i++) {
        sort_key first = a->order.items[i], second = b->order.items[i];
        if (first.descending != second.descending || first.nulls_first != second.nulls_first) return false;
    }
    renaming inner = {a, b, lambdas};
    for (size_t i = 0; i < expr_child_count(a); i++)
        if (!equal_under(*expr_child(a, i), *expr_child(b, i), a->kind == EXPR_LAMBDA ? &inner : lambdas)) return false;
    return true;
}

bool expr_equal(const expr *a, const expr *b) {
    return a == b || equal_under(a, b, NULL);
}

const expr *expr_find(const expr *e, expr_test test, const void *argument) {
    if (test(e, argument)) return e;
    for (size_t i = 0; i < expr_child_count(e); i++) {
        const expr *found = expr_find(*expr_child(e, i), test, argument);
        if (found) return found;
    }
    return NULL;
}

status expr_rewrite(arena *scope, expr *e, expr_rewriter rewrite, void *state, expr **out) {
    expr *result = NULL;
    TRY(rewrite(state, e, &result));
    for (size_t i = 0, count = result ? 0 : expr_child_count(e); i < count; i++) {
        expr *child;
        TRY(expr_rewrite(scope, *expr_child(e, i), rewrite, state, &child));
        if (child == *expr_child(e, i)) continue;
        if (!result) TRY(expr_clone(scope, e, &result));
        *expr_child(result, i) = child;
    }
    *out = result ? result : e;
    return OK;
}

typedef struct substitution {
    column_list from;
    expr_list to;
} substitution;

static status substitute_column(void *state, expr *e, expr **replacement) {
    const substitution *pairs = state;
    size_t position = e->kind == EXPR_COLUMN ? column_position(pairs->from, e->column) : NOT_FOUND;
    if (position != NOT_FOUND) *replacement = pairs->to.items[position];
    return OK;
}

status expr_substitute(arena *scope, expr *e, column_list from, expr_list to, expr **out) {
    substitution pairs = {from, to};
    return expr_rewrite(scope, e, substitute_column, &pairs, out);
}

/* The columns in scope: each enclosing lambda's parameters, and outermost a list of the caller's. */
typedef struct visible {
    const column_list *columns;
    const struct visible *outer;
} visible;

static const expr *find_free_column(const expr *e, const visible *known) {
    if (e->kind == EXPR_COLUMN) {
        for (; known; known = known->outer)
            if (column_position(*known->columns, e->column) != NOT_FOUND) return NULL;
        return e;
    }
    visible inner = {&e->parameters, known};
    const expr *found = NULL;
    for (size_t i = 0; i < expr_child_count(e) && !found; i++)
        found = find_free_column(*expr_child(e, i), e->kind == EXPR_LAMBDA ? &inner : known);
    return found;
}

static status collect_columns(arena *scope, const expr *e, const visible *known, column_list *out) {
    if (e->kind == EXPR_COLUMN && find_free_column(e, known))
        return PUSH(scope, out, (column){e->column, e->name, e->type});
    visible inner = {&e->parameters, known};
    for (size_t i = 0; i < expr_child_count(e); i++)
        TRY(collect_columns(scope, *expr_child(e, i), e->kind == EXPR_LAMBDA ? &inner : known, out));
    return OK;
}

status expr_collect_columns(arena *scope, const expr *e, column_list *out) {
    return collect_columns(scope, e, &(visible){.columns = out}, out);
}

static bool is_one_of(const expr *e, const void *columns) {
    return e->kind == EXPR_COLUMN && column_position(*(const column_list *)columns, e->column) != NOT_FOUND;
}

bool expr_uses_any(const expr *e, column_list columns) {
    return expr_find(e, is_one_of, &columns);
}

bool expr_uses_only(const expr *e, column_list columns) {
    return !find_free_column(e, &(visible){.columns = &columns});
}

static bool is_random(const expr *e, const void *unused) {
    (void)unused;
    return e->kind == EXPR_CALL && (e->function->flags & FN_NONDETERMINISTIC);
}

bool expr_is_deterministic(const expr *e) {
    return !expr_find(e, is_random, NULL);
}

static bool needs_rows(const expr *e, const void *unused) {
    if (e->kind == EXPR_CALL) return e->function->kind != FUNCTION_SCALAR || is_random(e, unused);
    return e->kind == EXPR_WINDOW || e->kind == EXPR_SUBQUERY;
}

bool expr_is_constant(const expr *e) {
    return !find_free_column(e, NULL) && !expr_find(e, needs_rows, NULL);
}

static bool reads_clock(const expr *e, const void *unused) {
    (void)unused;
    return e->kind == EXPR_CALL && (e->function->flags & FN_READS_CLOCK);
}

bool expr_reads_clock(const expr *e) {
    return expr_find(e, reads_clock, NULL);
}

bool expr_never_changes(const expr *e) {
    return expr_is_constant(e) && !expr_reads_clock(e);
}

static bool is_fallible_call(const expr *e, const void *unused) {
    (void)unused;
    return e->kind == EXPR_CALL && !(e->function->flags & FN_NEVER_FAILS);
}

bool expr_can_fail(const expr *e) {
    return expr_find(e, is_fallible_call, NULL);
}

static bool spend_nodes(const expr *e, size_t *allowance) {
    if (*allowance == 0) return false;
    --*allowance;
    for (size_t i = 0; i < expr_child_count(e); i++)
        if (!spend_nodes(*expr_child(e, i), allowance)) return false;
    return true;
}

bool expr_fits(const expr *e, size_t most_nodes) {
    return spend_nodes(e, &most_nodes);
}

bool expr_calls(const expr *e, const char *function_name) {
    return e->kind == EXPR_CALL && strcmp(e->function->name, function_name) == 0;
}

/* Ids mostly ascend, and those of columns made together are consecutive, which saves the search in wide tables. */
static size_t likely_position(column_list columns, column_id id) {
    enum { FEW_COLUMNS = 16 };
    size_t low = 0, high = columns.count;
    while (high - low > FEW_COLUMNS) {
        size_t guess = low + (id - columns.items[low].id), middle = low + (high - low) / 2;
        if (guess < high && columns.items[guess].id == id) return guess;
        if (columns.items[middle].id <= id)
            low = middle;
        else
            high = middle;
    }
    return low;
}

size_t column_position(column_list columns, column_id id) {
    size_t start = likely_position(columns, id);
    for (size_t i = start; i < columns.count; i++)
        if (columns.items[i].id == id) return i;
    for (size_t i = 0; i < start; i++)
        if (columns.items[i].id == id) return i;
    return NOT_FOUND;
}

status columns_append(arena *scope, column_list *to, column_list more) {
    for (size_t i = 0; i < more.count; i++)
        TRY(PUSH(scope, to, more.items[i]));
    return OK;
}

const expr *expr_without_integer_widening(const expr *e) {
    while (expr_calls(e, "cast") && type_integer_fits(e->args.items[0]->type, e->type))
        e = e->args.items[0];
    return e;
}
