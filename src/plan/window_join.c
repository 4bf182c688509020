#include "plan/window_join.h"

#include "function/function.h"

bool band_take(band *window, str comparison, expr *first, expr *second, const plan *right) {
    bool is_less = str_is(comparison, "<") || str_is(comparison, "<=");
    if (!is_less && !str_is(comparison, ">") && !str_is(comparison, ">=")) return false;
    bool time_is_first = expr_uses_any(first, right->columns), is_high = is_less == time_is_first;
    expr *time = time_is_first ? first : second, **bound = is_high ? &window->high : &window->low;
    if (*bound || (window->time && !expr_equal(window->time, time))) return false;
    window->time = time;
    *bound = time_is_first ? second : first;
    *(is_high ? &window->excludes_high : &window->excludes_low) = comparison.size == 1;
    return true;
}

bool band_fits(const band *window, const plan *left, const plan *right) {
    return window->low && window->high && !expr_uses_any(window->time, left->columns) &&
           !expr_uses_any(window->low, right->columns) && !expr_uses_any(window->high, right->columns);
}

status window_join_start(arena *scope, plan *join, band window) {
    join->kind = PLAN_WINDOW_JOIN;
    join->join = JOIN_LEFT;
    join->asof = (asof_match){.left_time = window.low,
                              .right_time = window.time,
                              .window_end = window.high,
                              .excludes_start = window.excludes_low,
                              .excludes_end = window.excludes_high};
    join->columns = (column_list){0};
    return columns_append(scope, &join->columns, plan_input(join, 0)->columns);
}

static status compute_on_right(ctx *cx, arena *scope, plan *join, expr **slot) {
    if ((*slot)->kind == EXPR_COLUMN || expr_is_constant(*slot)) return OK;
    plan **right = &join->inputs.items[1];
    column computed;
    /* Operands share a projection, and one column when they are the same. */
    bool can_share = (*right)->kind == PLAN_PROJECT && (*right)->is_implied;
    for (size_t i = 0; can_share && i < (*right)->exprs.count; i++)
        if (expr_equal((*right)->exprs.items[i], *slot))
            return expr_column(cx, scope, (*right)->made.items[i], (*slot)->at, slot);
    TRY(can_share && expr_uses_only(*slot, plan_input(*right, 0)->columns)
            ? plan_define(cx, scope, *right, *slot, &computed)
            : plan_extend(cx, scope, *slot, right, &computed));
    (*right)->is_implied = true;
    return expr_column(cx, scope, computed, (*slot)->at, slot);
}

status window_join_add(ctx *cx, arena *scope, plan *join, const expr *call, expr **result) {
    expr *own;
    column defined;
    TRY(expr_clone(scope, call, &own));
    for (size_t i = 0; i < expr_child_count(own); i++) {
        expr **slot = expr_child(own, i);
        if (call->filter && slot != &own->filter && !expr_is_constant(*slot) && expr_can_fail(*slot))
            TRY(expr_call(cx, scope, "case", (*slot)->at, slot, call->filter, *slot));
        TRY(compute_on_right(cx, scope, join, slot));
    }
    size_t position = 0;
    while (position < join->exprs.count && !expr_equal(join->exprs.items[position], own))
        position++;
    if (position == join->exprs.count) TRY(plan_define(cx, scope, join, own, &defined));
    return expr_column(cx, scope, join->made.items[position], call->at, result);
}
