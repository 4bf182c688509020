/* window_join.h: builds PLAN_WINDOW_JOIN, for the binder and for the rule that finds one in plain SQL. */
#pragma once

#include "plan/plan.h"

/* The operands of `low <= time AND time <= high`, or the same with <. */
typedef struct band {
    expr *time, *low, *high;
    bool excludes_low, excludes_high;
} band;

/* Takes `first <comparison> second` as one of the bounds, unless it is no such thing or the band has that one. */
bool band_take(band *window, str comparison, expr *first, expr *second, const plan *right);

/* Whether it is whole, with its time from the right and its bounds from the left. */
bool band_fits(const band *window, const plan *left, const plan *right);

/* Makes a join into a window join with no aggregates yet. The band's operands have one type. */
MUST_USE status window_join_start(arena *scope, plan *join, band window);

/* Adds an aggregate over the right input, which is made to compute its operands. */
MUST_USE status window_join_add(ctx *cx, arena *scope, plan *join, const expr *call, expr **result);
