/* slide_band_joins.c: a join on keys and a band of time, under a GROUP BY of one side, becomes a window join.
 * Method: each row of that side gets its own totals, without the pairs being made, and the GROUP BY combines those. */
#include "function/aggregate/pick_word.h"
#include "function/cast.h"
#include "plan/optimise.h"
#include "plan/window_join.h"

enum { BYTES_PER_ROW = 128 }; /* a window join works in memory, where the two operators that it replaces can spill */

typedef struct rewrite {
    ctx *cx;
    arena *scope;
    plan *groups, *join;
    bool keeps_unmatched;
} rewrite;

static bool is_extreme(const expr *call) {
    return call->function == &pick_word_by_value || expr_calls(call, "min") || expr_calls(call, "max");
}

static bool is_mean(const expr *call) {
    return (expr_calls(call, "avg") || expr_calls(call, "mean")) && call->type.id == TYPE_DOUBLE;
}

static bool counts_rows(const expr *call) {
    return expr_calls(call, "count") && !call->filter && call->args.count == 1 &&
           call->args.items[0]->kind == EXPR_LITERAL && !expr_is_null(call->args.items[0]);
}

/* Operands will be computed for every right row, and for no padding. */
static bool can_split(const expr *call, const plan *right, bool pads) {
    if (call->distinct || !(is_extreme(call) || is_mean(call) || expr_calls(call, "sum") || expr_calls(call, "count")))
        return false;
    for (size_t i = 0; i < expr_child_count(call); i++)
        if (expr_can_fail(*expr_child(call, i)) || !expr_is_deterministic(*expr_child(call, i))) return false;
    if (call->args.count == 0 || !expr_uses_only(call, right->columns)) return false;
    return !pads || counts_rows(call) || expr_is_null_with(call->args.items[0], right->columns);
}

static bool groups_one_side(const plan *groups, const plan *left, const plan *right, bool pads) {
    for (size_t i = 0; i < groups->keys.count; i++)
        if (!expr_uses_only(groups->keys.items[i], left->columns) || !expr_is_deterministic(groups->keys.items[i]))
            return false;
    for (size_t i = 0; i < groups->exprs.count; i++)
        if (!can_split(groups->exprs.items[i], right, pads)) return false;
    return groups->exprs.count > 0;
}

/* Bounds will be computed for every left row, which can fail only within a step of the end of their type's range. */
static bool is_shifted_column(const expr *e) {
    if (!expr_can_fail(e)) return true;
    bool is_step =
        expr_calls(e, "+") || expr_calls(e, "-") || expr_calls(e, "temporal_add") || expr_calls(e, "temporal_subtract");
    bool is_wide = e->type.id == TYPE_BIGINT || type_is_datetime(e->type);
    return is_step && is_wide && !expr_can_fail(e->args.items[0]) && e->args.items[1]->kind == EXPR_LITERAL;
}

/* Takes the band out of the terms, unless some other term is neither a key nor about one side. */
static bool take_band(const plan *join, expr_list *terms, band *out) {
    const plan *left = plan_input(join, 0), *right = plan_input(join, 1);
    size_t kept = 0;
    for (size_t i = 0; i < terms->count; i++) {
        expr *term = terms->items[i], *mine, *other;
        bool is_one_sided = expr_uses_only(term, left->columns) || expr_uses_only(term, right->columns);
        if (!is_one_sided && (term->kind != EXPR_CALL || !compares_sides(join, term, &mine, &other))) return false;
        if (is_one_sided || expr_calls(term, "=") || expr_calls(term, "<=>")) {
            if (expr_can_fail(term)) return false;
            terms->items[kept++] = term;
        } else if (!band_take(out, str_of(term->function->name), term->args.items[0], term->args.items[1], right)) {
            return false;
        }
    }
    terms->count = kept;
    return band_fits(out, left, right) && type_has_order_code(out->time->type) && !expr_can_fail(out->time) &&
           type_equal(out->time->type, out->low->type) && type_equal(out->time->type, out->high->type) &&
           is_shifted_column(out->low) && is_shifted_column(out->high);
}

static status add_total(const rewrite *job, expr *call, expr **out) {
    column total;
    TRY(plan_define(job->cx, job->scope, job->groups, call, &total));
    return expr_column(job->cx, job->scope, total, call->at, out);
}

static status big_literal(const rewrite *job, int64_t value, expr **out) {
    return expr_literal(job->cx, job->scope, type_of(TYPE_BIGINT), (datum){.integer = value}, NOWHERE, out);
}

/* For a function whose result over some rows can stand for those rows. */
static status repeat_over_partials(const rewrite *job, const expr *call, expr **out) {
    expr *again;
    TRY(expr_clone(job->scope, call, &again));
    again->filter = NULL;
    TRY(window_join_add(job->cx, job->scope, job->join, call, &again->args.items[0]));
    return add_total(job, again, out);
}

static status add_up_counts(const rewrite *job, const expr *call, expr **out) {
    expr *count, *constant;
    TRY(window_join_add(job->cx, job->scope, job->join, call, &count));
    TRY(big_literal(job, 1, &constant));
    if (job->keeps_unmatched && counts_rows(call))
        TRY(expr_call(job->cx, job->scope, "greatest", call->at, &count, count, constant));
    TRY(expr_call(job->cx, job->scope, "sum", call->at, &count, count));
    TRY(add_total(job, count, &count));
    TRY(big_literal(job, 0, &constant));
    return expr_call(job->cx, job->scope, "coalesce", call->at, out, count, constant);
}

static status combine_mean(const rewrite *job, const expr *call, expr **out) {
    expr *sum, *count;
    TRY(expr_call(job->cx, job->scope, "sum", call->at, &sum, call->args.items[0]));
    TRY(expr_call(job->cx, job->scope, "count", call->at, &count, call->args.items[0]));
    sum->filter = count->filter = call->filter;
    TRY(repeat_over_partials(job, sum, &sum));
    TRY(add_up_counts(job, count, &count));
    return expr_call(job->cx, job->scope, "try_divide", call->at, out, sum, count);
}

static status combine(const rewrite *job, const expr *call, expr **out) {
    if (is_mean(call)) return combine_mean(job, call, out);
    return expr_calls(call, "count") ? add_up_counts(job, call, out) : repeat_over_partials(job, call, out);
}

static status drop_unmatched(const rewrite *job, plan **rows) {
    expr *zero, *count;
    TRY(big_literal(job, 0, &zero));
    TRY(expr_call(job->cx, job->scope, "count", job->join->at, &count, zero));
    TRY(window_join_add(job->cx, job->scope, job->join, count, &count));
    TRY(expr_call(job->cx, job->scope, ">", job->join->at, &count, count, zero));
    return plan_filter(job->scope, count, rows);
}

static status rebuild_groups(rewrite *job, plan **place) {
    const plan *original = *place;
    expr_list results = {0};
    TRY(plan_new(job->scope, PLAN_AGGREGATE, job->join, NULL, &job->groups));
    job->groups->at = original->at;
    job->groups->keys = original->keys;
    job->groups->key_columns = original->key_columns;
    job->groups->columns.count = 0;
    TRY(columns_append(job->scope, &job->groups->columns, original->key_columns));
    for (size_t i = 0; i < original->exprs.count; i++) {
        expr *result;
        TRY(combine(job, original->exprs.items[i], &result));
        TRY(PUSH(job->scope, &results, result));
    }
    if (!job->keeps_unmatched) TRY(drop_unmatched(job, &job->groups->inputs.items[0]));
    TRY(plan_project(job->cx, job->scope, (expr_list){0}, &job->groups));
    for (size_t i = 0; i < original->columns.count; i++) {
        column_list next = {.items = &original->columns.items[i], .count = 1};
        size_t position = column_position(original->made, next.items->id);
        TRY(position == NOT_FOUND ? plan_pass(job->cx, job->scope, job->groups, next)
                                  : plan_define_as(job->scope, job->groups, results.items[position], *next.items));
    }
    *place = job->groups;
    return OK;
}

/* With the grouped side as input `side`. */
static status try_sliding(ctx *cx, arena *scope, plan **place, size_t side) {
    const plan *written = plan_input(*place, 0);
    plan *left = plan_input(written, side), *right = plan_input(written, !side);
    rewrite job = {cx, scope, .keeps_unmatched = written->join != JOIN_INNER};
    if (job.keeps_unmatched && written->join != (side ? JOIN_RIGHT : JOIN_LEFT)) return OK;
    if (!groups_one_side(*place, left, right, job.keeps_unmatched)) return OK;
    expr_list terms = {0};
    band window = {0};
    TRY(split_conjuncts(scope, written->condition, &terms));
    TRY(plan_new(scope, PLAN_JOIN, left, right, &job.join));
    if (!take_band(job.join, &terms, &window)) return OK;
    job.join->at = written->at;
    TRY(window_join_start(scope, job.join, window));
    TRY(join_conjuncts(cx, scope, terms, &job.join->condition));
    TRY(split_join_condition(cx, scope, job.join));
    return rebuild_groups(&job, place);
}

static bool groups_a_plain_join(const plan *node) {
    if (node->kind != PLAN_AGGREGATE) return false;
    const plan *join = plan_input(node, 0);
    return join->kind == PLAN_JOIN && join->condition && !join->source && !join->at_most_one && join->keys.count == 0;
}

status rule_slide_band_joins(ctx *cx, arena *scope, plan **root) {
    for (size_t i = 0; i < (*root)->inputs.count; i++)
        TRY(rule_slide_band_joins(cx, scope, &(*root)->inputs.items[i]));
    for (size_t side = 0; side < 2 && groups_a_plain_join(*root); side++)
        if (memory_has_room(cx->runtime->budget, plan_rows_read(*root), BYTES_PER_ROW))
            TRY(try_sliding(cx, scope, root, side));
    return OK;
}
