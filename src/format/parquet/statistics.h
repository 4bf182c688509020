/* statistics.h: a chunk's least and greatest values, where the file's word for them can be taken. */
#pragma once

#include "column/flow.h"
#include "format/parquet/footer.h"

/* `*out` is absent when nothing is known. The bounds are of type `target`, and in SQL's order. */
MUST_USE status chunk_find_bounds(ctx *cx, arena *scope, const parquet_file *parquet, const row_group *group,
                                  const parquet_leaf *leaf, type target, const bounds **out);

/* The same for any of the leaf's statistics, such as a page's. */
MUST_USE status statistics_find_bounds(ctx *cx, arena *scope, const parquet_file *parquet,
                                       const chunk_statistics *statistics, const parquet_leaf *leaf, type target,
                                       const bounds **out);
