/* parameters.h: `bind` steps for the constant arguments of aggregate and window functions. */
#pragma once

#include "function/function.h"

/* A constant of an integer type, from `least` to `most`. */
MUST_USE status bind_integer_arg(binding *b, size_t index, int64_t least, int64_t most, int64_t *out);

/* If the call has this last argument, a BOOLEAN literal, it becomes call->ignore_nulls and leaves the name. */
MUST_USE status bind_ignore_nulls_arg(binding *b, size_t index);

/* Fails unless the call has one WITHIN GROUP key if it is `wanted`, and none otherwise. Refuses DISTINCT. */
MUST_USE status bind_check_within_group(binding *b, bool wanted);

/* As a column's name spells it: ORDER BY a ASC NULLS FIRST. Nothing for no keys. */
void write_order_by(text *out, sort_key_list order);
