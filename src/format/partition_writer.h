/* partition_writer.h: rows as a folder of files, one under each name such as day=2024-01-31. */
#pragma once

#include "format/file_writer.h"

/* The positions in the request's schema of the columns that its option `partitionBy` names. */
MUST_USE status find_partition_columns(ctx *cx, arena *scope, const file_request *request, index_list *out);

/* `rows` must be sorted by those columns. The folder at `path` is always either the old one or the whole new one. */
MUST_USE status write_partitions(ctx *cx, arena *scope, const file_request *request, str path, str file_name,
                                 create_writer_fn create_writer, flow *rows);
