/* partial_totals.h: computes an aggregate in two steps: over parts of each group, and then over those results. */
#pragma once

#include "plan/plan.h"

/* Embedded first in a rule's own struct. */
typedef struct two_steps {
    ctx *cx;
    arena *scope;
    /* Has the first step compute the call, and gives its result as the second will read it. */
    status (*add_partial)(struct two_steps *self, const expr *call, expr **out);
    plan *second;
} two_steps;

bool can_combine_partials(const expr *call);

/* Makes job->second, an aggregate over `rows` by `keys`, and gives a plan that emits what `original` did. */
MUST_USE status combine_partials(two_steps *job, const plan *original, expr_list keys, plan *rows, plan **out);
