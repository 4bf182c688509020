/* push_filters.c: moves each term of a filter or a join condition as near to the scans as it can go.
 * Invariant: no error is added. Where a term that can fail would meet rows that it did not meet before, it stays,
 *            and a tentative copy, which lets rows through rather than fail, goes down in its place. */
#include "function/function.h"
#include "plan/event_time.h"
#include "plan/optimise.h"

enum { LARGEST_RECOMPUTED_TERM = 64 };

typedef struct term {
    expr *test;
    bool is_tentative;
} term;

typedef LIST(term) term_list; /* in the order that they apply */

typedef struct pusher {
    ctx *cx;
    arena *scope;
} pusher;

static status push_into(const pusher *job, plan **place, term_list terms);

static status add_terms(const pusher *job, expr *condition, term_list *out) {
    expr_list tests = {0};
    TRY(split_conjuncts(job->scope, condition, &tests));
    for (size_t i = 0; i < tests.count; i++)
        if (!expr_is_true(tests.items[i])) TRY(PUSH(job->scope, out, (term){tests.items[i], false}));
    return OK;
}

static status condition_of(const pusher *job, term_list terms, bool tentative, expr **out) {
    expr_list tests = {0};
    for (size_t i = 0; i < terms.count; i++)
        if (terms.items[i].is_tentative == tentative) TRY(PUSH(job->scope, &tests, terms.items[i].test));
    return join_conjuncts(job->cx, job->scope, tests, out);
}

static status apply_above(const pusher *job, plan **place, term_list terms) {
    expr *condition;
    TRY(condition_of(job, terms, false, &condition));
    TRY(plan_filter(job->scope, condition, place));
    TRY(condition_of(job, terms, true, &condition));
    TRY(plan_filter(job->scope, condition, place));
    if (condition) (*place)->is_tentative = true;
    return OK;
}

/* Sends a term down as `moved`. `same_rows` says that the node itself removes no rows on the way. */
static status send_down(const pusher *job, term original, expr *moved, bool same_rows, term_list *below,
                        term_list *staying) {
    bool needs_copy = !original.is_tentative && !(same_rows && staying->count == 0) && expr_can_fail(original.test);
    if (needs_copy) TRY(PUSH(job->scope, staying, original));
    return PUSH(job->scope, below, (term){moved, original.is_tentative || needs_copy});
}

/* The term in the input's columns, or NULL if it reads something that should be computed only once. */
static status through_definitions(const pusher *job, expr *test, column_list made, expr_list exprs, expr **out) {
    column_list used = {0};
    bool only_renames = true;
    *out = NULL;
    TRY(expr_collect_columns(job->scope, test, &used));
    for (size_t i = 0; i < used.count; i++) {
        size_t position = column_position(made, used.items[i].id);
        if (position == NOT_FOUND || expr_can_fail(exprs.items[position])) return OK;
        if (!expr_is_deterministic(exprs.items[position])) return OK;
        only_renames &= exprs.items[position]->kind != EXPR_CALL;
    }
    TRY(expr_substitute(job->scope, test, made, exprs, out));
    if (!only_renames && !expr_fits(*out, LARGEST_RECOMPUTED_TERM)) *out = NULL;
    return OK;
}

static bool has_random(expr_list exprs) {
    for (size_t i = 0; i < exprs.count; i++)
        if (!expr_is_deterministic(exprs.items[i])) return true;
    return false;
}

/* Keys that compare equal can still be told apart, as 0.0 and -0.0 can. */
static bool is_exact_key(type t) {
    return !type_contains(t, TYPE_DOUBLE) && !type_contains(t, TYPE_FLOAT);
}

static status through_keys(const pusher *job, const plan *node, expr *test, expr **out) {
    column_list columns = {0};
    expr_list keys = {0};
    for (size_t i = 0; i < node->keys.count; i++) {
        expr *key = node->keys.items[i];
        if (!is_exact_key(key->type) || (node->kind == PLAN_WINDOW && key->kind != EXPR_COLUMN)) continue;
        TRY(PUSH(job->scope, &columns,
                 node->kind == PLAN_WINDOW ? (column){.id = key->column} : node->key_columns.items[i]));
        TRY(PUSH(job->scope, &keys, key));
    }
    *out = NULL;
    return node->keys.count ? through_definitions(job, test, columns, keys, out) : OK;
}

static status through_node(const pusher *job, const plan *node, expr *test, expr **out) {
    *out = NULL;
    switch (node->kind) {
    case PLAN_PROJECT: return through_definitions(job, test, node->made, node->exprs, out);
    case PLAN_AGGREGATE:
    case PLAN_WINDOW: return through_keys(job, node, test, out);
    case PLAN_WATERMARK:
        /* As in Spark, rows that a filter drops move the watermark only if it tests their time. */
        if (!expr_uses_any(test, (column_list){.items = &(column){.id = node->keys.items[0]->column}, .count = 1}))
            *out = test;
        return OK;
    case PLAN_SORT:
    case PLAN_GENERATE:
    case PLAN_ASOF:
    case PLAN_WINDOW_JOIN:
        if (expr_uses_only(test, plan_input(node, 0)->columns)) *out = test;
        return OK;
    default: return OK;
    }
}

/* For nodes that let terms into their first input at most. A random value depends on the rows before it. */
static status push_past(const pusher *job, plan **place, term_list terms) {
    plan *node = *place;
    term_list below = {0}, staying = {0};
    bool is_closed = terms.count && has_random(node->exprs);
    bool same_rows = (node->kind != PLAN_GENERATE && node->kind != PLAN_ASOF) || node->join == JOIN_LEFT;
    for (size_t i = 0; i < terms.count; i++) {
        expr *moved = NULL;
        if (!is_closed) TRY(through_node(job, node, terms.items[i].test, &moved));
        TRY(moved ? send_down(job, terms.items[i], moved, same_rows, &below, &staying)
                  : PUSH(job->scope, &staying, terms.items[i]));
    }
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(push_into(job, &node->inputs.items[i], i == 0 ? below : (term_list){0}));
    return apply_above(job, place, staying);
}

static status push_into_union(const pusher *job, plan *node, term_list terms) {
    for (size_t i = 0; i < node->inputs.count; i++) {
        expr_list own_columns = {0};
        term_list below = {0};
        if (terms.count) TRY(column_references(job->cx, job->scope, plan_input(node, i)->columns, &own_columns));
        for (size_t j = 0; j < terms.count; j++) {
            term moved = terms.items[j];
            TRY(expr_substitute(job->scope, moved.test, node->made, own_columns, &moved.test));
            TRY(PUSH(job->scope, &below, moved));
        }
        TRY(push_into(job, &node->inputs.items[i], below));
    }
    return OK;
}

static bool can_test(const plan *side, const expr *test) {
    return expr_uses_only(test, side->columns) && !would_stop_clock(test, side);
}

static status send_to_sides(const pusher *job, const plan *join, term_list terms, const bool *is_open, term_list *sides,
                            term_list *staying) {
    for (size_t i = 0; i < terms.count; i++) {
        term next = terms.items[i];
        size_t side = 0;
        while (side < 2 && !(is_open[side] && can_test(plan_input(join, side), next.test)))
            side++;
        bool same_rows = side == 0 && (join->join == JOIN_LEFT || join->join == JOIN_MARK);
        TRY(side < 2 ? send_down(job, next, next.test, same_rows, &sides[side], staying)
                     : PUSH(job->scope, staying, next));
    }
    return OK;
}

static bool rejects_padding(term_list terms, const plan *side) {
    for (size_t i = 0; i < terms.count; i++) {
        const expr *test = terms.items[i].test;
        if (expr_calls(test, "isnotnull")) test = test->args.items[0];
        if (!terms.items[i].is_tentative && expr_is_null_with(test, side->columns)) return true;
    }
    return false;
}

/* An outer join need not pad rows that the filter above it would drop. */
static join_kind simplest_kind(const plan *join, term_list terms) {
    if (join->join == JOIN_INNER || join->join >= JOIN_SEMI || join->at_most_one) return join->join;
    bool pads_left = join->join != JOIN_LEFT && !rejects_padding(terms, plan_input(join, 0));
    bool pads_right = join->join != JOIN_RIGHT && !rejects_padding(terms, plan_input(join, 1));
    if (pads_left) return pads_right ? JOIN_FULL : JOIN_RIGHT;
    return pads_right ? JOIN_LEFT : JOIN_INNER;
}

/* ON may filter a side whose rows come out only with a match; WHERE a side that is never padded. */
static status push_into_join(const pusher *job, plan **place, term_list terms) {
    plan *join = *place;
    join_kind kind = join->join = simplest_kind(join, terms);
    bool open_to_on[] = {kind == JOIN_INNER || kind == JOIN_RIGHT || kind == JOIN_SEMI,
                         kind != JOIN_RIGHT && kind != JOIN_FULL};
    bool open_to_where[] = {kind != JOIN_RIGHT && kind != JOIN_FULL, kind == JOIN_INNER || kind == JOIN_RIGHT};
    term_list own = {0}, sides[2] = {0}, condition = {0}, above = {0};
    TRY(add_terms(job, join->condition, &own));
    TRY(send_to_sides(job, join, own, open_to_on, sides, &condition));
    TRY(send_to_sides(job, join, terms, open_to_where, sides, &above));
    size_t kept = 0;
    for (size_t i = 0; i < above.count; i++) {
        if (kind == JOIN_INNER && !above.items[i].is_tentative)
            TRY(PUSH(job->scope, &condition, above.items[i]));
        else
            above.items[kept++] = above.items[i];
    }
    above.count = kept;
    TRY(condition_of(job, condition, false, &join->condition));
    for (size_t i = 0; i < 2; i++)
        TRY(push_into(job, &join->inputs.items[i], sides[i]));
    return apply_above(job, place, above);
}

static status push_into(const pusher *job, plan **place, term_list terms) {
    while ((*place)->kind == PLAN_FILTER && expr_is_deterministic((*place)->condition)) {
        term_list all = {0};
        TRY(add_terms(job, (*place)->condition, &all));
        for (size_t i = 0; i < terms.count; i++)
            TRY(PUSH(job->scope, &all, terms.items[i]));
        terms = all;
        *place = plan_input(*place, 0);
    }
    if ((*place)->kind == PLAN_UNION) return push_into_union(job, *place, terms);
    return (*place)->kind == PLAN_JOIN ? push_into_join(job, place, terms) : push_past(job, place, terms);
}

status rule_push_filters(ctx *cx, arena *scope, plan **root) {
    return push_into(&(pusher){cx, scope}, root, (term_list){0});
}
