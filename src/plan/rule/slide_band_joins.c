/* slide_band_joins.c: a join on keys and a band of time, under a GROUP BY of one side, becomes a window join.
 * Method: each row of that side gets its own totals, without the pairs being made, and the GROUP BY combines those. */
#include "function/function.h"
#include "plan/optimise.h"
#include "plan/partial_totals.h"
#include "plan/window_join.h"

enum { BYTES_PER_ROW = 128 }; /* a window join works in memory, where the two operators that it replaces can spill */

typedef struct rewrite {
    two_steps steps;
    plan *join;
    bool keeps_unmatched;
} rewrite;

static bool counts_rows(const expr *call) {
    return expr_calls(call, "count") && !call->filter && call->args.count == 1 &&
           call->args.items[0]->kind == EXPR_LITERAL && !expr_is_null(call->args.items[0]);
}

/* Operands will be computed for every right row, and for no padding. */
static bool can_split(const expr *call, const plan *right, bool pads) {
    if (!can_combine_partials(call)) return false;
    for (size_t i = 0; i < expr_child_count(call); i++)
        if (expr_can_fail(*expr_child(call, i)) || !expr_is_deterministic(*expr_child(call, i))) return false;
    if (!expr_uses_only(call, right->columns)) return false;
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
    bool is_step = CALLS_ANY(e, "+", "-", "temporal_add", "temporal_subtract");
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

static status big_literal(const two_steps *steps, int64_t value, expr **out) {
    return expr_literal(steps->cx, steps->scope, type_of(TYPE_BIGINT), (datum){.integer = value}, NOWHERE, out);
}

/* An outer join pads a row without a match, which count(*) then counts. */
static status add_partial(two_steps *steps, const expr *call, expr **out) {
    const rewrite *job = (rewrite *)steps;
    TRY(window_join_add(steps->cx, steps->scope, job->join, call, out));
    if (!job->keeps_unmatched || !counts_rows(call)) return OK;
    expr *one;
    TRY(big_literal(steps, 1, &one));
    return expr_call(steps->cx, steps->scope, "greatest", call->at, out, *out, one);
}

static status drop_unmatched(rewrite *job, plan **rows) {
    two_steps *steps = &job->steps;
    expr *zero, *count;
    TRY(big_literal(steps, 0, &zero));
    TRY(expr_call(steps->cx, steps->scope, "count", job->join->at, &count, zero));
    TRY(add_partial(steps, count, &count));
    TRY(expr_call(steps->cx, steps->scope, ">", job->join->at, &count, count, zero));
    return plan_filter(steps->scope, count, rows);
}

/* With the grouped side as input `side`. */
static status try_sliding(ctx *cx, arena *scope, plan **place, size_t side) {
    const plan *written = plan_input(*place, 0);
    plan *left = plan_input(written, side), *right = plan_input(written, !side);
    rewrite job = {{cx, scope, add_partial}, .keeps_unmatched = written->join != JOIN_INNER};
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
    TRY(combine_partials(&job.steps, *place, (*place)->keys, job.join, place));
    return job.keeps_unmatched ? OK : drop_unmatched(&job, &job.steps.second->inputs.items[0]);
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
