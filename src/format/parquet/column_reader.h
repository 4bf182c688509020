/* column_reader.h: one column of a row group, of any nesting, as vectors of the table's type for it. */
#pragma once

#include "column/vector.h"
#include "format/parquet/pages.h"

typedef struct column_reader column_reader;

/* Struct fields are matched by name. Those that the file lacks are NULL, as is the column when `node` is absent.
 * Adds to `*bytes` about how much the chunks that it will read hold. */
MUST_USE status column_reader_open(ctx *cx, const group_source *source, const parquet_node *node, field target,
                                   double *bytes, column_reader **out);

/* The vector is valid until the next call, and no longer than the scratch memory of this one. */
MUST_USE status column_reader_next(ctx *cx, column_reader *column, size_t row_count, vector *out);

MUST_USE status column_reader_skip(ctx *cx, column_reader *column, size_t row_count);
