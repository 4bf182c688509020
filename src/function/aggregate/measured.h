/* measured.h: what percentiles and histograms share. Like Spark, they work on numbers, times and intervals as doubles.
 */
#pragma once

#include "function/aggregate/aggregate.h"

double datum_as_double(type t, const datum *value);

MUST_USE status vector_as_doubles(arena *scope, const vector *values, const double **out); /* of any form */

/* Fractions are cut off, except that decimals round. */
MUST_USE status datum_from_double(const aggregation *in, type t, double value, datum *out);

/* Checks that the first argument is such a value, casting it to DOUBLE if it is a string or NULL. */
MUST_USE status bind_measured_arg(binding *b);

/* Reads a constant fraction, or an array of them, as the call's detail. The call's type is `element`, or an array. */
MUST_USE status bind_fractions(binding *b, size_t index, type element);

/* Gives the value at each of the call's fractions; NULL if `source` is. */
typedef status (*fraction_finder)(const aggregation *in, const void *source, double fraction, double *out);
MUST_USE status finish_fractions(const aggregation *in, const void *source, fraction_finder find, datum *out);
