/* partitions.h: the columns that folder names such as day=2024-01-31 give to the files in them. */
#pragma once

#include "format/file_list.h"

#define NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"
#define PARTITION_ESCAPED "\"#%'*/:=?\\[]^{" /* in the names of folders, as Hive has it */

typedef struct partition_column {
    field field;
    datum *values; /* one for each file */
} partition_column;

typedef LIST(partition_column) partition_list;

/* A column has the type that the request's schema gives it, or else the narrowest that fits all its values. */
MUST_USE status partitions_find(ctx *cx, arena *scope, const file_request *request, const file_list *files,
                                partition_list *out);

/* The column's position, or `partitions.count`. */
size_t partition_named(const ctx *cx, partition_list partitions, str name);
