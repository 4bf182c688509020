/* nullability.h: which columns of a plan are sure to hold no NULL. */
#pragma once

#include "plan/plan.h"

/* True wherever it cannot tell, or not quickly. */
bool column_may_be_null(const plan *root, column_id id);
