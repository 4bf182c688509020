/* same_meaning.h: finds an expression among others, as GROUP BY matches its keys. */
#pragma once

#include "base/position_index.h"
#include "plan/plan.h"

/* Expressions that are equal, or that mean the same, have one hash. */
uint64_t expr_hash(const expr *e);
/* Adds those that the index does not have yet. */
MUST_USE status index_exprs(arena *scope, expr_list exprs, position_index *index);

/* The first that is equal but for the order of operands, as a + b and b + a are; or NOT_FOUND. */
size_t position_among(expr_list exprs, const position_index *index, const expr *wanted);
