/* leaf_reader.h: one column chunk, some rows at a time, as levels and the values that are not NULL. */
#pragma once

#include "column/vector.h"
#include "format/parquet/pages.h"

typedef struct leaf_reader leaf_reader;

/* Valid until the reader's next call, and no longer than the scratch memory of this one. */
typedef struct leaf_rows {
    size_t entry_count;
    const uint32_t *repetitions; /* absent if the leaf is in no list, so that each entry is a row */
    const uint32_t *definitions; /* absent if every entry has a value */
    uint8_t *nulls;              /* in their place, for a leaf that is in no list and has only the levels 0 and 1 */
    vector values;               /* flat or a dictionary */
} leaf_rows;

MUST_USE status leaf_reader_open(ctx *cx, const group_source *source, const parquet_leaf *leaf, type target,
                                 leaf_reader **out);

/* Fails unless the chunk has that many more rows, and, if they end the row group, no others. */
MUST_USE status leaf_reader_next(ctx *cx, leaf_reader *reader, size_t row_count, leaf_rows *out);

/* Passes over rows, which are not the group's last. Pages that lie wholly among them go unread, if the leaf is
 * in no list or has an offset index. */
MUST_USE status leaf_reader_skip(ctx *cx, leaf_reader *reader, size_t row_count);
