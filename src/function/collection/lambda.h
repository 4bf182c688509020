/* lambda.h: a lambda is computed for the elements of all rows at once, as an expression over a batch of its own. */
#pragma once

#include "function/collection/list.h"

/* What Spark calls any lambda's parameter in a column's name. */
#define LAMBDA_PARAMETER_NAME "namedlambdavariable()"

MUST_USE status expr_lambda(ctx *cx, arena *scope, column_list parameters, expr *body, expr **out);

/* Casts what the lambda in argument `index` gives. */
MUST_USE status bind_cast_lambda(binding *b, size_t index, type to);

/* For `lambda_types`: adds the element type of an array argument, or a map's key and value types. */
MUST_USE status add_element_types(binding *b, size_t index, type_id collection, field_list *out);

/* Applies a lambda `count` times. `arguments` has a vector for each parameter, and `owners` says which row of the call
 * each application belongs to, if the lambda reads any of its columns. The result is flat. */
MUST_USE status lambda_apply(const invocation *in, const expr *lambda, const vector *arguments, const uint32_t *owners,
                             size_t count, vector *out);

/* The value of argument `index` of a lazy call, as a packed list. */
MUST_USE status evaluate_packed_list(const invocation *in, size_t index, vector *out);

/* Applies a lambda once for each element of a packed list, whose rows are those of the call. */
MUST_USE status lambda_apply_to_list(const invocation *in, const expr *lambda, const vector *arguments,
                                     const vector *packed, vector *out);
