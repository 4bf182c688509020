/* tolerance.h: the constant distance beyond which an ASOF JOIN has no match. */
#pragma once

#include "plan/plan.h"

enum { LONGEST_SETBACK_SECONDS = 3 * 3600 }; /* of a time zone's clocks */

bool type_has_distance(type t);

/* From TOLERANCE, once the match has its operands. */
MUST_USE status set_tolerance(ctx *cx, arena *scope, expr *distance, asof_match *match);

/* From those terms of ON that bound the operands' difference by a constant, unless one is stated. */
void imply_tolerance(expr_list terms, asof_match *match);
