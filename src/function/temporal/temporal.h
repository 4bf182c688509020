/* temporal.h: what casts and operators need for dates, times, timestamps and intervals. */
#pragma once

#include "function/cast.h"

/* For the casts that cast_is_temporal selects. With ANSI mode off, cast_temporal gives its own NULLs. */
bool can_cast_temporal(type from, type to, cast_mode mode);
MUST_USE status cast_temporal(ctx *cx, const conversion *how, const datum *value, datum *out);

/* The same for a call of `cast`, a batch at a time. Leaves *done false for a batch that must go row by row. */
MUST_USE status cast_temporal_batch(const invocation *in, vector *out, bool *done);

/* Binds + - * / div negative positive abs, if an operand is temporal and Spark gives the operation a meaning.
 * + and - become calls of temporal_add and temporal_subtract, with their operands in the order written. */
MUST_USE status bind_temporal_arithmetic(binding *b, bool *handled);

/* Fails unless spark.sql.timeType.enabled is set. */
MUST_USE status require_time_type(ctx *cx, span at);

/* For a result that its temporal type cannot hold. */
MUST_USE status fail_out_of_range(ctx *cx, type t, span at);

static inline bool type_is_ansi_interval(type t) {
    return t.id == TYPE_YEAR_MONTH || t.id == TYPE_DAY_TIME;
}

/* Of a bound timestampadd: whether it moves every time by the same amount. */
bool unit_has_fixed_length(const expr *call);
