/* group_before_sets.c: ROLLUP and CUBE first group by all their keys, and then repeat those groups for each set, in
 * place of the rows. */
#include "plan/event_time.h"
#include "plan/optimise.h"
#include "plan/partial_totals.h"

typedef struct regrouping {
    two_steps steps;
    plan *finest;
} regrouping;

/* As the binder makes them: CASE WHEN the set has the key THEN the key END. */
static bool is_optional_key(const expr *key, const plan *rows, const plan *sets) {
    return expr_calls(key, "case") && key->args.count == 2 && key->args.items[0]->kind == EXPR_COLUMN &&
           expr_uses_only(key->args.items[0], sets->columns) && expr_uses_only(key->args.items[1], rows->columns) &&
           expr_is_deterministic(key);
}

static bool has_every_key(const plan *groups, const plan *sets, size_t set) {
    expr *const *cells = &sets->exprs.items[set * sets->made.count];
    for (size_t i = 0; i < groups->keys.count; i++) {
        const expr *key = groups->keys.items[i];
        if (key->kind != EXPR_COLUMN && !expr_is_true(cells[column_position(sets->made, key->args.items[0]->column)]))
            return false;
    }
    return true;
}

/* The finest grouping must be one that the query asks for. Otherwise it could be far larger than any, or overflow. */
static bool can_regroup(const plan *groups) {
    if (groups->kind != PLAN_AGGREGATE || groups->is_implied) return false;
    const plan *join = plan_input(groups, 0);
    if (join->kind != PLAN_JOIN || join->join != JOIN_INNER || join->condition || join->keys.count) return false;
    const plan *rows = plan_input(join, 0), *sets = plan_input(join, 1);
    if (sets->kind != PLAN_VALUES || sets->limit < 2) return false;

    size_t optional_keys = 0;
    for (size_t i = 0; i < groups->keys.count; i++) {
        const expr *key = groups->keys.items[i];
        if (key->kind == EXPR_COLUMN && expr_uses_only(key, sets->columns)) continue;
        if (!is_optional_key(key, rows, sets)) return false;
        optional_keys++;
    }
    for (size_t i = 0; i < groups->exprs.count; i++)
        if (!can_combine_partials(groups->exprs.items[i]) || !expr_uses_only(groups->exprs.items[i], rows->columns))
            return false;
    for (size_t set = 0; optional_keys > 0 && set < sets->limit; set++)
        if (has_every_key(groups, sets, set)) return !plan_is_stream(rows);
    return false;
}

static status add_partial(two_steps *steps, const expr *call, expr **out) {
    plan *finest = ((regrouping *)steps)->finest;
    column total;
    TRY(plan_define(steps->cx, steps->scope, finest, (expr *)call, &total));
    TRY(PUSH(steps->scope, &plan_input(steps->second, 0)->columns, total));
    return expr_column(steps->cx, steps->scope, total, call->at, out);
}

/* Has the finest grouping compute an optional key, and gives the same key over its groups. */
static status move_key(const regrouping *job, expr **key) {
    arena *scope = job->steps.scope;
    column grouped;
    TRY(plan_group_by(job->steps.cx, scope, job->finest, (*key)->args.items[1], &grouped));
    TRY(expr_clone(scope, *key, key));
    return expr_column(job->steps.cx, scope, grouped, (*key)->at, &(*key)->args.items[1]);
}

static status regroup(ctx *cx, arena *scope, plan **place) {
    const plan *original = *place, *join = plan_input(original, 0);
    regrouping job = {{cx, scope, add_partial}, plan_input(join, 0)};
    TRY(plan_aggregate(scope, &job.finest));
    job.finest->at = original->at;
    expr_list keys = {0};
    for (size_t i = 0; i < original->keys.count; i++) {
        expr *key = original->keys.items[i];
        if (key->kind != EXPR_COLUMN) TRY(move_key(&job, &key));
        TRY(PUSH(scope, &keys, key));
    }
    plan *repeated = job.finest;
    TRY(plan_join(scope, JOIN_INNER, &repeated, plan_input(join, 1)));
    return combine_partials(&job.steps, original, keys, repeated, place);
}

status rule_group_before_sets(ctx *cx, arena *scope, plan **root) {
    for (size_t i = 0; i < (*root)->inputs.count; i++)
        TRY(rule_group_before_sets(cx, scope, &(*root)->inputs.items[i]));
    return can_regroup(*root) ? regroup(cx, scope, root) : OK;
}
