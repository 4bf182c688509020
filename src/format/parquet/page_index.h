/* page_index.h: where each page of a chunk starts and what bounds its values, and the rows that this rules out. */
#pragma once

#include "column/flow.h"
#include "format/parquet/pages.h"

typedef struct row_range {
    size_t start, end;
} row_range;

typedef LIST(row_range) row_range_list;

/* Leaves `*out` without pages if the chunk has no index. Otherwise they start at row 0, and their rows and offsets
 * rise. The result is in the source's arena. */
MUST_USE status read_offset_index(ctx *cx, const group_source *source, const parquet_leaf *leaf, offset_index *out);

/* The rows of the group that might pass, in order. `nodes` has an entry for each of `columns`, and so has `limits`,
 * which are the whole group's. */
MUST_USE status sift_pages(ctx *cx, const group_source *source, const sieve *by, field_list columns,
                           const parquet_node *const *nodes, const bounds *const *limits, row_range_list *out);
