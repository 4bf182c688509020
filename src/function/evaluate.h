/* evaluate.h: computes expressions, a vector at a time, into cx->scratch. */
#pragma once

#include "function/function.h"

static inline frame frame_of(const batch *rows, column_list columns) {
    return (frame){.rows = rows, .columns = columns, .count = rows->count};
}

/* The rows of `whole` at the given positions. */
MUST_USE status frame_narrow(ctx *cx, const frame *whole, const uint32_t *positions, size_t count, frame *out);

MUST_USE status evaluate(ctx *cx, const expr *e, const frame *input, vector *out); /* of any form */
MUST_USE status evaluate_flat(ctx *cx, const expr *e, const frame *input, vector *out);
MUST_USE status evaluate_list(ctx *cx, expr_list exprs, const frame *input, batch *out);

/* The positions, ascending, where a condition is true. Each AND term sees only the rows that passed the last. */
MUST_USE status evaluate_filter(ctx *cx, const expr *condition, const frame *input, uint32_t **positions,
                                size_t *count);

/* The value of an expression that reads no column, copied into `scope`. */
MUST_USE status evaluate_constant(ctx *cx, arena *scope, const expr *e, datum *out);

/* The same, but an error in the data only leaves *succeeded false. */
MUST_USE status evaluate_constant_quietly(ctx *cx, arena *scope, const expr *e, datum *out, bool *succeeded);

/* Runs a call on arguments that are already computed. It may flatten them in place. */
MUST_USE status evaluate_with_arguments(invocation in, vector *args, vector *out);

/* Makes rows of a result NULL too. `nulls` may be absent. */
MUST_USE status result_add_nulls(arena *scope, const uint8_t *nulls, vector *result);

/* Runs `row` over every row of in->args, as is done for functions that have no `batch`. */
MUST_USE status evaluate_rows(const invocation *in, row_function row, vector *out);

/* A `batch` that gives its first argument the call's type, which is stored in the same way. */
MUST_USE status retype_argument(const invocation *in, vector *out);

/* Replaces the rows of a kernel's result that it marked as doubtful with what `row` gives. See kernel.h. */
MUST_USE status evaluate_doubtful_rows(const invocation *in, const uint8_t *doubtful, row_function row, vector *out);

/* Assembles a result from one or more parts, each computed for some of its positions, as CASE does. The rest are NULL.
 */
typedef struct patch {
    vector values;
    const uint32_t *positions;
} patch;

MUST_USE status merge_patches(ctx *cx, type t, const patch *patches, size_t patch_count, size_t count, vector *out);
