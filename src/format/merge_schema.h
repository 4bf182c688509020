/* merge_schema.h: one type for the rows of files whose columns differ. */
#pragma once

#include "format/table.h"

/* Whether every value of one scalar type has an exact counterpart in the other, in range or not. */
bool type_widens_to(type from, type to);

/* The request's schema if it has one. Otherwise Spark takes the first file's columns unless it is asked to merge, and
 * a bare path merges and widens. `rows` has a STRUCT for each file. */
MUST_USE status choose_columns(ctx *cx, arena *scope, const file_request *request, str_list paths, const type *rows,
                               field_list *out);
