/* options.h: looking up a reader's or writer's options. Names ignore case, and the last of a name wins. */
#pragma once

#include "format/table.h"

/* These leave `*value` as it is when the option is absent. */
bool option_find(const file_request *request, const char *name, str *value);
MUST_USE status option_boolean(ctx *cx, const file_request *request, const char *name, bool *value);
MUST_USE status option_integer(ctx *cx, const file_request *request, const char *name, int64_t least, int64_t *value);

/* Adds an option to a list that others may share. */
MUST_USE status options_extend(arena *scope, option_list *options, option added);

MUST_USE status options_copy(arena *scope, option_list original, option_list *out); /* values without data stay so */

/* `known` ends with NULL. */
MUST_USE status options_refuse_others(ctx *cx, const file_request *request, const char *const *known);

/* Readers pass over options that they do not know, as Spark's do. This refuses those that are one slip from a known
 * one. */
MUST_USE status options_refuse_misspelt(ctx *cx, const file_request *request);

/* `expected` ends the sentence "The option `name` must be ...". */
MUST_USE status fail_option(ctx *cx, const file_request *request, const char *name, const char *expected);
