/* nullability.h: which columns of a plan are sure to hold no NULL. */
#pragma once

#include "plan/plan.h"

/* Whether a node of one input emits that input's values as they are. */
static inline bool passes_rows_along(const plan *node) {
    return node->kind == PLAN_FILTER || node->kind == PLAN_SORT || node->kind == PLAN_LIMIT ||
           node->kind == PLAN_WINDOW || node->kind == PLAN_GENERATE || node->kind == PLAN_WATERMARK;
}

/* True wherever it cannot tell, or not quickly. */
bool column_may_be_null(const plan *root, column_id id);
