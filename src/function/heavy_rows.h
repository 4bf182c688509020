/* heavy_rows.h: a call over long strings or lists runs a few rows at a time, so that Ctrl-C is heard between them. */
#pragma once

#include "function/function.h"

/* All of them, unless the arguments are heavy. */
size_t rows_to_compute_at_once(const invocation *in, const vector *args);

typedef status (*call_runner)(invocation in, vector *args, vector *out);

MUST_USE status evaluate_in_slices(invocation in, const vector *args, size_t rows_each, call_runner run, vector *out);
