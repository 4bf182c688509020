/* selection.h: how filters, AND, OR and CASE choose rows.
 * An operand that could fail, or is slow, is computed only for the rows that need it. A cheap one is computed for
 * all of them, which is faster than picking those rows out, and its values are then chosen by a mask of bytes. */
#pragma once

#include "function/function.h"

/* Cannot fail, and runs through kernels on fixed-width values. */
bool expr_is_cheap(const expr *e);
bool expr_is_cheap_but_for_overflow(const expr *e); /* of +, - or * */

/* The mask of the rows where a condition is true, rather than false or NULL. It may be a column's own memory. */
MUST_USE status evaluate_mask(ctx *cx, const expr *condition, const frame *input, const uint8_t **out);
MUST_USE status mask_positions(ctx *cx, const uint8_t *mask, size_t count, uint32_t **positions, size_t *found);
MUST_USE status all_positions(ctx *cx, size_t count, uint32_t **out);

/* Flat, for the rows of `input` at these ascending positions. */
MUST_USE status evaluate_at(ctx *cx, const expr *e, const frame *input, const uint32_t *positions, size_t count,
                            vector *out);

/* Flat, and NULL in the rows whose byte in `unneeded` is 1, for which nothing is computed. */
MUST_USE status evaluate_where_needed(ctx *cx, const expr *e, const frame *input, const uint8_t *unneeded, vector *out);

/* For types that are not nested: a flat copy of `first`, whose rows blend_into can then replace. */
MUST_USE status blend_start(ctx *cx, const vector *first, vector *out);
MUST_USE status blend_into(ctx *cx, vector *blended, const uint8_t *mask, const vector *replacements);
